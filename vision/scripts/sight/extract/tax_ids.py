"""Finds the tax numbers on a page, and tells the seller's from the buyer's."""

from __future__ import annotations

import re
from dataclasses import replace

from sight.extract.claims import Place, Tie
from sight.extract.document import Document, Printed
from sight.extract.labels import digits_of, vocabulary
from sight.extract.parties import BUYER, SELLER, Parties

_TAX_ID = re.compile(
    r"(?:[^\d:：]{0,25}[:：] ?|\W*(?i:n[or°]|id|number|client)\W+)?"
    r"((?:[A-Z]{2,3}[ -]?)?[A-Z]?\d[\dA-Z]*(?:[ ./-](?:\d[\dA-Z]*|B\.?\d\d|RT ?\d{4}))*)(?![\w%])"
)
_VAT_NUMBER = re.compile(
    r"\b(?:(?:DE|GB|CHE)[ -]?(?:\d[ .]?){8}|ATU ?\d{7}|FR ?(?:\d ?){10}"
    r"|BE ?[01](?:[ .]?\d){8}|NL ?[\d .]{9,12}B\d)\d(?! ?\d)"
)
_LEAST_DIGITS = 7


class TaxIds:
    """A number is the buyer's if its label or its block says so. Only the seller must give one."""

    def __init__(self, document: Document, parties: Parties) -> None:
        self._parties = parties
        self._labelled: dict[str | None, list[Place]] = {SELLER: [], BUYER: [], None: []}  # by their owner
        for before, label, value in document.values_after(vocabulary("merchant_tax_id"), _tax_id_in):
            words = f"{re.split('[-:¦]', before.text)[-1]} {label} {label.after.partition(value.text)[0]}"
            is_yours = vocabulary("buyer_tax_id").spans(words)
            owner, tie = (BUYER, Tie.NAMED) if is_yours else parties.owner(value)
            self._labelled.get(owner, []).append(Place(value, tie, label.text))
        # A VAT number also shows by its shape alone.
        shaped = (
            cell.printed.part(*one.span())
            for cell in document.cells
            for one in _VAT_NUMBER.finditer(cell.text)
        )
        yours = {digits_of(one.printed.text) for one in self._labelled[BUYER]}
        self._shaped = {one: parties.owner(one)[0] for one in shaped if digits_of(one.text) not in yours}

    def places(self, role: str) -> list[Place]:
        labelled = self._labelled[role] + self._unowned() * (role == SELLER)
        if not labelled:
            return self._shaped_sellers() if role == SELLER else self._second_numbers()[:1]
        places = [one for one in labelled if one.printed.text[:2].isalpha()] or labelled  # VAT numbers first
        is_known = self._parties.places[BUYER] or self._labelled[BUYER] or self._labelled[SELLER]
        return places if is_known or len(places) > 1 else [replace(one, tie=Tie.FITS) for one in places]

    def _unowned(self) -> list[Place]:
        """The seller's; but in the head, with two numbers or no clear buyer, they may be either's."""
        buyers, head = self._parties.places[BUYER], self._parties.head
        is_open = len({digits_of(one.text) for one in self._shaped}) > 1 or (
            buyers and buyers[0].tie < Tie.FITS
        )
        return [
            replace(one, tie=Tie.GUESS) if is_open and one.printed.row in head else one
            for one in self._labelled[None]
        ]

    def _shaped_sellers(self) -> list[Place]:
        head = self._parties.head
        return [
            Place(one, Tie.FITS if owner == SELLER or not (owner or one.row in head) else Tie.GUESS)
            for one, owner in self._shaped.items()
            if owner != BUYER
        ]

    def _second_numbers(self) -> list[Place]:
        """A number of the same kind as the seller's, but another, is likely the buyer's."""
        unowned = self._labelled[None]
        alike = [replace(one, tie=Tie.GUESS) for one in unowned if one.label == unowned[0].label]
        shaped = [
            Place(one, Tie.FITS if owner == BUYER else Tie.GUESS) for one, owner in self._shaped.items()
        ]
        taken = {digits_of(one.printed.text) for one in (*self.places(SELLER)[:1], *alike[:1])}
        return [one for one in (*shaped, *alike) if digits_of(one.printed.text) not in taken]


def _tax_id_in(text: Printed) -> Printed | None:
    found = _TAX_ID.match(text.text)
    if not found or sum(map(str.isdigit, found[1])) < _LEAST_DIGITS:
        return None
    is_an_amount = re.match(r"\d+\.\d\d(?: |$)", found[1])  # as under the heading "VAT"
    return None if is_an_amount else text.part(*found.span(1))
