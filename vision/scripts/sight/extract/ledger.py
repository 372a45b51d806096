"""A document's amounts from top to bottom, with their labels and the sums and payments that link them."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from sight.extract.document import GAP, SURE, Cell, Document, Printed, Row
from sight.extract.labels import (
    CHARGES,
    FINAL,
    SUMS,
    TAXES,
    AmountLabel,
    Kind,
    is_qualifier,
    is_wordy,
    read_label,
    vocabulary,
)
from sight.extract.rules import is_weighty
from sight.extract.schema import Schema
from sight.raster.boxes import Box
from sight.values.amounts import parse_amount
from sight.values.currencies import find_signs

_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_PER_UNIT = re.compile(r"(?i)\d ?[x×*@à] ?\D{0,4}\d+[.,]\d|\d\D{0,4}/ ?(?:kg|l|st)")
_HIGHEST_TAX = Decimal("0.3")  # of the amount that it is on; no country's VAT is higher
_MOST_WAYS = 100  # beyond so many ways to add up the lines, a match would be luck
_PAYMENT_LINES = 10  # a payment follows its total within this many amounts
_MOST_SHARES = 30  # likewise for a plan of instalments
_PROSE_WORDS = 4  # a label with this many strange words is a sentence or an item's name
_LABEL_GAP = 3  # in line heights: the words of one label are closer than this


@dataclass(frozen=True, eq=False)
class Entry:
    """The amount that a line ends in, or that has a label of its own."""

    printed: Printed
    value: Decimal
    label: str
    meaning: AmountLabel
    beside: tuple[Decimal, ...] = ()  # the other amounts of its row in a table
    index: int = 0

    def __str__(self) -> str:
        return '"' + f"{self.label[-50:]} {self.printed}".strip() + '"'

    @property
    def kinds(self) -> frozenset[str]:
        return self.meaning.kinds

    @property
    def row(self) -> Row:
        return self.printed.row

    @functools.cached_property
    def in_prose(self) -> bool:
        before, after = self.printed.before, re.split(r"\d", self.printed.after)[0]
        is_long = len(before.split()) > _PROSE_WORDS and self.meaning.strange_words > 1
        return len(re.findall(r"[^\W\d]{2,}", after)) > (0 if is_long else 2)

    def of_kind(self, *kinds: str) -> Entry:
        return replace(self, meaning=self.meaning._replace(kinds=frozenset(kinds)))


Parts = dict[Entry, Decimal]  # the lines of a sum from the bottom up, each with the amount that it adds


class Payment(NamedTuple):
    """Lines below an amount that settle it: the sum of `tenders`, less any `change`."""

    tenders: list[Entry]
    change: Entry | None
    rounding: Entry | None = None  # of the cash, and not of the bill

    @property
    def entries(self) -> list[Entry]:
        return [*self.tenders, *filter(None, [self.change, self.rounding])]

    @property
    def labelled(self) -> bool:
        """Without a label, a total with its tax below it looks just like cash with its change."""
        return any(one.kinds for one in self.entries)


class Ledger:
    """`entries` are the amounts. `blanks` are the labels beside which an engine read none."""

    def __init__(self, document: Document, schema: Schema) -> None:
        self.document = document
        self.is_invoice = "invoice_number" in schema.fields
        self._own = [one for one in schema.fields.values() if one.type == "amount" and not one.usual]
        ends = [len(end) for one in document.figures for end in re.findall(r"\d[.,](\d+)\D*$", one.text)]
        self.has_cents = ends.count(2) > ends.count(3) / 2
        self._in_rate_columns = {one for one in document.figures if _is_under_a_rate_heading(one)}
        rates = (*_RATE.findall(document.text), *(one.text for one in self._in_rate_columns))
        self._rates = {Decimal(rate.replace(",", ".")) for rate in rates} - {0}
        found = [entry for row in document.rows for entry in self._read(row)]
        most = max(
            (abs(one.value) for one in found if one.kinds & SUMS and Kind.PAID not in one.kinds), default=0
        )
        tips = {one.row for one in found if Kind.TIP in one.kinds and "%" in one.row.text}
        self.entries = []
        for index, entry in enumerate(found):
            if len(tips) > 1 and entry.row in tips:  # a choice of tips, each with its total
                entry = entry.of_kind(Kind.ASIDE)
            elif entry.kinds == {Kind.TOTAL, Kind.TAX}:  # "Total VAT included" is a tax if it is small
                entry = entry.of_kind(Kind.TAX if abs(entry.value) <= _HIGHEST_TAX * most else Kind.TOTAL)
            self.entries.append(replace(entry, index=index))
        self.values = {value for one in self.entries for value in (one.value, *one.beside)}
        self.parts = functools.cache(self._find_parts)

    @functools.cached_property
    def blanks(self) -> list[tuple[Printed, AmountLabel]]:
        used = {one.row for one in self.entries}
        used |= {
            above.printed.row
            for one in self.entries
            if (above := one.printed.cell.above) and above.text == one.label
        }
        found = []
        for row in (row for row in self.document.rows if row not in used and not row.dates):
            wordy = [cell.printed for cell in row.cells if is_wordy(cell.text)]
            if len(wordy) == 1 and not wordy[0].is_exact and not re.search(r"(?:\d ?){7}", row.text):
                meaning = self._meaning(wordy[0].text, wordy[0])
                found += [(wordy[0], meaning)] * (bool(meaning.kinds) and not meaning.strange_words)
        return found

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if not entry.kinds.isdisjoint(kinds)]

    def value_of(self, figure: Printed) -> Decimal | None:
        value = parse_amount(figure.text, self.document.locale).value
        return None if value is None else Decimal(value)

    def having(self, value: Decimal) -> list[Entry]:
        return [entry for entry in self.entries if entry.value == value]

    def all_parts(self, value: Decimal) -> Parts:
        """The parts of the sums with this value, the parts of those that are sums, and so on."""
        found: Parts = {}
        waiting = self.having(value)
        while waiting:
            line = waiting.pop()
            # Lines below a payment may add up to it, but they are no parts of the bill.
            parts = self.parts(line) if line.kinds <= {*SUMS, *TAXES, Kind.AMOUNT} else {}
            for entry in parts.keys() - found.keys() if not line.kinds & TAXES else ():
                sums = [one for one in self.having(entry.value) if one.kinds & SUMS]
                waiting += sums or [entry] * (entry is [*parts][-1] and not entry.beside)
                found[entry] = parts[entry]
        return dict(sorted(found.items(), key=lambda part: -part[0].index))

    def is_taxed(self, line: Entry) -> bool:
        """Whether it adds a tax to a net amount, which makes it a total whatever it is called."""
        kinds = {
            kind for one, amount in self.parts(line).items() if amount * line.value > 0 for kind in one.kinds
        }
        return Kind.SUBTOTAL in kinds and bool(kinds & TAXES)

    def movements(self, line: Entry) -> Parts:
        """The parts of a sum that charge nothing: payments, cash back, earlier debts and withheld tax.

        A sum with such a part is a balance, and no bill's total.
        """
        parts = self.parts(line)
        totals = [one for one in parts if not (one.meaning.on_account or Kind.PAID in one.kinds)]
        totals = [one for one in totals if self._is_a_total(one.value)]
        bill = max(totals, key=lambda one: Kind.DUE not in one.kinds, default=next(reversed(parts), None))
        found, after_a_total = {}, bill in totals
        after_the_invoice = bill and any(one.meaning.names_the_invoice for one in self.having(bill.value))
        for entry, amount in parts.items():
            is_taken_off = amount * line.value < 0
            if entry is not bill and (
                entry.meaning.on_account
                or entry.kinds & {Kind.CHANGE, *line.kinds & {Kind.DUE}}
                or (Kind.PAID in entry.kinds and (is_taken_off or after_a_total))
                or (entry.kinds & TAXES and is_taken_off and after_a_total)
                or (not entry.kinds and is_taken_off and after_the_invoice)
            ):
                found[entry] = amount
        return found

    def _is_a_total(self, value: Decimal) -> bool:
        return any(one.kinds & {*FINAL, Kind.AMOUNT} or self.is_taxed(one) for one in self.having(value))

    def shares(self, total: Entry) -> list[Entry]:
        """Lines below a total that part it into equal instalments, but for their last digit."""
        below = self.entries[total.index + 1 : total.index + 1 + _MOST_SHARES]
        for start, first in enumerate(below):
            count = round(total.value / first.value) if first.value else 0
            run = below[start : start + count] if count > 1 else []
            if run and len(run) == count and sum(one.value for one in run) == total.value:
                return [] if any(one.kinds & {*CHARGES, *SUMS} for one in run) else run
        return []

    def payment(self, value: Decimal) -> Payment | None:
        """The payment below a line with this value that settles it."""
        found = (one for line in self.having(value) for one in self._payments(line) if value)
        return max(found, key=lambda one: (one.labelled, bool(one.change)), default=None)

    def is_proved(self, value: Decimal, seen: frozenset[Decimal] = frozenset()) -> bool:
        """Whether arithmetic on other printed figures gives `value`, so that its digits are right."""
        payment = self.payment(value)
        if payment and payment.labelled and sum(is_weighty(one.value, value) for one in payment.entries) > 1:
            return True
        for line in self.having(value):
            parts = [one for one in self.parts(line) if is_weighty(one.value, value)]
            if len(parts) > 1 and self._shows_first_digit(line, parts):
                return True
            rests = {one.value for one in parts if one.kinds & SUMS} - seen - {value}
            if any(self.is_proved(rest, seen | {value}) for rest in rests):
                return True
        return self._is_proved_by_tax(value)

    def _is_proved_by_tax(self, value: Decimal) -> bool:
        """Whether it is a printed net amount with its tax, or the sum of a table's rates."""
        taxes = {one.value for one in self.of_kind(*TAXES) if is_weighty(one.value, value)}
        # A rate gives the gross amount to within a few cents, so its last digit must be read twice.
        is_repeated = sum(one.printed.confidence >= SURE for one in self.having(value)) > 1
        for tax in (one for one in {*taxes, sum(taxes, Decimal(0))} if one and 2 * one != value):
            is_printed = value - tax in self.values
            if (is_printed or is_repeated) and self.is_tax_on(tax, value - tax, assume=is_printed):
                return True
        grosses = list(filter(None, map(self.gross_of, self.of_kind(*TAXES))))
        return len(grosses) > 1 and sum(grosses) == value

    def gross_of(self, tax: Entry) -> Decimal | None:
        """The gross amount of a row in a table of taxes, if a printed rate bears the row out."""
        nets = (net for one in tax.beside for net in (one, one - tax.value))
        return next((net + tax.value for net in nets if self.is_tax_on(tax.value, net)), None)

    def is_tax_on(self, tax: Decimal, net: Decimal, assume: bool = False) -> bool:
        """Whether a printed rate of `net` gives `tax`. With `assume`, so may any rate in half percents."""
        unit = Decimal("0.011") if self.has_cents else 1
        rates = self._rates | ({round(tax / net * 200) / Decimal(2)} if assume and net else set())
        return abs(tax) > 3 * unit and any(abs(net * rate / 100 - tax) < unit for rate in rates)

    def _shows_first_digit(self, line: Entry, parts: list[Entry]) -> bool:
        """61 + 2 = 63 holds as well if an engine takes both sixes for eights, unless more ties them down."""
        main, *others = sorted(parts, key=lambda part: -abs(part.value))
        return (
            len(others) > 1
            or main.value.as_tuple().digits[0] != line.value.as_tuple().digits[0]
            or min(main.printed.confidence, line.printed.confidence) >= SURE
            or self.is_tax_on(others[0].value, main.value)
        )

    def _read(self, row: Row) -> Iterator[Entry]:
        """The entries of one row. An amount with no label of its own belongs to the one before it."""
        runs: list[list[Entry]] = []
        start = 0
        for figure in row.figures:
            label, meaning = self._label(Printed(row, start, figure.start), figure)
            value, tail = self.value_of(figure), figure.after * is_qualifier(figure.after)
            if tail and meaning.kinds & SUMS:  # "Total 100,00 € HT"
                label, meaning = label + tail, self._meaning(label + tail, figure)
            if value is not None and self._is_money(figure, bool(meaning.kinds - {Kind.ASIDE, Kind.RATED})):
                if not runs or meaning.kinds - {Kind.RATED} or _starts_anew(runs[-1], figure):
                    runs.append([])
                runs[-1].append(Entry(figure, value, label, meaning))
                start = figure.end + len(tail)
        for run in runs:
            headed = [self._headed(one, run[0]) for one in run]
            below = run[-1].printed.cell.below
            has_rates = "%" in row.text or (below and len(below.printed.row.figures) >= len(run) > 1)
            ends_in_its_sum = headed[-1] and sum(one.value for one in run[:-1]) == run[-1].value
            is_headed = 2 * sum(map(bool, headed)) > len(run) or ends_in_its_sum
            if len(run) > 1 and (has_rates or not is_headed) and (split := self._split(run)):
                yield from split
            elif is_headed:
                yield from (one or bare for one, bare in zip(headed, run))
            else:  # the row of an item counts by its last amount
                kinds = () if run[-1].in_prose else run[0].kinds
                yield _in_row(run[-1], run).of_kind(*kinds)

    def _split(self, run: list[Entry]) -> list[Entry]:
        """The amounts of a row in two currencies, or of a tax table, whose arithmetic tells them apart."""
        first, figures = run[0], [one for one in run if one.value]
        if len({tuple(find_signs(one.printed.text)) for one in run} - {()}) > 1:
            return [_in_row(one, [first, one], alone=True) for one in run]
        tax, net, *gross = sorted(figures if len(figures) > 1 else run, key=lambda one: abs(one.value))[-3:]
        adds_up = bool(gross) and tax.value + net.value == gross[0].value
        if not adds_up and (gross or abs(tax.value) > _HIGHEST_TAX * abs(net.value)):
            return []
        if first.kinds & SUMS and (adds_up or tax is run[-1]):
            base = {Kind.SUBTOTAL} if gross else {Kind.SUBTOTAL, *first.kinds}  # it may include the tax
            base = set(first.kinds) if tax.meaning.included and tax is not first else base
            kinds = {net: base, tax: {Kind.TAX}, **{one: {Kind.TOTAL} for one in gross}}
            return [_in_row(one, run).of_kind(*kinds[one]) for one in run if one in kinds]
        is_rated = self.is_tax_on(tax.value, net.value) or self.is_tax_on(tax.value, net.value - tax.value)
        heading = _words_above(tax.printed.cell)
        is_rated = is_rated or bool(adds_up and heading and vocabulary(Kind.TAX).spans(heading.text))
        is_bare = first.kinds == {Kind.RATED} or not (first.kinds or is_wordy(first.label))
        if first.kinds & TAXES or (is_bare and is_rated and first.meaning.strange_words < 2):
            return [_in_row(tax, run).of_kind(*(first.kinds & TAXES or {Kind.TAX}))]
        return []

    def _label(self, before: Printed, figure: Printed) -> tuple[str, AmountLabel]:
        """The nearest known words on its left, else whatever stands there."""
        groups, last = [""], figure.cell
        for cell in reversed([one for one in figure.row.cells if one.printed.overlaps(before)]):
            heads_a_column = cell.below and cell.below.printed.row.figures and not is_wordy(cell.below.text)
            is_apart = heads_a_column or last.place.left - cell.place.right > _LABEL_GAP * cell.height
            if is_wordy(groups[-1]) and is_apart:
                groups.append("")
            if _is_a_code(cell):
                continue
            text = figure.row.text[max(cell.printed.start, before.start) : min(cell.printed.end, before.end)]
            groups[-1], last = f"{text} {groups[-1]}".strip(" :"), cell
        known = (words for words in groups if self._meaning(words, figure).kinds - {Kind.RATED})
        words = next(known, " ".join(reversed(groups)).strip())
        return words, self._meaning(words, figure)

    def _headed(self, entry: Entry, first: Entry) -> Entry | None:
        """An amount with no words of its own may have its label above it, unless that heads the items."""
        cell, words = entry.printed.cell, re.sub(r"\S*\d\S*", "", first.label)
        above = (
            _words_above(cell) if len(entry.row.figures) > 2 and not is_wordy(entry.row.text) else cell.above
        )
        is_named = is_wordy(words) and find_signs(words) != [words.strip().lower()]
        if not above or first.kinds or (is_named and not entry.row.dates):
            return None
        row, meaning = above.printed.row, self._meaning(above.text, entry.printed)
        is_table = len(row.cells) > 2 and vocabulary("item_heading").spans(row.text)
        is_taken = any(self._is_money(one, False) for one in row.figures)
        is_alone = len(row.cells) == len(entry.row.cells) == 1 and not entry.label  # as on a card slip
        kinds = meaning.kinds - {Kind.RATED, *[Kind.AMOUNT] * (not is_alone)}
        if is_table or is_taken or meaning.strange_words or not kinds:
            return None
        return replace(entry, label=above.text, meaning=meaning)

    def _meaning(self, words: str, printed: Printed) -> AmountLabel:
        if own := next((one for one in self._own if one.is_label(words)), None):
            return AmountLabel(frozenset({own.name.lower()}))
        meaning = read_label(words, printed.is_exact)
        is_prose = meaning.strange_words >= _PROSE_WORDS
        return meaning._replace(kinds=meaning.kinds & {Kind.ASIDE}) if is_prose else meaning

    def _is_money(self, figure: Printed, has_label: bool) -> bool:
        """Leaves out counts, weights, codes and telephone numbers."""
        text, after = figure.text, figure.after
        if figure in self._in_rate_columns:
            return False
        if re.search(r"\d[-/#]$", figure.before) or re.match(r"[-/]\d| ?(kg|g|ml|l|m|cm)\b|\W?%", after):
            return False
        if find_signs(text) or re.search(r"\d[.,](\d\d(?![\d.,])|[-–])|^\W*[.,]\d\d$", text):
            return True
        is_last = GAP not in figure.row.text[figure.end :] and not re.search(r"\w\w", after)
        is_plain = bool(is_last and re.fullmatch(r"\W*(0|[1-9]\d{0,5}|[1-9]\d{0,2}([ ,.']\d{3})+)\W*", text))
        if self.has_cents:
            left = figure.cell.beside(-1)
            label = (
                figure.before
                if figure.before.endswith(": ")
                else left.text
                if left and not figure.before
                else ""
            )
            return (
                is_plain
                and has_label
                and figure.is_exact
                and is_wordy(label)
                and not re.search(r"\d{3}", label)
            )
        is_grouped = bool(re.search(r"\d[.,']\d{3}(?!\d)", text))
        return is_grouped or (is_plain and (has_label or (len(text) > 2 and not figure.before)))

    def _find_parts(self, target: Entry) -> Parts:
        """The run of lines straight above `target` that adds up to it; empty if there is none.

        Its own column is tried first, as a table of taxes or of payments often stands beside the totals.
        """
        above, place = (
            [one for one in reversed(self.entries[: target.index]) if one.value],
            target.printed.cell.place,
        )
        column = [one for one in above if _shares_a_column(one.printed.cell.place, place)]
        ends_a_row = any(one.row is target.row and Kind.SUBTOTAL in one.kinds for one in above)
        is_split = target.row.page.is_upright and column != above and not ends_a_row
        return (self._add_up(target, column) if is_split else {}) or self._add_up(target, above)

    def _add_up(self, target: Entry, above: list[Entry]) -> Parts:
        """Walks up the page with every way to count the lines so far, keyed by what is left to explain."""
        ways: dict[Decimal, Parts] = {target.value: {}} if target.value else {}
        for step, entry in enumerate(above):
            following: dict[Decimal, Parts] = {}
            repeats = entry.value == target.value
            is_same_sum = repeats and entry.kinds & SUMS  # a run that goes on past it adds up by chance
            if Kind.PAID in entry.kinds and not repeats and self._closes_a_bill(entry):
                break
            for rest, parts in ways.items():
                if parts and rest == entry.value and Kind.DISCOUNT not in entry.kinds and not entry.in_prose:
                    return {**parts, entry: rest}
                for amount in _ways_to_count(entry, step):
                    if amount != entry.value and _only_cancels(entry, parts):
                        continue
                    if rest != amount and not (is_same_sum or (repeats and amount == -entry.value)):
                        following.setdefault(rest - amount, {**parts, entry: amount})
                if (repeats and not parts) or (_may_be_left_out(entry) and not is_same_sum):
                    following.setdefault(rest, parts)
            ways = following
            if not 0 < len(ways) <= _MOST_WAYS:
                break
        return {}

    def _closes_a_bill(self, payment: Entry) -> bool:
        """Whether it pays all of the sum above it. No later sum counts the lines of that bill."""
        above = self.entries[max(payment.index - 2, 0) : payment.index]
        return any(one.kinds & SUMS and abs(one.value) == abs(payment.value) for one in above)

    def _payments(self, line: Entry) -> Iterator[Payment]:
        near, owed = self.entries[line.index + 1 : line.index + 1 + _PAYMENT_LINES], abs(line.value)
        bare = [one for one in near if not (one.kinds or one.beside or abs(one.value) in (0, owed))]
        change = next((one for one in near if Kind.CHANGE in one.kinds), None)
        tenders = [one for one in near if Kind.PAID in one.kinds and one.value]
        tenders = tenders or [one for one in bare[:1] if one.value * line.value > 0]
        rounding, returned = self._cash_rounding(line, near), abs(change.value) if change else Decimal(0)
        for start, end in itertools.combinations(range(len(tenders) + 1), 2):
            run = tenders[start:end]
            given = sum(abs(one.value) for one in run)
            back = change or next((one for one in bare if one.index == run[-1].index + 1), None)
            is_all = all(abs(one.value) == given for one in tenders if one not in run)
            if back and given - abs(back.value) == owed:
                yield Payment(run, back)
            elif given == owed and is_all and not (change and change.value):
                yield Payment(run, None)
            elif rounding and abs(given - returned - owed) == abs(rounding.value):
                yield Payment(run, change, rounding)

    def _cash_rounding(self, line: Entry, near: list[Entry]) -> Entry | None:
        """A rounding that no rounded total follows. An engine may miss one, unless a tax table has this."""
        rounding = next((one for one in near if one.kinds == {Kind.ROUNDING} and one.value), None)
        if not rounding or any(
            abs(one.value - line.value) == abs(rounding.value) for one in self.of_kind(*SUMS)
        ):
            return None
        grosses = filter(None, map(self.gross_of, self.of_kind(*TAXES)))
        return rounding if line.printed.is_exact or sum(grosses) == line.value else None


