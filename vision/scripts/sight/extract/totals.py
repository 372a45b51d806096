"""Which amount is the total. A candidate must account for every line that could make it another."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sight.extract.bills import Bill, read_bills
from sight.extract.claims import Place, Tie, doubt_at
from sight.extract.entries import Entry
from sight.extract.labels import CHARGES, FINAL, SUMS, TAXES, Kind, read_label, vocabulary, words_of
from sight.extract.ledger import Ledger
from sight.ocr.page import InkKind
from sight.values.currencies import find_currency, find_signs
from sight.values.refunds import names_a_refund, refund_heading, refund_reason, void_heading
from sight.values.status import FieldDoubt

NEAR = 5  # rows: what would change a total is printed this close to it
_PAYMENTS = {Kind.PAID, Kind.CHANGE}
_PAGES = re.compile(r"(?i)\b(?:page|seite|pagina|blad|blatt)\W{0,3}\d+ ?(?:of|von|sur|van|de|/) ?(\d\d?)\b")


class TotalAudit:
    """What on the page speaks against a bill's total. `is_credit` is an attachment's word."""

    def __init__(self, bill: Bill, is_credit: bool) -> None:
        self.bill, self._ledger, self._is_credit = bill, bill.ledger, is_credit

    @functools.cached_property
    def total(self) -> Place:
        bill = self.bill
        doubts = itertools.chain(self._own_sum(), self._rivals(), self._loose_amounts(), self._unread_parts())
        found = (*itertools.islice(doubts, 1), *self._signs())  # later doubts mostly follow from the first
        return Place(bill.line.printed, bill.tie, bill.line.label, found, bill.is_proved)

    @property
    def rank(self) -> tuple[int, ...]:
        """The first of these says whether it explains the page."""
        bill, total = self.bill, self.total
        is_other = any(doubt.kind == "role" for doubt in total.doubts)
        weight = 3 * bool(bill.line.kinds & FINAL) + 4 * bill.is_settled + 2 * bool(bill.parts)
        has_items = any(not one.kinds for one in bill.parts) and not bill.line.meaning.strange_words
        return (
            bool(total.tie and not total.is_open),
            not is_other,
            weight,
            total.tie,
            has_items,
            bill.line.index,
        )

    def _own_sum(self) -> Iterator[FieldDoubt]:
        """It must be no balance, and what is added to or taken off an earlier total must be known."""
        ledger = self._ledger
        for line in (one for one in self.bill.lines if one.kinds & FINAL):
            for entry, amount in ledger.movements(line).items():
                what = "is what is left to pay after" if amount * line.value < 0 else "includes"
                yield doubt_at("role", f"it {what} {entry}", entry.printed)
            *steps, (base, _) = [*ledger.parts(line).items()] or [(line, line.value)]
            bases = ledger.having(base.value)
            is_taxed = any(map(ledger.is_taxed, bases))
            is_due = any(Kind.DUE in one.kinds for one in (line, *bases))
            for entry, amount in steps if any(one.kinds & {*FINAL, Kind.ASIDE} for one in bases) else ():
                is_vague = not entry.kinds & {*CHARGES, *SUMS} and (is_taxed or Kind.RATED not in entry.kinds)
                is_section = amount > 0 and any(
                    ledger.parts(one) for one in ledger.having(amount) if one is not entry
                )
                if is_vague and not (is_section or entry in self.bill.items) and (amount < 0 or is_due):
                    yield _unclear(entry)

    # Other totals

    def _rivals(self) -> Iterator[FieldDoubt]:
        """Every other line that is called a total, or that adds a tax to a net amount, must be explained."""
        bill, ledger = self.bill, self._ledger
        taxed = (one for one in ledger.entries if ledger.is_taxed(one) and one not in bill.parts)
        for rival in dict.fromkeys((*ledger.of_kind(*FINAL), *taxed)):
            if rival.value in (0, bill.value) or rival in bill.account:
                continue
            parts = ledger.parts(rival)
            if rival.index > bill.line.index and bill.value in map(parts.get, bill.lines):
                kind = "role" if all(one.kinds for one in parts if parts[one] < 0) else "unexplained"
                yield doubt_at(kind, f"it is only a part of {rival}", rival.printed)
            elif self._is_paid_apart(rival) or not self._is_explained(rival):
                yield _rival(rival)
        sums = [one for one in bill.lines if Kind.TOTAL in one.kinds and ledger.parts(one)]
        sums = [one for one in sums if len(self._items_above(one)) > 1]
        is_twice = len(sums) > 1 and sums[0].row.page is sums[-1].row.page
        for other in sums[-1:] if is_twice else filter(self._closes_other_items, ledger.entries):
            yield doubt_at("unexplained", "there seem to be two bills on this page", other.printed)

    def _closes_other_items(self, entry: Entry) -> bool:
        """Whether it adds up items of its own and is paid, as a second bill's total is, labelled or not."""
        bill, ledger = self.bill, self._ledger
        if not bill.is_settled or entry.value == bill.value or entry.index < bill.paying[-1].index:
            return False
        items = ledger.parts(entry)
        is_own = len(items) > 1 and all(one.index > bill.paying[-1].index for one in items)
        payment = ledger.payment(entry.value)
        return is_own and (Kind.PAID in entry.kinds or bool(payment and payment.labelled))

    def _items_above(self, line: Entry) -> list[Entry]:
        """The unlabelled amounts since the total before it."""
        above = itertools.takewhile(
            lambda one: not one.kinds & FINAL, self._ledger.entries[: line.index][::-1]
        )
        return [one for one in above if not (one.kinds or one.in_prose or one.value == line.value)]

    def _is_paid_apart(self, rival: Entry) -> bool:
        """Then it is another bill's total."""
        bill, own = self.bill, self._ledger.payment(rival.value)
        if (
            own
            and own.labelled
            and (bill.is_settled or own.change)
            and not {rival, *own.entries} & {*bill.paying, *bill.parts}
        ):
            return True
        between = self._ledger.entries[rival.index + 1 : bill.lines[0].index]
        return rival not in bill.parts and any(
            Kind.PAID in one.kinds and one.value == rival.value for one in between
        )

    def _is_explained(self, rival: Entry) -> bool:
        tests = (
            self._is_a_part,
            self._is_a_payment,
            self._is_a_tax_figure,
            self._is_converted,
            self._is_outranked,
        )
        return any(test(rival) for test in tests)

    def _is_a_part(self, rival: Entry) -> bool:
        """A sum so far, a section's total, or an item with "total" in its name."""
        bill, strange_words = self.bill, rival.meaning.strange_words
        is_within = (rival.index >= bill.start and rival.row is not bill.line.row) or strange_words > 1
        is_part = rival.value in bill.parts.values() or (is_within and abs(rival.value) < abs(bill.value))
        is_above = rival.index < bill.line.index
        if (is_above and (is_part or rival.beside)) or (is_part and strange_words):
            return True
        # With a line misread, no sum leads from one to the other, but the payment shows which is the last.
        is_unrounded = abs(rival.value - bill.value) in {
            abs(one.value) for one in self._ledger.of_kind(Kind.ROUNDING)
        }
        is_earlier = is_above and bill.rows_to(rival) >= -NEAR and 0 < rival.value < bill.value + 1
        return bill.is_settled and not self._ledger.payment(rival.value) and (is_unrounded or is_earlier)

    def _is_a_payment(self, rival: Entry) -> bool:
        bill = self.bill
        is_tender = rival in bill.paying or (Kind.PAID in rival.kinds and rival.value == -bill.value)
        return bill.is_settled and is_tender

    def _is_a_tax_figure(self, entry: Entry) -> bool:
        """The tax that the total includes, its net amount, or a sum in a table of taxes."""
        bill, lines = self.bill, self._ledger.of_kind(*TAXES)
        if abs(entry.value) >= abs(bill.value):  # a rounding may leave the table's base above the total
            return Kind.SUBTOTAL in entry.kinds and bool(entry.beside) and self._is_closed_before(entry)
        taxes = {sum(one.value for one in lines), *(one.value for one in lines)}
        in_table = any(one.row is entry.row for one in lines) and bool(
            entry.beside or not self._ledger.parts(entry)
        )
        rests = {base - entry.value for base in bill.bases}
        is_net = Kind.SUBTOTAL in entry.kinds and any(
            self._ledger.is_tax_on(one, entry.value) for one in rests
        )
        return in_table or is_net or not taxes.isdisjoint({entry.value, *rests})

    def _is_converted(self, entry: Entry) -> bool:
        """The same bill in another currency, printed after it."""
        bill = self.bill
        own = {*bill.lines, *bill.parts}
        theirs, ours = _currencies([entry]), _currencies(own)
        is_foreign = theirs and not theirs & ours and (ours or bill.is_settled)
        is_apart = own.isdisjoint(self._ledger.all_parts(self._ledger.having(entry.value)))
        return bool(is_foreign) and entry.index > bill.line.index and len(own) > 1 and is_apart

    def _is_outranked(self, rival: Entry) -> bool:
        """Whether sums prove the bill, and the words show that the rival is about something else."""
        bill, line, is_taxed = self.bill, self.bill.line, self._ledger.is_taxed(rival)
        if rival.meaning.strange_words and Kind.DUE not in rival.kinds and self._is_closed_before(rival):
            return True
        if bill.is_proved and bill.value < 0 < rival.value and rival.index < line.index:
            return not self._ledger.parts(rival)  # the invoice that a credit note corrects
        # An invoice also quotes orders, instalments and prices for early payment, which have no items here.
        is_invoice = self._ledger.is_invoice and bill.is_proved and bill.taxes and Kind.TOTAL in line.kinds
        if not is_invoice or line.meaning.strange_words or rival.meaning.names_the_invoice:
            return False
        is_a_share = rival.kinds == {Kind.DUE} and abs(rival.value) < abs(bill.value) and not is_taxed
        if is_a_share and line.printed.is_exact:
            return True
        is_this_one = any(one.meaning.names_the_invoice for one in bill.lines) or bill.balances
        return bool(is_this_one) and not self._items_above(rival)

    def _is_closed_before(self, entry: Entry) -> bool:
        """Whether a sum proves the total, and no line was missed or the bill was paid before `entry`."""
        bill = self.bill
        is_last = bill.line.printed.is_exact or (bill.is_settled and bill.paying[-1].index < entry.index)
        return bill.is_proved and is_last and not bill.line.meaning.strange_words

    # Other amounts

    def _loose_amounts(self) -> Iterator[FieldDoubt]:
        """A payment, or a charge below the total, must be accounted for, or another total may be missing."""
        bill, ledger = self.bill, self._ledger
        known = {abs(one.value) for one in (bill.line, *bill.parts, *bill.account)} | {0}
        below = [one for one in bill.below if abs(one.value) not in known and Kind.ASIDE not in one.kinds]
        for entry in ledger.of_kind(Kind.PAID):  # as on a yearly bill that ends with the next instalment
            is_larger = entry.index < bill.lines[0].index and abs(entry.value) > max(known)
            is_lone = sum(abs(one.value) == abs(entry.value) for one in ledger.entries) == 1
            # A bill that is paid below has no use for a payment above its first line: that is another's.
            is_earlier = entry.index < min(bill.start, bill.lines[0].index)
            is_spare = bill.is_settled and is_earlier and not entry.meaning.strange_words
            if (is_larger and is_lone) or (is_spare and abs(entry.value) not in known):
                yield _unclear(entry)
        if not (bill.parts or bill.is_settled or any(Kind.TOTAL in one.kinds for one in bill.lines)):
            # What is due may be what is left of a larger amount whose label we did not know.
            above = (one for one in ledger.entries[: bill.line.index] if not one.in_prose)
            larger = [one for one in above if abs(one.value) > max(known) and Kind.ASIDE not in one.kinds]
            yield from map(_unclear, larger[-1:])
        for entry in below:
            if Kind.TIP in entry.kinds and not (entry.meaning.included or "%" in entry.row.text):
                yield doubt_at("unexplained", f"{entry} follows it, and may have been added", entry.printed)
        for entry in below[:3] if not bill.is_settled else ():
            is_apart = bill.rows_to(entry) > NEAR or entry in bill.paying
            is_apart = is_apart or bool(entry.kinds & SUMS) or ledger.is_taxed(entry)  # these are rivals
            if not (is_apart or self._is_harmless(entry) or self._is_converted(entry)):
                yield _unclear(entry)

    def _is_harmless(self, entry: Entry) -> bool:
        """Whether an amount just below a total that no payment settles leaves it as it is."""
        bill = self.bill
        if entry.kinds & _PAYMENTS:
            return self._is_a_harmless_payment(entry)
        if entry.meaning.included or entry.beside or (Kind.RATED in entry.kinds and bill.is_proved):
            return True
        if entry.kinds & TAXES:
            has_tax = any(one.kinds & TAXES for one in (*bill.parts, *bill.closing))
            return has_tax or bill.line.meaning.included or entry in bill.taxes
        if entry.printed.is_exact and not entry.kinds and abs(entry.value) < abs(bill.value):
            # No line of an exact text is missed, so an amount that changed the total would show in a sum.
            sums = ({one, *self._ledger.parts(one)} for one in bill.below)
            return not any(entry in lines and not lines.isdisjoint(bill.lines) for lines in sums)
        is_sentence = entry.meaning.strange_words > 1 and len(entry.printed.before.split()) > 3
        return is_sentence or (not entry.kinds and self._is_a_tax_figure(entry))

    def _is_a_harmless_payment(self, entry: Entry) -> bool:
        """A part payment; or a misread one, if no other total can stand between it and a proved sum."""
        bill, document = self.bill, self._ledger.document
        has_change = bool(self._ledger.of_kind(Kind.CHANGE))
        # One guest's share is printed and then paid, and it is all that the guest spent.
        is_share = any(one.value == entry.value and not one.kinds & _PAYMENTS for one in bill.below)
        if abs(entry.value) < abs(bill.value) and not (has_change or is_share):
            return True
        first = next(one for one in bill.below if one.kinds & _PAYMENTS)
        last = next(one for one in reversed(bill.lines) if one.index < first.index)
        between = document.rows[document.position[last.row] + 1 : document.position[first.row]]
        idle = {one.row for one in bill.below if not one.value}
        is_next = all(row in idle or read_label(row.text, False).kinds == {Kind.PAID} for row in between)
        tender = entry.value if Kind.PAID in first.kinds else abs(bill.value) + abs(first.value)
        is_cash = tender == round(tender) or (has_change and Kind.PAID in first.kinds)
        return bill.is_proved and is_cash and is_next and not is_share

    # What was not read

    def _unread_parts(self) -> Iterator[FieldDoubt]:
        """A label with no amount, handwriting, unread print, or a page that ends too soon."""
        bill, document = self.bill, self._ledger.document
        row, box = bill.line.row, bill.line.printed.box
        has_two_dates = len({date.text for date in document.dates}) > 1
        for label, meaning in self._ledger.blanks:
            distance = document.position[label.row] - document.position[row]
            is_later = distance > 0 and (Kind.TIP in meaning.kinds or not bill.is_settled)
            is_another = abs(distance) > NEAR and has_two_dates and bool(meaning.kinds & FINAL)
            if meaning.kinds & {*FINAL, Kind.TIP} and (is_later or is_another):
                yield doubt_at(
                    "unexplained", f'the amount beside "{label}" could not be read', label.row.whole
                )
        yield from self.missing_pages
        if not box or (bill.is_settled and bill.payment and bill.payment.change):
            return
        page = row.page
        for kind, ink, _ in page.text.unread_ink:
            down = (ink.top - box.top) / box.height if page.is_upright else 0
            if kind is InkKind.PEN and -2 < down < 2 * NEAR:
                yield FieldDoubt("unexplained", "something is written by hand near it", ink, page.number)
            is_beneath = 0.5 < down < NEAR and ink.right > box.left and ink.left < box.right
            is_a_figure = ink.width > ink.height  # and no lone sign or letter
            if kind is InkKind.TEXT and is_beneath and is_a_figure and not bill.is_settled:
                yield FieldDoubt("unexplained", "a line below it could not be read", ink, page.number)
        end = max(cell.place.bottom for cell in page.rows[-1].cells) + 0.7 * box.height
        is_last = page.is_upright and document.position[row] > len(document.rows) - 3
        if is_last and 0 < page.text.size[1] < end and not bill.is_settled:
            yield doubt_at("unread", "the picture ends just below it, and the bill may go on", row.whole)

    @functools.cached_property
    def missing_pages(self) -> tuple[FieldDoubt, ...]:
        bill, document = self.bill, self._ledger.document
        pages = max(map(int, _PAGES.findall(document.text)), default=0)
        is_closed = bill.is_settled or (bill.taxes and bill.is_proved and bill.line.kinds & FINAL)
        goes_on = any(vocabulary("continued").spans(row.text) for row in document.rows[-2:])
        doubt = FieldDoubt("unread", "the document says that it has more pages, and they are missing")
        return (doubt,) if (goes_on or pages > document.pages[-1].number) and not is_closed else ()

    # The sign

    @functools.cached_property
    def refund(self) -> tuple[FieldDoubt, ...]:
        """A refund's amounts are often printed as a purchase's are, and would be summed as spending."""
        bill, ledger = self.bill, self._ledger
        # The shop's terms below speak of refunds. On a till's slip, "Credit" is a kind of card.
        above = [row.text for row in ledger.document.rows[: ledger.document.position[bill.line.row]]]
        is_credit = self._is_credit or (ledger.is_invoice and "credit" in map(words_of, above))
        paid_out = (
            one.label
            for one in bill.lines
            if Kind.CHANGE in one.kinds and not (ledger.is_invoice or ledger.of_kind(Kind.PAID))
        )
        labels = (
            one.label for one in bill.lines if one.index >= bill.line.index and names_a_refund(one.label)
        )
        words = (
            next(labels, None) or refund_heading(above) or next(paid_out, None) or "credit note" * is_credit
        )
        return (FieldDoubt("refund", refund_reason(words)),) if words and bill.value > 0 else ()

    def _signs(self) -> Iterator[FieldDoubt]:
        """What says that the amount was not spent, or that its minus sign was lost."""
        bill = self.bill
        yield from self.refund
        if words := void_heading([row.text for row in self._ledger.document.rows]):
            yield FieldDoubt("void", f'the page says "{words}", so this may not have been charged')
        above = [one for one in self._ledger.entries[: bill.line.index] if one.value and one.kinds <= SUMS]
        opposite = [one for one in above if one.value * bill.value < 0]
        is_mirrored = any(one.value == -bill.value and one.kinds for one in opposite)
        if is_mirrored or (2 * len(opposite) > len(above) and not bill.parts):
            yield doubt_at("size", f"its sign is not that of {opposite[-1]}", opposite[-1].printed)


