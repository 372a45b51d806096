"""Weighs the claims on a field against the page. A value is verified only if every check finds its proof."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from sight.extract.claims import ATTACHMENT, Claim, Place, Tie, Witness, doubt_at
from sight.extract.document import Printed
from sight.extract.labels import words_of
from sight.extract.parties import BUYER, SELLER, bare_name
from sight.extract.roles import Roles
from sight.extract.schema import FIGURES, Field
from sight.ocr.matching import edit_distance
from sight.ocr.page import InkKind
from sight.values.amounts import GROUPS_ONLY
from sight.values.currencies import currencies_of_sign, decimals_of, find_currency, find_signs
from sight.values.locales import Locale, Parsed
from sight.values.status import FieldDoubt, settled

_ILLEGIBLE = FieldDoubt("illegible", "illegible: it is printed, but could not be read")
_MAX_CANDIDATES = 6
_UNSURE = 0.6  # below this confidence, a small model's reading is offered before the engine's
LIKELY_CURRENCIES = ("USD", "CAD", "AUD", "NZD", "SGD", "MXN", "JPY", "CNY", "SEK", "NOK", "DKK", "INR")
_SIZE_INK = (InkKind.DOT, InkKind.DASH, InkKind.RAISED)
_INK = {
    InkKind.TEXT: "print beside it could not be read",
    InkKind.PEN: "something is written on it by hand",
    InkKind.STRIKE: "it seems to be crossed out",
    InkKind.RAISED: "it ends in small raised digits, which may be cents",
    InkKind.DOT: "it may have a decimal mark that was not read",
    InkKind.DASH: "it may have a minus sign that was not read",
}


@dataclass(frozen=True)
class Case:
    """One value that a field may have, with its place on the page and the claims that give it."""

    field: Field
    parsed: Parsed
    text: str
    place: Place | None = None
    claims: tuple[Claim, ...] = ()
    summed: bool = False  # one of the schema's rules proves it

    @property
    def value(self) -> str:
        return str(self.parsed.value)

    @property
    def printed(self) -> Printed | None:
        return self.place.printed if self.place else None

    @property
    def tie(self) -> Tie:
        return self.place.tie if self.place else Tie.GUESS

    @property
    def is_exact(self) -> bool:
        return bool(self.printed and self.printed.is_exact) or self.is_given_by(Witness.DATA)

    @property
    def is_proved(self) -> bool:
        """A model's transcript may be made up to add up, so its sums prove nothing."""
        is_transcribed = self.printed and self.printed.page.view and len(self.witnesses) < 2
        return (self.summed or bool(self.place and self.place.proved)) and not is_transcribed

    @property
    def witnesses(self) -> set[str]:
        """The views in which it was read, and "ocr" or "pdf" if the page's reader read it."""
        found = {claim.view for claim in self.claims if claim.counts}
        if (printed := self.printed) and printed.box not in printed.page.borrowed:
            view = printed.page.view or ("pdf" if printed.is_exact else "ocr")
            found |= {view} - {claim.view for claim in self.claims}
        return found

    def is_given_by(self, *witnesses: Witness) -> bool:
        return any(claim.witness in witnesses for claim in self.claims)


@dataclass(frozen=True)
class Hearing:
    """All that bears on one field. The first of `cases` is the likeliest."""

    field: Field
    cases: Sequence[Case]
    claims: Sequence[Claim]
    places: Sequence[Place]
    roles: Roles


