"""Reads the amounts of a document from top to bottom, each with what its label or its column says it is."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from sight.extract.document import GAP, Cell, Document, Printed, Row
from sight.extract.labels import (
    SUMS,
    TAXES,
    AmountLabel,
    Kind,
    is_qualifier,
    is_wordy,
    read_label,
    vocabulary,
)
from sight.extract.schema import Schema
from sight.values.amounts import parse_amount
from sight.values.currencies import find_signs

_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_HIGHEST_TAX = Decimal("0.3")  # of the amount that it is on; no country's VAT is higher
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


class Amounts:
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
            elif entry.kinds == {Kind.ROUNDING} and 2 * abs(entry.value) > most > 0:  # "Rounded 11.40"
                entry = entry.of_kind(Kind.TOTAL)
            self.entries.append(replace(entry, index=index))
        self.values = {value for one in self.entries for value in (one.value, *one.beside)}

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

    def is_tax_on(self, tax: Decimal, net: Decimal, assume: bool = False) -> bool:
        """Whether a printed rate of `net` gives `tax`. With `assume`, so may any rate in half percents."""
        unit = Decimal("0.011") if self.has_cents else 1
        rates = self._rates | ({round(tax / net * 200) / Decimal(2)} if assume and net else set())
        return abs(tax) > 3 * unit and any(abs(net * rate / 100 - tax) < unit for rate in rates)

    def _read(self, row: Row) -> Iterator[Entry]:
        """The entries of one row. An amount with no label of its own belongs to the one before it."""
        runs: list[list[Entry]] = []
        start = 0
        for figure in row.figures:
            label, meaning = self._label(Printed(row, start, figure.start), figure)
            value, tail = self.value_of(figure), figure.after * is_qualifier(figure.after)
            if tail and meaning.kinds & {*SUMS, Kind.AMOUNT}:  # "Total 100,00 € HT"
                label, meaning = label + tail, self._meaning(label + tail, figure)
            if value is not None and self._is_money(figure, bool(meaning.kinds - {Kind.ASIDE, Kind.RATED})):
                if not runs or meaning.kinds - {Kind.RATED} or _starts_anew(runs[-1], figure):
                    runs.append([])
                runs[-1].append(Entry(figure, value, label, meaning))
                start = figure.end + len(tail)
        for run in runs:
            headed = [self._headed(one, run[0]) for one in run]
            below = run[-1].printed.cell.below
            is_later_row = run[-1].printed.cell.above is not run[-1].printed.cell.heading
            has_rates = "%" in row.text or (
                is_later_row and not self._in_rate_columns.isdisjoint(row.figures)
            )
            has_rates = has_rates or bool(below and len(below.printed.row.figures) >= len(run) > 1)
            parts = (run[:-1], filter(None, headed[:-1]))
            ends_in_its_sum = headed[-1] and run[-1].value in (sum(one.value for one in row) for row in parts)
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
        heading = tax.printed.cell.heading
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
        above = cell.heading if len(entry.row.figures) > 2 and not is_wordy(entry.row.text) else cell.above
        is_named = is_wordy(words) and find_signs(words) != [words.strip().lower()]
        if not above or first.kinds or (is_named and not entry.row.dates):
            return None
        row, label = above.printed.row, above.words_over(cell)
        meaning = self._meaning(label, entry.printed)
        is_table = len(row.cells) > 2 and vocabulary("item_heading").spans(row.text)
        is_taken = any(self._is_money(one, False) for one in row.figures)
        is_alone = len(row.cells) == len(entry.row.cells) == 1 and not entry.label  # as on a card slip
        kinds = meaning.kinds - {Kind.RATED, *[Kind.AMOUNT] * (not is_alone)}
        if is_table or is_taken or meaning.strange_words or not kinds:
            return None
        return replace(entry, label=label, meaning=meaning)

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


def _is_under_a_rate_heading(figure: Printed) -> bool:
    """ "19,00" under "VAT %" is a rate. So is a usual rate under a bare "VAT" in a row of prices."""
    is_alone = not (is_wordy(figure.before) or figure.after)
    heading = is_alone and re.fullmatch(r"[12]?\d(?:[.,]\d\d?)?", figure.text) and figure.cell.heading
    if not heading:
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