def _words_above(cell: Cell) -> Cell | None:
    """The first cell above that is more than an amount."""
    above = cell.above
    while above and any(one.text == above.text for one in above.printed.row.figures):
        above = above.above
    return above


def _is_under_a_rate_heading(figure: Printed) -> bool:
    """ "19,00" under "VAT %" is a rate. So is a usual rate under a bare "VAT" in a row of prices."""
    heading = _words_above(figure.cell)
    if not (
        heading
        and not (is_wordy(figure.before) or figure.after)
        and re.fullmatch(r"[12]?\d(?:[.,]\d\d?)?", figure.text)
    ):
        return False
    is_round = re.fullmatch(r"\d+(?:[.,][05]0?)?", figure.text) and len(figure.row.figures) > 3
    is_last_tax = is_round and not heading.beside(1) and vocabulary(Kind.TAX).fill(heading.text)
    return bool(
        re.fullmatch(r"\D*%\W*", heading.text) or vocabulary("tax_rate").fill(heading.text) or is_last_tax
    )


def _starts_anew(run: list[Entry], figure: Printed) -> bool:
    """Its own words part an amount from a labelled one on its left, as if two bills lie side by side."""
    between = figure.row.text[run[-1].printed.cell.printed.end : figure.start]
    is_labelled = run[0].kinds - {Kind.RATED, Kind.ASIDE} and not run[0].meaning.strange_words
    return bool(is_labelled) and is_wordy(between) and not find_signs(between)