def hear(
    field: Field, claims: Sequence[Claim], places: Sequence[Place], roles: Roles, anywhere: bool
) -> Hearing:
    """Groups the places and the claims by their value. With `anywhere`, a claim is sought all over."""
    locale, cases = roles.document.locale, dict[str, Case]()
    for place in places:
        if (parsed := field.parse(place.printed.text, locale)).value is not None:
            cases.setdefault(field.key(parsed.value), Case(field, parsed, place.printed.text, place))
    for claim in claims:
        parsed = field.parse(claim.text or "", Locale(".") if claim.witness is Witness.DATA else locale)
        if claim.text is None or parsed.value is None:
            continue
        key = next(
            (key for key in cases if _agrees(cases[key], parsed.value, claim)), field.key(parsed.value)
        )
        if key not in cases:
            found = roles.locate(field, claim.text) if anywhere else None
            own = field.parse(found.printed.text, locale) if found else parsed
            cases[key] = Case(field, own if own.doubt else parsed, claim.text, found)
        case = cases[key]
        if not (case.claims or case.is_exact or case.parsed.doubt):
            case = replace(case, parsed=parsed, text=claim.text)  # a model keeps spaces and accents better
        cases[key] = replace(case, claims=(*case.claims, claim))
    # Where the page allows several values, such as a name with and without its legal form, a witness chooses.
    is_chosen = any(
        case.place in places and case.tie is Tie.ALLOWS and case.is_given_by(Witness.FORM, Witness.DATA)
        for case in cases.values()
    )
    offered = (case for case in cases.values() if case.claims or not (is_chosen or case.tie is Tie.ALLOWS))
    first = next((case.printed for case in cases.values() if case.printed), None)
    is_legible = not first or first.confidence >= _UNSURE or field.type == "text"
    ranked = sorted(offered, key=lambda case: _likelihood(case, is_legible), reverse=True)
    return Hearing(field, ranked, claims, places, roles)


def _agrees(case: Case, value: str, claim: Claim) -> bool:
    """A model that rewrites 05/03/18 as 2018-05-03 has read the same characters, and settled nothing."""
    if case.field.type != "text":
        return case.field.key(value) in map(case.field.key, (case.value, *case.parsed.others))
    if claim.witness is Witness.DATA:
        return bare_name(value) == bare_name(case.value)
    # Engines lose accents, and read "ü" as "ii" if their language has none.
    spellings = (value, value.replace("ü", "ii"))
    printed = {words_of(case.value).replace(" ", "")}
    if case.place and case.field.usual in (SELLER, BUYER):
        printed.add(bare_name(case.value))  # a model may leave out the legal form
    return any(words_of(one).replace(" ", "") in printed for one in spellings)


def _likelihood(case: Case, is_legible: bool) -> float:
    """Used only to choose the value that is offered, never to decide whether it is verified."""
    views = len({claim.view for claim in case.claims})
    said = 3 + views / 4 if case.is_given_by(Witness.FORM, Witness.DATA) else views / 2
    if not case.place:
        return said
    is_sure = case.tie is Tie.NAMED and not case.place.is_open and (case.is_exact or case.is_proved)
    is_elsewhere = case.tie is Tie.GUESS and bool(views)
    return 4 * is_sure + said + case.tie / 2 - 2 * is_elsewhere + (1 if is_legible else -1.25)


# The four proofs. Each check yields a doubt for what is missing.


def _characters(case: Case, hearing: Hearing) -> Iterator[FieldDoubt]:
    """Two witnesses agree, or the source is exact, or a sum proves it; and no witness reads it otherwise."""
    dissent = [other for other in hearing.cases[1:] if _dissents(other, case, hearing)]
    # A small model repeats its own misreadings, so its second look at its own transcript is no witness.
    is_echo = case.printed and case.printed.page.view and not case.is_given_by(Witness.FORM)
    if dissent and case.place and (other := dissent[0].printed):
        yield doubt_at("disagreement", f'"{other}" was also taken for the {hearing.field.words}', other)
    elif dissent:
        readings = " or ".join(f'"{one.text[:60]}"' for one in (case, *dissent[:3]))
        yield FieldDoubt("disagreement", f"it was read in different ways: {readings}")
    elif any(claim.illegible for claim in hearing.claims) and not (case.is_exact or case.is_proved):
        yield _ILLEGIBLE
    elif not case.place and _must_be_printed(case):
        yield FieldDoubt("not_printed", f'"{case.text[:60]}" was reported, but was not found on the page')
    elif not (case.is_exact or case.is_proved or (len(case.witnesses) > 1 and not is_echo)):
        unproved = ", and no sum confirms it" * (case.field.type == "amount")
        yield FieldDoubt("one_witness", f"it was read only once{unproved}")


def _must_be_printed(case: Case) -> bool:
    if case.is_given_by(Witness.DATA):
        return case.field.name in ("total", "amount")
    return case.field.type != "choice" and not (case.field.type == "number" and case.summed)


