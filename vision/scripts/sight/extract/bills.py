"""The ledger as it reads if one amount is the total: its parts, its tax, its payment and its account."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from decimal import Decimal

from sight.extract.claims import Tie
from sight.extract.entries import Entry
from sight.extract.labels import CHARGES, FINAL, SUMS, TAXES, Kind
from sight.extract.ledger import Ledger, Parts

_LAST_ENTRIES = 30  # a total with no label is looked for only this far up, which bounds the work
_MOST_TAXES = 12  # likewise for the lines of tax that are tried together


class Bill:
    """`lines` are the entries with the total's value, and `line` is the one that stands for it."""

    def __init__(self, ledger: Ledger, value: Decimal) -> None:
        self.ledger, self.value = ledger, value
        self.lines = ledger.having(value)
        self.line = max(self.lines, key=_as_a_total)
        self.parts = ledger.all_parts(self.lines)
        self.payment = ledger.payment(value)
        self.paying = self.payment.entries if self.payment else []
        self.is_settled = bool(self.payment and self.payment.labelled)
        self.is_proved = ledger.is_proved(value)
        self.start = min((entry.index for entry in self.parts), default=self.line.index)
        self.below = [one for one in ledger.entries[self.line.index + 1 :] if not one.in_prose]

    @property
    def tie(self) -> Tie:
        """How firmly its label, its sum and its payment make it the total."""
        line = self.line
        if line.kinds & FINAL and Kind.SUBTOTAL not in line.kinds:
            is_plain = line.printed.is_exact and line.meaning.strange_words < 2
            is_linked = self.is_settled or self.is_proved or self.parts
            is_repeated = len(self.lines) > 1 or len(self.ledger.values) == 1
            return Tie.NAMED if is_plain or is_linked or is_repeated else Tie.FITS
        # Some tills name the total after the way in which it is paid.
        items = self.ledger.parts(line)
        is_rung_up = items and self.is_settled and not any(one.kinds for one in items)
        if line.kinds - {Kind.AMOUNT, *SUMS, *[Kind.PAID] * bool(is_rung_up)} or line.beside:
            return Tie.GUESS
        closes = any(one.kinds & {*TAXES, *SUMS, Kind.RATED} for one in items)
        if (self.is_settled and self.is_proved) or (Kind.TOTAL in line.kinds and (closes or self.is_settled)):
            return Tie.NAMED
        is_likely = closes or line.kinds or (self.parts and self.payment)
        return Tie.FITS if self.is_settled or (is_likely and line.kinds != {Kind.SUBTOTAL}) else Tie.GUESS

    def rows_to(self, entry: Entry) -> int:
        return self.ledger.document.position[entry.row] - self.ledger.document.position[self.line.row]

    @functools.cached_property
    def closing(self) -> list[Entry]:
        """The lines after the items. Among the items, a line with a charge's label is or belongs to one."""
        entries, end = self.ledger.entries, self.line.index
        sums = (one for one in entries[self.start : end] if one.kinds & SUMS or self.ledger.parts(one))
        start = next(sums, self.line).index
        while start and entries[start - 1].kinds & {*CHARGES, Kind.RATED} and not entries[start - 1].beside:
            start -= 1
        return entries[start:end]

    @functools.cached_property
    def strangers(self) -> list[Entry]:
        """The charges between the subtotal and the total whose labels are not known."""
        *charges, base = [*self.ledger.parts(self.line)] or [self.line]
        return [one for one in charges if not (one.kinds or one in self.items)] if base.kinds & SUMS else []

    @functools.cached_property
    def items(self) -> set[Entry]:
        """The lines that a section's own total adds up."""
        sections = (self.ledger.parts(one) for one in self.ledger.of_kind(*SUMS) if one.value != self.value)
        return {one for parts in sections if not any(one.kinds for one in parts) for one in parts}

    # The account

    @functools.cached_property
    def balances(self) -> list[Entry]:
        """What is left to pay once payments, deductions and earlier debts are set against the total."""
        ledger, found = self.ledger, []
        for entry in (one for one in ledger.entries if one.value != self.value):
            movements = ledger.movements(entry)
            rest = [amount for one, amount in ledger.parts(entry).items() if one not in movements]
            # The payments may be listed apart, where no sum runs through them. A credit may have no sign.
            paid = [abs(one.value) for one in ledger.of_kind(Kind.PAID) if one.value and one is not entry]
            left = {abs(self.value) - one for one in (*paid, sum(paid))}
            is_left = abs(entry.value) in left and entry.kinds & FINAL
            is_credit = -entry.value in left and ledger.is_invoice and entry.index > self.line.index
            if (
                (movements and rest == [self.value])
                or is_left
                or (is_credit and Kind.PAID not in entry.kinds)
            ):
                found.append(entry)
        return found

    @functools.cached_property
    def account(self) -> set[Entry]:
        """The balances, the lines that lead to them, and any plan to pay the total in shares."""
        steps = {one for balance in self.balances for one in self.ledger.movements(balance)}
        shares = {one.value for one in self.ledger.shares(self.line)}
        return {
            *self.balances,
            *steps,
            *(part for one in steps if Kind.DUE in one.kinds for part in self.ledger.parts(one)),
            *(one for one in self.ledger.entries if one.value in shares and one not in self.parts),
        }

    # The tax

    @property
    def bases(self) -> set[Decimal]:
        """The amounts that an included tax may be a part of: the total, also before a tip or a rounding."""
        return {self.value, *(one.value for one in self.parts if one.kinds & SUMS)}

    @functools.cached_property
    def tax_lines(self) -> list[Entry]:
        """The lines that name a tax, or add up such lines.

        One that adds a tax to a net amount is a total, and one that a subtotal adds up is an item.
        """
        ledger = self.ledger
        items = {
            part
            for one in ledger.of_kind(Kind.SUBTOTAL)
            if one.value != self.value
            for part in ledger.parts(one)
        }
        lines = (
            one
            for one in ledger.entries
            if one.kinds & TAXES or (not one.kinds and ledger.is_sum_of_taxes(one))
        )
        lines = (one for one in lines if one not in self.account and one not in items)
        lines = (one for one in lines if not one.value or one not in self.lines)
        return [one for one in lines if not any(Kind.SUBTOTAL in part.kinds for part in ledger.parts(one))]

    @functools.cached_property
    def taxes(self) -> Sequence[Entry]:
        """The fewest lines that are shown to be all of the tax."""
        rated = [one for one, amount in self.parts.items() if one.kinds == {Kind.RATED} and amount > 0]
        lines = [one for one in self.tax_lines if one.value][-_MOST_TAXES:]
        lines = lines or [one for one in rated if not one.meaning.strange_words and one in self.closing]
        groups = (group for count in (1, 2, 3) for group in itertools.combinations(lines, count))
        return next(filter(self._is_whole_tax, groups), ())

    @functools.cached_property
    def _sums(self) -> list[Parts]:
        """The parts of each line by itself, as a summary and its details each add the tax."""
        return [self.ledger.all_parts([one]) for one in dict.fromkeys((self.line, *self.lines))]

    def _is_whole_tax(self, lines: Sequence[Entry]) -> bool:
        tax = sum((one.value for one in lines), Decimal(0))
        for parts in self._sums:
            if added := [amount for one, amount in parts.items() if one in (*self.tax_lines, *lines)]:
                return tax == sum(added)
        if any(one.value * self.value < 0 for one in lines):
            return False
        if len(lines) == 1 and self.ledger.is_sum_of_taxes(lines[0]):
            return True
        grosses = ({*one.beside, min(one.beside, key=abs) + one.value} if one.beside else () for one in lines)
        if any(sum(gross) in self.bases for gross in itertools.product(*grosses)):
            return True
        if (
            all(rows := [self.ledger.gross_of(one) for one in lines])
            and sum(filter(None, rows)) in self.bases
        ):
            return True
        nets = {one.value for one in self.ledger.of_kind(*SUMS)} - {tax}
        is_tabled = all(len(one.beside) > 1 for one in lines)  # then each is a rate of its own row only
        bases = (base - tax for base in self.bases)
        return any(net in nets or (not is_tabled and self.ledger.is_tax_on(tax, net)) for net in bases)


