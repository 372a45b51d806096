"""A page's amounts from top to bottom, and the sums and payments that link them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from sight.extract.evidence import PrintedValue, Transcript
from sight.extract.labels import RIGHT, judge_label
from sight.extract.rules import is_weighty
from sight.extract.schema import Field, usual_fields
from sight.values.amounts import parse_amount
from sight.values.currencies import find_signs
from sight.values.locales import Locale

TOTAL, SUBTOTAL, TAX, DISCOUNT, ROUNDING = "total", "subtotal", "tax", "discount", "rounding"
TIP, PAID, CHANGE, DUE = "tip", "paid", "change", "amount_due"
QUALIFIED_TOTAL = "qualified total"  # "Total (GST incl)", but also "Total qty": only a sum can tell
RATED = "rated"  # its label has only a rate: most likely a tax, but it may be a discount
_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_MOST_WAYS = 200  # beyond so many ways to add up the lines, a match would be luck
_NEAR = 4


@dataclass(eq=False)
class Entry:
    """The amount that a line ends in, or that has a label of its own."""

    place: int
    transcript: Transcript
    printed: PrintedValue
    value: Decimal
    label: str
    kinds: frozenset[str]  # the usual fields that its label fits
    beside: tuple[Decimal, ...]  # the amounts before it in the same row of a table

    @property
    def line(self) -> str:
        return self.transcript.lines[self.printed.line].text

    def may_be(self, field: str) -> bool:
        """Whether this line could hold `field`, though its label does not say so."""
        if self.beside or TAX in self.kinds:
            return field.endswith(TAX) or (RATED in self.kinds and field in (DISCOUNT, "service"))
        return not self.kinds or (field == SUBTOTAL and TOTAL in self.kinds)

    def __str__(self) -> str:
        return repr(f"{self.label} {self.printed.text}".strip())


class Addend(NamedTuple):
    entry: Entry
    amount: Decimal  # with the sign that it has in the sum


class Payment(NamedTuple):
    """Lines below an amount that settle it: the sum of `tenders`, less any `change`."""

    tenders: tuple[Entry, ...]
    change: Entry | None

    @property
    def labelled(self) -> bool:
        """Without a label, a total with its tax below it looks just like cash with its change."""
        return any(PAID in one.kinds for one in self.tenders) or bool(
            self.change and CHANGE in self.change.kinds
        )


class Ledger:
    def __init__(self, transcripts: Sequence[Transcript], total: Field, locale: Locale) -> None:
        self.transcripts = transcripts
        self._fields = {**usual_fields(), TOTAL: total}
        figures = [one.text for page in transcripts for one in page.printed if one.kind == "figure"]
        cents = sum(bool(re.search(r"\d[.,]\d\d(?![\d.,])", text)) for text in figures)
        self._has_cents = cents > sum(bool(re.search(r"\d[.,]\d{3}(?![\d.,])", text)) for text in figures) / 2
        lines = (line for page in transcripts for line in page.texts)
        self._rates = {Decimal(rate.replace(",", ".")) for line in lines for rate in _RATE.findall(line)} - {
            0
        }
        self.amounts: dict[PrintedValue, Decimal] = {}
        self.entries: list[Entry] = []
        for transcript in transcripts:
            for _, row in itertools.groupby(transcript.printed, lambda one: one.line):
                self._add_row(transcript, [one for one in row if one.kind == "figure"], locale)
        self._parts: dict[Entry, tuple[Addend, ...]] = {}
        self._payments: dict[Entry, Payment | None] = {}

    def having(self, value: Decimal) -> list[Entry]:
        return [entry for entry in self.entries if entry.value == value]

    def kinds_of(self, label: str) -> frozenset[str]:
        kinds = {
            name
            for name, one in self._fields.items()
            if judge_label(label, one.labels, one.not_labels) == RIGHT
        }
        if TOTAL in kinds:
            kinds &= {TOTAL, PAID, DUE}
        elif SUBTOTAL in kinds:
            kinds = {SUBTOTAL}
        elif self._fields[TOTAL].labels.spans(label):
            kinds.add(QUALIFIED_TOTAL)
        elif "other_tax" in kinds:
            kinds.add(TAX)
        elif not kinds and "%" in label:
            kinds = {TAX, RATED}
        return frozenset(kinds)

    def parts(self, entry: Entry) -> tuple[Addend, ...]:
        """The run of lines straight above `entry` that adds up to it; empty if there is none."""
        if entry not in self._parts:
            self._parts[entry] = self._find_parts(entry) if entry.value else ()
        return self._parts[entry]

    def payment(self, entry: Entry) -> Payment | None:
        if entry not in self._payments:
            found = list(self._find_payments(entry)) if entry.value else []
            self._payments[entry] = max(found, key=lambda one: (one.labelled, bool(one.change)), default=None)
        return self._payments[entry]

    def is_net_plus_tax(self, value: Decimal) -> bool:
        """Whether a tax and another printed amount make `value`, as in the tax table under a receipt."""
        printed = set(self.amounts.values())
        taxes = (one.value for one in self.entries if TAX in one.kinds or self._is_tax_row(one))
        return any(is_weighty(tax, value) and value - tax in printed - {tax, Decimal(0)} for tax in taxes)

    def is_tax(self, value: Decimal) -> bool:
        """Whether a printed rate of a printed amount gives `value`, on top of that amount or within it."""
        return any(self._is_tax_on(value, base) for base in set(self.amounts.values()))

    def _is_tax_row(self, entry: Entry) -> bool:
        return any(self._is_tax_on(entry.value, base) for base in entry.beside)

    def _is_tax_on(self, tax: Decimal, base: Decimal) -> bool:
        unit = Decimal("0.01") if self._has_cents else 1
        shares = (rate / whole for rate in self._rates for whole in (100, 100 + rate))
        return abs(tax) > 5 * unit and any(abs(base * share - tax) < unit for share in shares)

    def _add_row(self, transcript: Transcript, figures: list[PrintedValue], locale: Locale) -> None:
        money = []
        for one in figures:
            if self._is_money(transcript, one) and (value := parse_amount(one.text, locale).value):
                self.amounts[one] = Decimal(value)
                money.append(one)
        run: list[PrintedValue] = []
        for one, following in zip(money, [*money[1:], None]):
            run.append(one)
            if following and not self.kinds_of(following.label):
                continue
            label = one.label if self.kinds_of(one.label) else run[0].label
            if not self.kinds_of(label) and run[0] is money[0]:
                label = transcript.lines[one.line].text[: run[0].start].replace("| ", "").strip(" :") or label
            beside = tuple(self.amounts[other] for other in run[:-1])
            self.entries.append(
                Entry(
                    len(self.entries), transcript, one, self.amounts[one], label, self.kinds_of(label), beside
                )
            )
            run = []

    def _is_money(self, transcript: Transcript, figure: PrintedValue) -> bool:
        """Leaves out counts, weights, codes and telephone numbers."""
        text, line = figure.text, transcript.lines[figure.line].text
        before, after = line[: figure.start], line[figure.start + len(text) :]
        if re.search(r"\w[-/#]$", before) or re.match(r"[-/]\d| ?(kg|g|ml|l)\b", after):
            return False
        if find_signs(text) or find_signs(after[:4]):
            return True
        if self._has_cents:
            return bool(re.search(r"\d[.,](\d\d(?![\d.,])|-)|^\W*[.,]\d\d$", text))
        if re.search(r"\d[.,' ]\d{3}(?!\d)", text):
            return True
        is_plain = re.fullmatch(r"\W*(0|[1-9]\d{0,6})\W*", text) and not re.search(r"\w\w", after)
        return bool(is_plain and (len(text) > 2 or self.kinds_of(figure.label) - {QUALIFIED_TOTAL}))

    def _find_parts(self, target: Entry) -> tuple[Addend, ...]:
        """Walks up the page with every way to count the lines so far, keyed by what is left to explain."""
        ways: dict[Decimal, tuple[Addend, ...]] = {target.value: ()}
        for step, entry in enumerate(one for one in reversed(self.entries[: target.place]) if one.value):
            following = {}
            for rest, parts in ways.items():
                if parts and rest == entry.value and not entry.kinds & {CHANGE, DISCOUNT}:
                    return (*parts, Addend(entry, entry.value))
                for amount in _ways_to_count(entry, step):
                    if rest != amount:
                        following[rest - amount] = (*parts, Addend(entry, amount))
                if _may_be_left_out(entry) or (entry.value == target.value and not parts):
                    following[rest] = parts
            ways = following
            if not 0 < len(ways) <= _MOST_WAYS:
                break
        return ()

    def _find_payments(self, entry: Entry) -> Iterator[Payment]:
        below = [
            one for one in self.entries[entry.place + 1 : entry.place + 13] if one.value and not one.beside
        ]
        tip = next((one.value for one in below if TIP in one.kinds), 0)
        owed = {abs(entry.value), abs(entry.value) + tip}
        below = [
            one
            for one in below
            if one.kinds & {PAID, CHANGE}
            or not (one.kinds & {TAX, TIP, DISCOUNT, SUBTOTAL} or one.value == entry.value)
        ]
        for start, count in itertools.product(range(_NEAR), range(1, _NEAR + 1)):
            tenders, rest = tuple(below[start : start + count]), below[start + count :]
            if len(tenders) < count or not all(map(_may_be_a_tender, tenders)):
                continue
            given = sum(abs(one.value) for one in tenders)
            changes = [one for one in below if CHANGE in one.kinds] or [
                one for one in rest[:1] if not one.kinds
            ]
            for change in changes:
                payment = Payment(tenders, change)
                if given - abs(change.value) in owed and (payment.labelled or (start, count) == (0, 1)):
                    yield payment
            others = (*below[max(start - 1, 0) : start], *rest[:1])
            is_all = not any(PAID in one.kinds and abs(one.value) != given for one in others)
            if given in owed and is_all and Payment(tenders, None).labelled:
                yield Payment(tenders, None)


def _may_be_a_tender(entry: Entry) -> bool:
    return PAID in entry.kinds or entry.kinds <= {TOTAL}


def _ways_to_count(entry: Entry, step: int) -> set[Decimal]:
    """Deductions are often printed without their sign."""
    if DISCOUNT in entry.kinds or entry.kinds & {PAID, TOTAL} == {PAID}:
        return {-abs(entry.value)}
    if entry.kinds & {ROUNDING, RATED} or (not entry.kinds and not entry.beside and step < 3):
        return {entry.value, -abs(entry.value)}
    return set() if CHANGE in entry.kinds else {entry.value}


def _may_be_left_out(entry: Entry) -> bool:
    """A tax that is included, a discount that was already taken, a count, or a price for one."""
    per_unit = not entry.beside and re.search(r"\d ?[x×*@] ?\D{0,4}\d+[.,]\d|\d ?/ ?kg", entry.line, re.I)
    return bool(entry.kinds & {TAX, DISCOUNT, QUALIFIED_TOTAL} or per_unit)