def _dissents(other: Case, case: Case, hearing: Hearing) -> bool:
    """Whether another reading stands. A later look takes back an earlier, and a sum outweighs a digit."""
    if other.tie >= Tie.FITS and not case.place:
        return True
    is_misread = case.is_proved and not other.place and len(other.value) == len(case.value)
    is_misread = is_misread and edit_distance(other.value, case.value, 1) < 2
    for claim in other.claims:
        same_page = [one for one in case.claims if one.page == claim.page]
        is_taken_back = any(hearing.claims.index(one) > hearing.claims.index(claim) for one in same_page)
        is_on_the_way = case.claims and not same_page and other.place and other.tie < case.tie == Tie.NAMED
        is_weak = claim.witness is Witness.GLANCE and (case.is_proved or case.is_exact)
        is_refuted = case.place and case.is_given_by(Witness.DATA)
        if claim.witness is Witness.DATA or not (
            is_misread or is_taken_back or is_on_the_way or is_weak or is_refuted
        ):
            return True
    return False


def _size(case: Case, hearing: Hearing) -> Iterator[FieldDoubt]:
    """The text has one meaning, and an amount's decimal mark and sign were seen, or seen to be absent."""
    field, printed, locale = case.field, case.printed, hearing.roles.document.locale
    if field.pattern and not (field.pattern.fullmatch(case.value) or field.pattern.fullmatch(case.text)):
        yield FieldDoubt("format", f"it does not match the pattern {field.pattern.pattern}")
    if case.is_given_by(Witness.DATA):
        return
    said = (field.parse(one.text or "", locale) for one in case.claims if one.witness is Witness.FORM)
    doubt = next((one.doubt for one in (case.parsed, *said) if one.doubt), None)
    if doubt and not _has_a_tax_class(case, hearing.roles):
        yield FieldDoubt("format", doubt)
    if field.type != "amount" or not printed or not case.value.strip("0.-"):
        return
    alike = hearing.roles.ledger.having(Decimal(case.value))
    if printed.is_guessed and not case.claims and all(one.printed.is_guessed for one in alike):
        yield FieldDoubt("size", "no decimal mark was seen in it")
    elif "." not in case.value and not (case.is_exact or _is_whole(case, printed.text, hearing.roles)):
        yield FieldDoubt("size", "it has no decimal mark, so one may have been missed")
    elif re.search(r"\d \d{3}\.", printed.text) and not (case.is_proved or case.claims):
        yield FieldDoubt("size", f'"{printed}" may be a count and an amount')
    if field.usual and _may_lack_thousands(printed):
        yield FieldDoubt("size", "the figure before it may be its thousands")
    is_signed = case.is_exact or field.unsigned or case.value.startswith("-")
    is_told = case.place and any(doubt.kind == "refund" for doubt in case.place.doubts)
    if not (is_signed or is_told) and _may_lack_minus(printed, hearing.roles):
        yield FieldDoubt("size", "this seems to be a refund, so it may have a minus sign that was not read")
    if re.match(r"[-–] ", printed.text) and printed.before.strip() and not case.is_proved:
        yield FieldDoubt("size", "the dash before it may or may not be a minus sign")
    if re.match(r"(?i) ?(haben|cr[eé]dit|guthaben|tegoed)\W*$", printed.after):
        yield FieldDoubt("size", f'"{printed.after.strip()}" after it may make it negative')


def _has_a_tax_class(case: Case, roles: Roles) -> bool:
    """The B of "1,68 B" is no billion if the amount counts as it stands in the sum of a bill."""
    texts = (case.text, *(one.text or "" for one in case.claims))
    parts = (
        roles.bill.parts if roles.bill and not re.search(r"\d ?[A-Z]$", roles.bill.line.printed.text) else {}
    )
    is_counted = any(case.printed and one.printed.overlaps(case.printed) for one in parts)
    return is_counted and all(re.fullmatch(r"[-£$€]*\d+[.,]\d\d-?(?: ?[A-Z])?", one) for one in texts)


def _may_lack_minus(printed: Printed, roles: Roles) -> bool:
    """On a refund, only a sum that needs it as it stands shows that an amount is positive."""
    if not roles.audit:
        return False
    bill = roles.audit.bill
    if bill.value < 0:
        return not any(amount > 0 and one.printed.overlaps(printed) for one, amount in bill.parts.items())
    return bool(roles.audit.refund)