def audit_totals(ledger: Ledger, is_credit: bool) -> list[TotalAudit]:
    """An audit of each amount that may be the total, the likeliest first."""
    return sorted(
        (TotalAudit(bill, is_credit) for bill in read_bills(ledger)), key=lambda one: one.rank, reverse=True
    )


def total_places(audits: Sequence[TotalAudit]) -> list[Place]:
    """The likeliest total, then each rival with what speaks against it."""
    if not audits:
        return []
    best, *rest = audits
    equal = [_rival(one.bill.line) for one in rest if one.rank[0] and one.total.tie >= best.total.tie]
    beaten = (_rival(best.bill.line),)
    rivals = (replace(one.total, tie=Tie.GUESS, doubts=one.total.doubts or beaten) for one in rest)
    return [replace(best.total, doubts=best.total.doubts or tuple(equal[:1])), *rivals]


def _currencies(entries: Iterable[Entry]) -> set[str]:
    """£ and GBP count as one."""
    signs = (sign for one in entries for sign in find_signs(f"{one.label} {one.printed.text}"))
    return {find_currency(sign) or sign for sign in signs}


def _rival(entry: Entry) -> FieldDoubt:
    return doubt_at("unexplained", f"{entry} could be the total just as well", entry.printed)


def _unclear(entry: Entry) -> FieldDoubt:
    reason = f"we could not tell what {entry} is for, and it may change the total"
    return doubt_at("unexplained", reason, entry.printed)
