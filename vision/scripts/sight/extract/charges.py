"""The places of the amounts around a total: subtotal, tax, other charges, payment and balance."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from sight.extract.bills import Bill
from sight.extract.claims import Place, Tie, doubt_at, illegible
from sight.extract.entries import Entry
from sight.extract.labels import SUMS, TAXES, Kind, vocabulary
from sight.extract.totals import NEAR, TotalAudit


def amount_places(audit: TotalAudit, kind: Kind) -> list[Place]:
    """Where the amount of this kind is printed, with the doubts that it shares with the total."""
    bill, ledger, position = audit.bill, audit.bill.ledger, audit.bill.ledger.document.position
    finder = {Kind.SUBTOTAL: _subtotals, Kind.PAID: _tenders, Kind.DUE: _balances}.get(kind)
    found = finder(bill) if finder else _tax(bill, kind) if kind in TAXES else _charges(bill, kind)
    doubts = audit.missing_pages + audit.refund * (kind not in (Kind.PAID, Kind.CHANGE))
    taken, alike = {one.printed for one in found}, ledger.of_kind(*TAXES if kind in TAXES else [kind])
    if audit.total.is_open and any(one.printed not in taken for one in alike):
        doubts += audit.total.doubts[:1]  # it may belong to another bill
    blanks = (label for label, meaning in ledger.blanks if meaning.kinds == {kind})
    near = [illegible(one) for one in blanks if abs(position[one.row] - position[bill.line.row]) <= NEAR]
    found = found or _strays(bill, kind)[:1]
    firmest = max(bill.tie, Tie.FITS)  # its role follows from the total's
    return [replace(one, tie=min(one.tie, firmest), doubts=one.doubts + doubts) for one in found] or near[:1]


def _strays(bill: Bill, kind: Kind) -> list[Place]:
    """What is printed for a field must not be called absent, though no sum has a use for it."""
    if kind is Kind.DISCOUNT:  # a saving that is taken off the subtotal
        saved = [one for one in bill.closing[1:] if one.kinds <= {Kind.ASIDE, Kind.RATED}]
        return [_place(bill, one, Tie.FITS) for one in saved if bill.parts.get(one, 0) * bill.value < 0]
    lines = bill.ledger.of_kind(kind) if kind in (Kind.PAID, Kind.CHANGE, Kind.SHIPPING, Kind.TAX) else []
    return [_place(bill, one, Tie.GUESS) for one in lines if one.value and not one.meaning.strange_words]


def _place(bill: Bill, entry: Entry, tie: Tie, proved: bool = False) -> Place:
    """It is proved if it takes part in the sums that prove the total."""
    reason = ""
    if bill.parts.get(entry) == -entry.value != 0 and not entry.kinds & {Kind.DISCOUNT, Kind.PAID}:
        reason = "the sum needs it with the other sign"
    is_tender = entry in bill.paying and Kind.PAID in entry.kinds and not bill.ledger.is_invoice
    if is_tender and entry.value < 0 < bill.value:
        reason = "it is printed with a minus sign, though it was paid"
    is_idle = not entry.value and bill.start <= entry.index <= bill.line.index
    proved = proved or is_idle or entry in (*bill.parts, *bill.paying, *bill.lines)
    doubts = (doubt_at("size", reason, entry.printed),) * bool(reason)
    return Place(entry.printed, tie, entry.label, doubts, bill.is_proved and proved)


def _unsure(entries: Sequence[Entry], reason: str) -> list[Place]:
    return [
        Place(one.printed, Tie.GUESS, one.label, (doubt_at("role", reason, one.printed),)) for one in entries
    ]


def _subtotals(bill: Bill) -> list[Place]:
    """The sum before a discount and the sum after it are both before tax. A section's sum is neither."""
    ledger, total, end = bill.ledger, bill.value, bill.line.index
    net = total - sum(one.value for one in bill.taxes)
    found = [one for one in ledger.of_kind(Kind.SUBTOTAL) if one is not bill.line or len(one.kinds) < 2]
    found = [
        one for one in found if one.value == net or one.index <= end or (one.beside and one.value != total)
    ]
    if whole := [one for one in found if one.value in (net, total) or _is_before_charges(bill, one)]:
        is_gross = bool(bill.taxes) and bill.parts.keys().isdisjoint(bill.taxes)  # prices include the tax
        whole.sort(key=lambda one: ((is_gross or one.value == total) and one.value != net, bool(one.beside)))
        ties = itertools.chain([Tie.NAMED], itertools.repeat(Tie.ALLOWS))
        return [_place(bill, one, tie, one.value == net) for one, tie in zip(whole, ties)]
    # With no label of its own, it is the sum of the items to which the charges are added.
    sums = [one for one in bill.parts if one.kinds <= {Kind.TOTAL, Kind.AMOUNT}]
    sums = [
        one for one in sums if (one.kinds or len(ledger.parts(one)) > 1) and _is_before_charges(bill, one)
    ]
    added = [one.index for one in bill.parts if one.kinds & TAXES]
    if sums and sums[-1].index <= min(added, default=sums[-1].index):
        return [
            _place(bill, sums[-1], Tie.FITS if not sums[-1].kinds else Tie.NAMED if added else Tie.ALLOWS)
        ]
    for figure in (
        one for line in (*bill.taxes, *bill.lines) if net in line.beside for one in line.row.figures
    ):
        if ledger.value_of(figure) == net != total:  # in a table
            return [Place(figure, Tie.NAMED, proved=bill.is_proved)]
    is_alone = len({one.value for one in found}) == 1 and found[0].index < end
    return [_place(bill, one, Tie.FITS if is_alone else Tie.GUESS) for one in found[:1]]


