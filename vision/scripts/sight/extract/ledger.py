"""The sums and payments that link a document's amounts, and the digits that they prove."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from sight.extract.document import SURE, Document
from sight.extract.entries import Amounts, Entry
from sight.extract.labels import (
    CHARGES,
    FINAL,
    SUMS,
    TAXES,
    Kind,
)
from sight.extract.rules import is_weighty
from sight.extract.schema import Schema

_PER_UNIT = re.compile(r"(?i)\d ?[x×*@à] ?\D{0,4}\d+[.,]\d|\d\D{0,4}/ ?(?:kg|l|st)")
_MOST_WAYS = 100  # beyond so many ways to add up the lines, a match would be luck
_PAYMENT_LINES = 10  # a payment follows its total within this many amounts
_MOST_SHARES = 30  # and a plan of instalments within this many
_MOST_FACTORS = 6  # among more figures, some product would match by luck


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


class Ledger(Amounts):
    """`parts` gives the lines that add up to an entry."""

    def __init__(self, document: Document, schema: Schema) -> None:
        super().__init__(document, schema)
        self.parts = functools.cache(self._find_parts)

    def all_parts(self, lines: Iterable[Entry]) -> Parts:
        """The parts of these sums, the parts of those that are sums, and so on."""
        found: Parts = {}
        waiting = list(lines)
        while waiting:
            line = waiting.pop()
            # Lines below a payment may add up to it, but they are no parts of the bill.
            parts = self.parts(line) if line.kinds <= {*SUMS, *TAXES, Kind.AMOUNT} else {}
            for entry in parts.keys() - found.keys() if not line.kinds & TAXES else ():
                sums = [
                    one for one in self.having(entry.value) if one.kinds & SUMS and not self.movements(one)
                ]
                if Kind.SUBTOTAL in line.kinds:  # a taxed sum equals one of its items only by chance
                    sums = [one for one in sums if not self.is_taxed(one)]
                waiting += sums or [entry] * (entry is [*parts][-1] and not entry.beside)
                found[entry] = parts[entry]
        return dict(sorted(found.items(), key=lambda part: -part[0].index))

    def is_taxed(self, line: Entry) -> bool:
        """Whether it adds a tax to a net amount, which makes it a total whatever it is called."""
        kinds = {
            kind for one, amount in self.parts(line).items() if amount * line.value > 0 for kind in one.kinds
        }
        return Kind.SUBTOTAL in kinds and bool(kinds & TAXES)

    def is_sum_of_taxes(self, line: Entry) -> bool:
        follows_a_tax = any(one.kinds & TAXES for one in self.entries[max(line.index - 3, 0) : line.index])
        return follows_a_tax and bool(parts := self.parts(line)) and all(one.kinds & TAXES for one in parts)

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
        return found if sum(found.values()) else {}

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
        return self._is_proved_by_tax(value) or any(map(self._is_a_product, self.having(value)))

    def _is_a_product(self, line: Entry) -> bool:
        """Whether a count and a price next to it give it to the cent, as the litres of a fuel receipt do."""
        at = self.document.position[line.row]
        figures = (one for row in self.document.rows[max(at - 1, 0) : at + 2] for one in row.figures)
        factors = [one for one in map(self.value_of, figures) if one and one not in (1, line.value)]
        products = (count * price for count, price in itertools.combinations(factors[:_MOST_FACTORS], 2))
        is_repeated = len(self.having(line.value)) > 1  # a first digit may be misread alike in a price
        return (
            self.has_cents
            and is_repeated
            and any(abs(one - line.value) < Decimal("0.01") for one in products)
        )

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
        labelled = (one.value for one in self.of_kind(Kind.SUBTOTAL) if one.row is tax.row)
        nets = (net for one in (*tax.beside, *labelled) for net in (one, one - tax.value))
        return next((net + tax.value for net in nets if self.is_tax_on(tax.value, net)), None)

    def _shows_first_digit(self, line: Entry, parts: list[Entry]) -> bool:
        """61 + 2 = 63 holds as well if an engine takes both sixes for eights, unless more ties them down."""
        main, *others = sorted(parts, key=lambda part: -abs(part.value))
        return (
            len(others) > 1
            or main.value.as_tuple().digits[0] != line.value.as_tuple().digits[0]
            or min(main.printed.confidence, line.printed.confidence) >= SURE
            or self.is_tax_on(others[0].value, main.value)
        )

    def _find_parts(self, target: Entry) -> Parts:
        """The run of lines straight above `target` that adds up to it; empty if there is none.

        Its own column is tried first, as a table of taxes or of payments often stands beside the totals.
        """
        above = [one for one in reversed(self.entries[: target.index]) if one.value]
        column = [one for one in above if one.printed.cell.is_in_line_with(target.printed.cell)]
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
            rest = (one for one in tenders if one not in run and not one.meaning.strange_words)
            is_all = all(abs(one.value) == given for one in rest)
            if back and given - abs(back.value) == owed:
                yield Payment(run, back)
            elif given == owed and is_all and not (change and change.value):
                yield Payment(run, None)
            elif rounding and abs(given - returned - owed) == abs(rounding.value):
                yield Payment(run, change, rounding)

    def _cash_rounding(self, line: Entry, near: list[Entry]) -> Entry | None:
        """A rounding that no rounded total follows. An engine may miss one, unless a tax table has this."""
        rounding = next((one for one in near if one.kinds == {Kind.ROUNDING} and one.value), None)
        others = (one for one in self.entries if Kind.PAID not in one.kinds)
        if not rounding or any(abs(one.value - line.value) == abs(rounding.value) for one in others):
            return None
        grosses = filter(None, map(self.gross_of, self.of_kind(*TAXES)))
        return rounding if line.printed.is_exact or sum(grosses) == line.value else None


def _ways_to_count(entry: Entry, step: int) -> tuple[Decimal, ...]:
    """Deductions are often printed without their sign, and an engine may lose that of a rounding."""
    if entry.in_prose and not entry.beside:
        return ()
    if Kind.DISCOUNT in entry.kinds and not entry.meaning.strange_words:
        return (-abs(entry.value),)
    is_vague = not entry.kinds and not entry.beside and step < 2
    may_deduct = entry.kinds & {Kind.ROUNDING, Kind.RATED, Kind.PAID, Kind.DISCOUNT}
    is_either = is_vague or entry.meaning.on_account or may_deduct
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