def _may_lack_thousands(printed: Printed) -> bool:
    """ "12 500,00" falls into two cells if its space is wide. Its sum may then hold without the 12."""
    cell, left = printed.cell, printed.cell.beside(-1)
    is_near = left and cell.place.left - left.place.right < 1.5 * cell.height
    return bool(
        is_near
        and left
        and re.search(r"(?:^| )[1-9]\d{0,2}$", left.text)
        and re.match(r"\d{3}[.,]", cell.text)
    )


def _is_whole(case: Case, text: str, roles: Roles) -> bool:
    """Whether an amount with no cents is seen to have none."""
    if roles.document.locale.decimal == GROUPS_ONLY or decimals_of(find_currency(text)) == 0:
        return True
    # Where prices always have cents, both witnesses may take raised ones for more digits.
    expects_cents = roles.ledger.has_cents or {"$", "€", "£", "usd", "eur"} & set(
        find_signs(roles.document.text)
    )
    return bool(re.search(r"[.,:/][-–]|\d[.,']\d{3}\b", text)) or (
        len(case.witnesses) > 1 and not expects_cents
    )


def _role(case: Case, hearing: Hearing) -> Iterator[FieldDoubt]:
    """Its place on the page ties it to the field, and ties no other value to it as firmly."""
    place, name = case.place, case.field.words
    rival = next((one.place for one in hearing.cases[1:] if one.tie is Tie.NAMED), None)
    if not place or (case.is_given_by(Witness.DATA) and (place.tie is Tie.NAMED or not rival)):
        return
    others = (one for one in hearing.roles.schema.fields.values() if one != case.field)
    is_unlabelled = not case.field.usual and place not in hearing.places  # so only a rule can show its role
    by_rule = case.summed and is_unlabelled and not any(one.is_label(place.label) for one in others)
    by_rule = by_rule and case.field.is_label(place.label) is not False
    is_named = case.is_given_by(Witness.FORM) and (place.tie > Tie.GUESS or by_rule)
    if rival:
        line = f"{rival.label} {rival.printed}".strip()
        yield doubt_at("role", f'"{line}" could be the {name} just as well', rival.printed)
    elif not (place.tie is Tie.NAMED or is_named or place.is_open):
        beside = f'it stands beside "{place.label[-60:]}", but ' * bool(place.label)
        yield doubt_at(
            "role", f"{beside}the page does not show for certain that it is the {name}", place.printed
        )


def _wholeness(case: Case, hearing: Hearing) -> Iterator[FieldDoubt]:
    """No unread ink, pen or unexplained amount could change it, and it is all that is printed there."""
    if not case.place:
        return
    printed, is_figure = case.place.printed, case.field.type in FIGURES
    is_attached = any(claim.view == ATTACHMENT for claim in case.claims)
    yield from (one for one in case.place.doubts if not (is_attached and one.kind in ("role", "unexplained")))
    payment = hearing.roles.bill and hearing.roles.bill.payment
    explained = {
        InkKind.TEXT: case.is_proved or case.is_exact,
        InkKind.PEN: case.is_proved and payment and payment.change,  # the change shows what was charged
        InkKind.DOT: not is_figure or "." in case.value,
        InkKind.DASH: not is_figure or case.field.unsigned or case.value.startswith("-"),
        InkKind.RAISED: not is_figure or ("." in case.value and bool(case.claims)),
    }
    for kind, box, _ in [ink for ink in printed.ink if not explained.get(ink.kind)][:1]:
        yield FieldDoubt("size" if kind in _SIZE_INK else "unexplained", _INK[kind], box, printed.page.number)
    around = f"{printed.before[-2:]}\0{printed.after[:2] * (not printed.rest)}"
    if case.field.type == "text" and printed.text.isascii() and re.search(r"(?a)\w[-/]?\0|\0[-/]?\w", around):
        yield doubt_at("unexplained", f'it is only a part of "{printed.cell.printed}"', printed.cell.printed)
    edges, width = printed.box, printed.page.text.size[0]
    if edges and width and not (0 < edges.left < edges.right < width - 1 or case.is_exact or case.is_proved):
        yield doubt_at("unread", "it touches the edge of the picture, and may be cut off", printed)


CHECKS = (_characters, _size, _role, _wholeness)