def _is_before_charges(bill: Bill, subtotal: Entry) -> bool:
    """Whether it and the charges below it, with no more items, make the total."""
    below = {one: amount for one, amount in bill.parts.items() if one.index > subtotal.index}
    charges = [amount for one, amount in below.items() if not one.kinds & SUMS]
    has_items = any(one.beside and not one.kinds for one in below)
    return bool(charges) and not has_items and subtotal.value + sum(charges) == bill.value


def _tax(bill: Bill, kind: Kind) -> list[Place]:
    at, plain = int(kind is Kind.OTHER_TAX), [one for one in bill.taxes if _is_plainly_tax(bill, one)]
    taxes = sorted(bill.taxes, key=lambda one: (one not in plain, Kind.OTHER_TAX in one.kinds))
    if len(taxes) > 2:
        return _unsure(taxes * (not at), "there are several amounts of tax, and no sum of them")
    if taxes:
        net = bill.value - sum(one.value for one in taxes)
        in_sums = (
            len(one.beside) > 1 or bill.ledger.gross_of(one) or bill.ledger.parts(one) for one in taxes
        )
        proved = net in bill.ledger.values or all(in_sums) or bill.ledger.is_tax_on(bill.value - net, net)
        return [
            _place(bill, one, Tie.NAMED if one in plain else Tie.FITS, proved) for one in taxes[at : at + 1]
        ]
    lines = [one for one in bill.tax_lines if 2 * abs(one.value) <= abs(bill.value)]
    lines = [one for one in lines if one in bill.closing] or lines
    lines = list({one.value: one for one in [one for one in lines if one.value] or lines}.values())
    if len(lines) in (1, 2):
        is_sure = not lines[0].value or (
            lines[0].printed.is_exact and not (lines[0].beside or lines[0].meaning.strange_words)
        )
        tie = Tie.NAMED if is_sure and len(lines) == 1 else Tie.FITS
        return [_place(bill, one, tie) for one in lines[at : at + 1]]
    unknown = (*bill.strangers, *(one for one in bill.closing if one.kinds == {Kind.RATED}))
    added = [one for one in unknown if bill.parts.get(one, 0) * bill.value > 0]
    return [_place(bill, one, Tie.GUESS) for one in (lines or added[-1:]) * (not at)]