def _is_a_code(cell: Cell) -> bool:
    """A word that repeats down a column beside the items' names, such as their kind of tax."""
    repeats = any(one and one.text == cell.text for one in (cell.above, cell.below))
    return repeats and is_wordy(cell.text) and is_wordy(cell.printed.row.text[: cell.printed.start])


def _in_row(entry: Entry, run: list[Entry], alone: bool = False) -> Entry:
    """One of a row's amounts, with the row's label."""
    beside = () if alone else tuple(other.value for other in run if other is not entry)
    return replace(run[0], printed=entry.printed, value=entry.value, beside=beside)


def _shares_a_column(one: Box, other: Box) -> bool:
    return one.left < other.right and other.left < one.right


def _ways_to_count(entry: Entry, step: int) -> tuple[Decimal, ...]:
    """Deductions are often printed without their sign, and an engine may lose that of a rounding."""
    if entry.in_prose and not entry.beside:
        return ()
    if Kind.DISCOUNT in entry.kinds and not entry.meaning.strange_words:
        return (-abs(entry.value),)
    is_vague = not entry.kinds and not entry.beside and step < 2
    is_either = is_vague or entry.kinds & {Kind.ROUNDING, Kind.RATED, Kind.PAID, Kind.DISCOUNT}
    return (entry.value, -abs(entry.value)) if is_either else (entry.value,)


def _only_cancels(entry: Entry, parts: Parts) -> bool:
    """Taken off, any line undoes its twin, and a payment undoes its bill and its change."""
    if Kind.PAID in entry.kinds:
        return any(Kind.CHANGE in one.kinds for one in parts)
    return not entry.kinds and entry.value in parts.values()


def _may_be_left_out(entry: Entry) -> bool:
    """A tax that is included, a discount that was already taken, a sum so far, or a price for one."""
    is_aside = entry.kinds & {*TAXES, *SUMS, Kind.DISCOUNT, Kind.ASIDE} or entry.in_prose
    is_per_unit = entry.printed.after.startswith("/") or (
        not entry.beside and _PER_UNIT.search(entry.row.text)
    )
    return bool(is_aside or is_per_unit)