def doubts_on(hearing: Hearing) -> list[FieldDoubt]:
    """What stands between the likeliest value and `verified`, or between no value and `absent`."""
    field, doubts = hearing.field, [doubt for place in hearing.places for doubt in place.doubts]
    if hearing.cases and not any(doubt.kind == "shared_sign" for doubt in doubts):
        return [doubt for check in CHECKS for doubt in check(hearing.cases[0], hearing)]
    forms = [claim for claim in hearing.claims if claim.witness is Witness.FORM]
    if unread := [doubt for doubt in doubts if doubt.kind in ("shared_sign", "illegible")]:
        return unread
    if any(claim.illegible for claim in forms):
        return [_ILLEGIBLE]
    if (text := _unparsed(hearing)) and field.type == "currency" and find_signs(text):
        return [FieldDoubt("shared_sign", f'"{text[:20]}" is the sign of several currencies')]
    if text:
        return [FieldDoubt("format", f'"{text[:80]}" is not a valid {field.type}')]
    if (field.optional and (field.label_needed or field.type == "currency")) or any(
        one.counts for one in forms
    ):
        return []
    return [FieldDoubt("not_found", f"no {field.words} was found, but it may have been missed")]


def described(hearing: Hearing, doubts: Sequence[FieldDoubt]) -> dict[str, Any]:
    """The field as it stands in a record."""
    kinds, cases = {doubt.kind for doubt in doubts}, hearing.cases[:_MAX_CANDIDATES]
    # A value that the page lacks stands where the page has its rival.
    near = next((one.printed.box for one in cases if one.printed and one.tie), None)
    candidates = [_candidate(one, value, near) for one in cases for value in (one.value, *one.parsed.others)]
    best = cases[0] if cases and "shared_sign" not in kinds else None
    if best and not (best.place or near or best.field.type in (*FIGURES, "choice")):
        best = best if best.is_given_by(Witness.FORM, Witness.DATA) else None  # small models invent these
    if best and "refund" in kinds and not best.field.unsigned and re.match(r"[\d.]*[1-9]", best.value):
        candidates.insert(0, _candidate(best, f"-{best.value}", near))
    cause = next((doubt for doubt in doubts if doubt.box), FieldDoubt("other", ""))
    lone: dict[str, Any] = {
        "value": None,
        "text": _unparsed(hearing),
        "views": [],
        "box": cause.box,
        "page": cause.page,
    }
    first = candidates[0] if best else lone
    if "shared_sign" in kinds:
        codes = [code for sign in find_signs(first["text"]) for code in currencies_of_sign(sign)]
        likely = (
            code for code in (*(one.value for one in cases), *LIKELY_CURRENCIES, *codes) if code in codes
        )
        candidates = [{**lone, "value": code} for code in dict.fromkeys(likely)][:_MAX_CANDIDATES]
    figures = (one.confidence for one in (best.claims if best else ()) if one.confidence is not None)
    field = {
        **{"value": first["value"], "text": first["text"], "status": None, "type": hearing.field.type},
        "label": (best.place.label or None) if best and best.place else None,
        **{"view": next(iter(first["views"]), None), "page": first["page"], "box": first["box"]},
        **{"confidence": next(figures, None), "reason": None, "candidates": candidates},
    }
    for one in (field, *candidates):
        one["box"] = one["box"] and list(one["box"])
    return settled(field, doubts)


def _candidate(case: Case, value: str, near: object) -> dict[str, Any]:
    """A value with its text, who read it and where. A model's box counts only if two views agree on it."""
    boxes = [claim.box for claim in case.claims if claim.box]
    agreed = (box for at, box in enumerate(boxes) if any(box.overlap(other) > 0.3 for other in boxes[:at]))
    views = list(dict.fromkeys([*(claim.view for claim in case.claims), *sorted(case.witnesses)]))
    box = (case.printed and case.printed.box) or near or next(agreed, None)
    page = case.printed.page.number if case.printed else case.claims[0].page
    return {"value": value, "text": case.text, "views": views, "box": box, "page": page}


def _unparsed(hearing: Hearing) -> str | None:
    """A text that was read for the field, though it has no value."""
    printed = (place.printed.text for place in hearing.places if place.tie is not Tie.ALLOWS)
    said = (claim.text for claim in hearing.claims if claim.witness is Witness.FORM)
    return next(filter(None, (*printed, *said)), None)