def _is_plainly_tax(bill: Bill, line: Entry) -> bool:
    """Its label says no more, or a printed rate gives it. Neither holds for "Airport taxes"."""
    ledger = bill.ledger
    nets = {*ledger.values, *(base - line.value for base in bill.bases)}
    is_rated = ledger.gross_of(line) or any(ledger.is_tax_on(line.value, net) for net in nets)
    return bool(
        line.kinds & TAXES and (is_rated or not line.meaning.strange_words)
    ) or ledger.is_sum_of_taxes(line)


def _charges(bill: Bill, kind: Kind) -> list[Place]:
    if kind is Kind.CHANGE and bill.payment and (change := bill.payment.change):
        return [_place(bill, change, Tie.NAMED if change.kinds else Tie.FITS)]
    below = (one for one in bill.below[:4] if "%" not in one.row.text and one.meaning.strange_words < 2)
    lines = [one for one in (*bill.closing * (kind is not Kind.CHANGE), *below) if kind in one.kinds]
    lines = [one for one in lines if one in bill.parts] or [one for one in lines if one.value] or lines
    first_sum = next((one.index for one in bill.closing if one.kinds & SUMS or bill.ledger.parts(one)), None)
    places = []
    for one in lines:
        is_clear = not one.meaning.strange_words if first_sum is None else one.index > first_sum
        is_counted = one in (*bill.parts, *bill.paying) or not one.value
        tie = Tie.NAMED if (is_clear and is_counted) or len(lines) > 1 else Tie.FITS
        if bill.is_proved and not is_counted and one.index < bill.start:
            tie = Tie.GUESS  # it stands above all that the total adds up
        places.append(_place(bill, one, tie if is_clear or kind is Kind.DISCOUNT else Tie.ALLOWS))
    return [one for one in places if one.tie is not Tie.ALLOWS] or places


def _tenders(bill: Bill) -> list[Place]:
    tenders = bill.payment.tenders if bill.payment else []
    if len(tenders) > 1:
        return _unsure(tenders, f"it was paid in parts: {' and '.join(str(one.printed) for one in tenders)}")
    if tenders:
        # An invoice also prints how it is to be paid: "Bank transfer 120.00".
        is_made = vocabulary("was_paid").spans(tenders[0].label) or any(
            not one.value for one in bill.balances
        )
        is_clear = tenders[0].kinds and (is_made or not bill.ledger.is_invoice)
        return [_place(bill, tenders[0], Tie.NAMED if is_clear else Tie.FITS)]
    paid = bill.ledger.of_kind(Kind.PAID)
    # What is left is owed, or else was paid over.
    rests = {abs(bill.value) + sign * one.value for one in bill.ledger.of_kind(Kind.DUE) for sign in (1, -1)}
    if deposits := [one for one in paid if abs(one.value) in rests]:
        return [_place(bill, deposits[0], Tie.NAMED, proved=True)]
    paid = [one for one in paid if one.index >= bill.line.index]
    paid = [one for one in paid if not (one.printed.is_exact and one.meaning.strange_words)]
    return [_place(bill, one, Tie.FITS if len({t.value for t in paid}) == 1 else Tie.GUESS) for one in paid]


def _balances(bill: Bill) -> list[Place]:
    named = [one for one in bill.balances if Kind.DUE in one.kinds]
    places = []
    for one in named or bill.balances[-1:]:
        place = _place(bill, one, Tie.NAMED if named else Tie.FITS, proved=True)
        if any(
            abs(paid.value) == bill.value + one.value > bill.value for paid in bill.ledger.of_kind(Kind.PAID)
        ):
            reason = "more than the total was paid, so this may be money paid back"
            place = replace(place, doubts=(doubt_at("refund", reason, one.printed),))
        places.append(place)
    if places:
        return places
    tie = Tie.NAMED if any(Kind.TOTAL in one.kinds for one in bill.lines) else Tie.ALLOWS
    lines = bill.ledger.of_kind(Kind.DUE)
    return [_place(bill, one, tie if one.value in (0, bill.value) else Tie.GUESS) for one in lines]