def read_bills(ledger: Ledger) -> list[Bill]:
    """A reading of the ledger for each amount that may be the total."""
    last = [one for one in ledger.entries[-_LAST_ENTRIES:] if one.value and not one.in_prose]
    others = [one for one in last if one.kinds <= {Kind.AMOUNT, Kind.SUBTOTAL}]
    others = [one for one in others if one.kinds or ledger.parts(one) or ledger.payment(one.value)]
    paid = ledger.of_kind(Kind.PAID)[:1]
    others += [one for one in paid if ledger.parts(one) and ledger.payment(one.value)]
    named = ledger.of_kind(*FINAL)[-_LAST_ENTRIES:]
    lines = (
        [*([one for one in named if one.value] or named), *others]
        or paid
        or sorted((one for one in last if Kind.ASIDE not in one.kinds), key=lambda one: abs(one.value))[-1:]
    )
    return [Bill(ledger, value) for value in dict.fromkeys(one.value for one in lines)]


def _as_a_total(entry: Entry) -> tuple[int, ...]:
    """Of several lines with the total's value, the last one that is plainly called a total stands for it."""
    is_named = bool(entry.kinds & FINAL)
    is_plain = is_named and not (entry.kinds & {Kind.PAID, Kind.SUBTOTAL} or entry.beside)
    return is_named, is_plain, Kind.TOTAL in entry.kinds, entry.kinds <= {Kind.AMOUNT, *SUMS}, entry.index
