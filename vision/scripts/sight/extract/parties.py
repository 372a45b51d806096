"""Who sold and who bought: the names on a page, and the blocks that they stand in."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sight.extract.claims import Place, Tie
from sight.extract.document import Cell, Document, Printed, Row
from sight.extract.labels import is_wordy, read_label, vocabulary, words_of
from sight.values.currencies import find_signs

SELLER, BUYER = "merchant", "buyer"
_HEADINGS = {BUYER: BUYER, SELLER: SELLER, "third_party": "other", "to": BUYER, "from": SELLER}
_EDGE_ROWS = 6  # a letterhead starts, and a footer lies, within this many rows of the page's ends
_BLOCK_LINES = 7
_LARGER = 1.2  # a letterhead's type against an address's
_POSTCODE = re.compile(
    r"(?<![\d.,/])\d{4,5} ?(?:[A-Z]{2} )?[^\W\d]{3}|\b[A-Z]{2,3},? \d{4,5}\b"  # Europe; America and Australia
    r"|\b[A-Z]{1,2}\d\w? \d[A-Z][A-Z\d]\b"  # Britain and Canada
)
_AFTER_A_TOWN = re.compile(r",? (?:[A-Z]{2,3},? \d{4,5}\b|\d{5}$)")
_STREET = re.compile(r"(?i)(?:stra(?:ss|ß)e|str\.|weg|platz|gasse|allee|straat|laan|plein|gracht|kade) ?\d")
_HOUSE_NUMBER = re.compile(r"\d{1,4}\w?,? [^\W\d]|[^\d:]+ \d{1,4}\w?$")
_CONTACT = re.compile(r"(?i)\b(?:t[eé]l|phone|fon|fax|www|http|iban|siret|kvk)|\+\d\d")
_OWN_DOMAIN = re.compile(r"(?i)(?:www\.|https?://(?!www)|\b(?:info|support|[ck]onta[ck]t|sales)@)([\w-]{4,})")
_SEPARATOR = re.compile(
    r" [-–¦/«*+] | :(?= .*\d{4})|[,·•●]|\s?#|\s?\((?=[^()]*\d{3})|\s(?=\S*\d{4}|au capital)|$"
)


@dataclass(frozen=True)
class Party:
    """A name, the lines below it in its block, and whose the block's heading says that it is."""

    name: Printed
    lines: Sequence[Cell]
    role: str | None = None
    label: str = ""

    @property
    def key(self) -> str:
        return bare_name(self.name.text)

    @property
    def is_firm(self) -> bool:
        return _is_a_firm(self.name.text)

    @property
    def has_address(self) -> bool:
        return any(_is_address(cell.text) for cell in self.lines[:4]) or self.is_sender_line

    @property
    def is_whole(self) -> bool:
        """Whether its address follows at once. Else the line may be a heading, or half of the name."""
        line = self.lines[0].text if self.lines else ""
        is_street = self.has_address and (_HOUSE_NUMBER.match(line) or vocabulary("street").spans(line))
        return self.is_sender_line or _is_address(line) or bool(is_street)

    @property
    def spellings(self) -> list[Printed]:
        """Its name. One word above more in the same type, as "Hotel" above "Adler", may go on there."""
        cell = self.name.cell
        rest = _name_in(cell.after.printed) if cell.after and cell.text == self.name.text else None
        if not rest or self.key in bare_name(rest.text) or self.name.rest:
            return [self.name]
        is_one = " " not in self.name.text and cell.height < _LARGER * rest.cell.height
        joined = replace(self.name, rest=rest)
        return [joined, self.name] if is_one else [self.name, joined]

    @property
    def has_contact(self) -> bool:
        return any(_CONTACT.search(cell.text) for cell in self.lines)

    @property
    def is_addressed(self) -> bool:
        """Whether its block has a form of address, as a letter's has."""
        cells = filter(None, (self.name.cell.before, self.name.cell, *self.lines[:1]))
        return any(start == 0 for cell in cells for start, _ in vocabulary("salutation").spans(cell.text))

    @property
    def is_sender_line(self) -> bool:
        """Name, street and town on one line, as above the address in a window envelope."""
        rest = self.name.row.text[self.name.end :]
        return bool(re.match(r"(?: \|)? ?[-–¦/,·•●«*+:]", rest) and _POSTCODE.search(rest))


def bare_name(name: str) -> str:
    """A name's letters without its legal form."""
    words = words_of(name)
    for start, end in reversed(vocabulary("legal_form").spans(words)):
        words = words[:start].rstrip() if start and end == len(words) else words
    for start, end in vocabulary("leading_form").spans(words)[:1]:
        words = words if start else words[end:]
    return words.replace(" ", "")


class Parties:
    """`head` is the rows above the amounts. `places` has the seller's and the buyer's names."""

    def __init__(self, document: Document, head: Sequence[Row], expects_buyer: bool) -> None:
        self._document, self.head, self._expects_buyer = document, head, expects_buyer
        labelled = [party for cell in document.cells if (party := _under_heading(cell))]
        # "To" on a payment slip names the seller, so it counts only in the head, with no plainer heading.
        plain = {party.role for party in labelled if not _is_vague(party.label)}
        self._labelled = [
            one
            for one in labelled
            if not _is_vague(one.label) or (one.name.row in head and one.role not in plain)
        ]
        self._others = self._unlabelled()
        sellers = self._with_heading(SELLER) or self._sellers()
        # The letterhead may be the buyer's, or an agent's.
        if any(vocabulary("self_billing").spans(row.text) for row in head) or any(
            vocabulary("on_behalf").spans(row.text) for row in document.rows
        ):
            sellers = [one if one.label else replace(one, tie=Tie.GUESS) for one in sellers]
        self.places = {SELLER: sellers, BUYER: self._with_heading(BUYER) or self._buyers(sellers)}

    def owner(self, printed: Printed) -> tuple[str | None, Tie]:
        """The role of the block that `printed` stands in, if known. It is no surer than the block's name."""
        roles = {party.name.cell: (party.role, Tie.NAMED) for party in self._labelled}
        for role, places in self.places.items():
            named = (one for one in places if one.tie >= Tie.FITS)
            roles.update((one.printed.cell, (role, Tie.NAMED if one.label else one.tie)) for one in named)
        owners = [cell for cell in roles if printed.cell in (cell, cell.below, *cell.block(_BLOCK_LINES))]
        for sender in (party.name.cell for party in self._others if party.is_sender_line):
            firms = (one for one in self._others if one.is_firm and one.name.cell in sender.block(2))
            if sender in owners and sender is not printed.cell and any(firms):
                roles[sender] = BUYER, Tie.NAMED  # the address in the envelope's window stands under it
        if owners:
            return roles[max(owners, key=lambda cell: cell.place.top)]
        # Of two blocks side by side, each may go on after an empty line.
        for one, other in itertools.permutations(self._labelled if printed.row in self.head else (), 2):
            is_below = 0 < printed.row.number - one.name.row.number <= _BLOCK_LINES
            if one.name.row is other.name.row and is_below and one.name.cell.is_in_line_with(printed.cell):
                return one.role, Tie.FITS
        return None, Tie.NAMED

    def _unlabelled(self) -> list[Party]:
        """The names that start a block with no heading, and any firm's name further down in one."""
        taken = {cell for party in self._labelled for cell in (party.name.cell, *party.lines[:2])}
        buyers = {party.key for party in self._labelled if party.role == BUYER}
        found: list[Party] = []
        for cell in (cell for row in self.head for cell in row.cells if cell not in taken):
            name, left = _name_in(cell.printed), cell.beside(-1)
            if name is None or not name.confidence or (left and left.text.endswith(":")):
                continue
            party = Party(_whole(name), _lines_after(cell))
            above = next((one for one in found if cell in one.lines[:4] and not one.is_sender_line), None)
            is_note = name.text.islower() and not name.row.number and not (name.is_exact or party.is_firm)
            is_tail = above and (above.name.rest.overlaps(name) if above.name.rest else not party.is_firm)
            if not is_tail and not (is_note and cell.below and not party.is_whole):
                found.append(party)
        return [party for party in found if party.key not in buyers]

    def _with_heading(self, role: str) -> list[Place]:
        found = []
        for party in (party for party in self._labelled if party.role == role):
            # A person may stand above their firm, with or without a legal form, and then either may be meant.
            firm = _name_in(party.lines[0].printed) if party.lines and not party.is_firm else None
            goes_on = party.has_address and not party.is_whole
            if firm and _is_a_firm(firm.text):
                names = [firm, party.name]
            elif firm and goes_on and not vocabulary("salutation").spans(firm.text):
                names = [party.name, firm]
            else:
                names = [party.name]
            is_clear = (
                party.has_address or party.is_firm or party.label in party.name.row.text or " " in party.label
            )
            tie = Tie.NAMED if is_clear and len(names) == 1 else Tie.FITS
            found += [Place(name, tie, party.label) for name in names]
        return found

    def _sellers(self) -> list[Place]:
        """The name that signs the page, or else the letterhead, if no other block could be the seller's."""
        signed = [party for party in self._others if self._signs_the_page(party)]
        if len({party.key for party in signed}) == 1:
            best = max(signed, key=lambda party: party.is_firm)
            return [Place(party.name, Tie.NAMED if party is best else Tie.ALLOWS) for party in signed]
        if not signed and (registered := self._registered_firm()):
            brands = [one for one in self._others[:1] if not one.has_address or one.has_contact]
            # In small print, a sentence may lead up to the name: "A branch of Acme Ltd".
            is_plain = not any(word.islower() for word in registered.text.split()[:-1])
            tie = Tie.NAMED if is_plain else Tie.FITS
            return [Place(registered, tie), *(Place(one.name, Tie.ALLOWS) for one in brands)]
        first = next((party for party in self._others if party.name.row.number < _EDGE_ROWS), None)
        if first is None:
            return [Place(name, Tie.GUESS) for name in self._footer_names()[:1]]
        below = (one for one in self._others if one.is_firm and one.name.cell in first.lines[:4])
        firm = first if first.is_firm else next(below, first)
        rivals = [one for one in self._others if one.has_address or (one.is_firm and self._expects_buyer)]
        rivals = [one for one in rivals if one.key not in (first.key, firm.key)]
        rivals = [one for one in rivals if self._expects_buyer or one.name.cell not in first.lines]
        has_contact = first.has_contact
        # The buyer's address may stand level with the letterhead, or above it.
        if not has_contact and len(rivals) == 1 and rivals[0].has_contact and first.is_addressed:
            return [Place(rivals[0].name, Tie.FITS)]
        if len(rivals) == 1 and rivals[0].name.row is first.name.row and rivals[0].is_firm > first.is_firm:
            return [Place(one.name, Tie.GUESS) for one in (rivals[0], first)]
        has_buyer = any(party.role == BUYER for party in self._labelled)
        if rivals:
            is_larger = all(first.name.cell.height >= _LARGER * one.name.cell.height for one in rivals)
            is_addressed = all(one.is_addressed for one in rivals) and not first.is_addressed
            signs = is_larger + is_addressed + (has_contact and not any(one.has_contact for one in rivals))
            signs += bool(signs) and first.name.row.number == 0 and first.has_address
            tie = Tie.GUESS if signed else Tie.NAMED if signs > 1 else Tie.FITS if signs else Tie.GUESS
        elif self._expects_buyer and first.has_address and not (has_contact or has_buyer):
            tie = Tie.GUESS  # on an invoice, one address by itself may be the buyer's
        else:
            is_clear = first.is_firm or (
                firm is first and first.has_address and (has_buyer or first.name.is_exact)
            )
            tie = Tie.NAMED if is_clear else Tie.FITS
        # With a firm at the foot, the top may name the buyer, a department or a route.
        is_open = not (signed or (firm.is_firm and (tie or rivals)))
        if is_open and (self._expects_buyer or not first.has_address) and (footer := self._footer_names()):
            return [Place(footer[0], Tie.FITS), Place(first.name, Tie.GUESS)]
        if tie is Tie.GUESS and not (firm.is_firm or (first.has_address and not first.is_addressed)):
            return []
        is_at_top = has_buyer and first.name.row.number < 2
        if self._expects_buyer and not (firm.is_firm or first.has_address or is_at_top):
            tie = Tie.ALLOWS
        if firm is not first:
            is_brand = firm.key.startswith(first.key)  # "Acme" above "Acme Ltd"
            return [Place(firm.name, tie), Place(first.name, min(tie, Tie.ALLOWS) if is_brand else tie)]
        if first.is_firm or first.is_whole:
            return [Place(first.name, tie)]
        return [Place(name, min(tie, Tie.FITS)) for name in first.spellings]

    def _buyers(self, sellers: list[Place]) -> list[Place]:
        """With no heading, the buyer's is the one address that is not the seller's."""
        keys = {bare_name(one.printed.text) for one in sellers}
        others = (one for one in self._others if (one.has_address or one.is_firm) and one.key not in keys)
        parties = list({one.key: one for one in others}.values())
        tie = max(one.tie for one in sellers) if sellers and len(parties) == 1 else Tie.GUESS
        if not any(one.tie is Tie.NAMED and one.printed.row in self.head for one in sellers):
            tie = min(tie, Tie.FITS)  # the one address may be the seller's own, under its brand
        return [
            Place(one.name, tie if one.is_firm or one.is_whole else min(tie, Tie.FITS)) for one in parties[:2]
        ]

    @functools.cached_property
    def _signatures(self) -> set[str]:
        """The names in the page's web addresses and in its footer."""
        foot = "".join(words_of(cell.text).replace(" ", "") for cell in self._foot())
        firms = {one.key for one in self._others if one.is_firm and one.has_address and one.key in foot}
        footer = self._footer_names() if len(firms) < 2 else []  # a payment slip names both parties
        return set(map(bare_name, (*_OWN_DOMAIN.findall(self._document.text), *(one.text for one in footer))))

    def _signs_the_page(self, party: Party) -> bool:
        """Whether the name is also in the page's logo, its sender line, its web address or its footer."""
        if party.key in self._signatures or (party.is_sender_line and self._expects_buyer):
            return True
        top = self._others[0]
        is_logo = top is not party and top.key == party.key and not (top.is_firm or top.name.row.number)
        sites = _OWN_DOMAIN.findall("\n".join(row.text for row in self._document.rows[len(self.head) :]))
        return party.is_firm and (is_logo or words_of(party.name.text).split()[0] in map(words_of, sites))

    def _registered_firm(self) -> Printed | None:
        """The one firm in an invoice's footer, with the registration that the law asks of the sender."""
        names = (self._footer_names() or self._footer_names(-1)) if self._expects_buyer else []
        buyers = {party.key for party in self._labelled if party.role == BUYER}
        if len({bare_name(one.text) for one in names}) != 1 or bare_name(names[0].text) in buyers:
            return None
        cell = names[0].cell
        lines = " ".join([cell.printed.row.text, *(one.text for one in cell.block(3))])
        # Under another's letterhead it may be a billing service's.
        own = {word for word in words_of(names[0].text).split() if len(word) > 4}
        heads = (one for one in self._others if one.has_contact and (one.is_firm or one.is_whole))
        has_rival = any(own.isdisjoint(words_of(one.name.text).split()) or one.is_firm for one in heads)
        return names[0] if vocabulary("registration").spans(lines) and not has_rival else None

    def _foot(self, page: int = 0) -> list[Cell]:
        rows = self._document.pages[page].rows[-_EDGE_ROWS:] if self._document.pages else []
        return [cell for row in rows if row not in self.head for cell in row.cells]

    def _footer_names(self, page: int = 0) -> list[Printed]:
        taken = {party.name.cell for party in self._labelled}
        names = filter(None, (_name_in(cell.printed) for cell in self._foot(page) if cell not in taken))
        return [name for name in names if _is_a_firm(name.text) and not vocabulary("bank").spans(name.text)]


def _under_heading(cell: Cell) -> Party | None:
    """The party that a heading in this cell names. "From" and "To" need a firm or an address to count."""
    for group, role in _HEADINGS.items():
        for before, label, after in cell.labelled(vocabulary(group)):
            is_heading, is_chinese = vocabulary(group).fill(cell.text), not words_of(label.text).isascii()
            is_caption = re.match(r" ?[:：]", label.after) or (" " in label.text and after.text[:1].isupper())
            if before.text or not (is_heading or is_chinese or is_caption):
                continue
            under, right = cell.after or cell.below, cell.beside(1)
            lines = [under, *_lines_after(under)][:3] if under else []
            if not is_heading:
                texts = [after]
            elif is_chinese and (named := _name_beside(cell)):
                texts = [named]
            elif right and right.below and cell.below and not is_wordy(cell.below.text):
                texts = []  # it heads the column of a customer's number
            elif right and (is_chinese or not any(_name_in(one.printed) for one in lines[:1])):
                texts = [right.printed, *(one.printed for one in lines)]
            else:
                texts = [one.printed for one in lines]
            name = next((one for one in texts if _name_in(one) or _is_address(one.text)), None)
            if name := name and _name_in(name):
                party = Party(_whole(name), _lines_after(name.cell), role, label.text)
                starts_a_block = not (cell.before and _name_in(cell.before.printed))
                is_a_party = starts_a_block and (party.has_address or party.is_firm)
                return party if is_a_party or not _is_vague(label.text) else None
    return None


def _is_vague(heading: str) -> bool:
    return vocabulary("to").fill(heading) or vocabulary("from").fill(heading)


def _lines_after(cell: Cell) -> list[Cell]:
    lines = cell.block(_BLOCK_LINES)
    headed = (any(vocabulary(one).fill(line.text.partition(":")[0]) for one in _HEADINGS) for line in lines)
    return lines[: next((at for at, is_headed in enumerate(headed) if is_headed), len(lines))]


def _name_beside(heading: Cell) -> Printed | None:
    """A fapiao's headings run down the left of their blocks, and often only the first sign is read."""
    row = heading.printed.row
    cells = (cell for near in row.page.rows[max(row.number - 1, 0) : row.number + 3] for cell in near.cells)
    reach = range(heading.place.left - int(heading.height), heading.place.right + int(4 * heading.height))
    labels = (one for cell in cells if cell.place.left in reach for one in cell.labelled(vocabulary("name")))
    return next((after for _, _, after in labels), None)


def _name_in(printed: Printed) -> Printed | None:
    """The name that a text starts with, without a greeting before it or an address or a number after it."""
    for group in ("greeting", "name"):
        for _, label, after in printed.cell.labelled(vocabulary(group)):
            is_caption = group == "greeting" or re.match(r" ?[:：]", label.after)
            if is_caption and label.start <= printed.start + 1 and after.start >= printed.start:
                printed = after
    for _, _, after in printed.cell.labelled(vocabulary("on_behalf")):
        printed = after if after.start > printed.start else printed
    if emblem := re.match(r"[^\w\s] ", printed.text):  # of a logo that is set in type
        printed = printed.part(emblem.end())
    cuts = [printed.part(0, found.start()) for found in _SEPARATOR.finditer(printed.text)]
    firms = [one for one in cuts if _is_a_firm(one.text) and not re.search(r"\d{3}", one.text)]
    firms = [
        one for one in firms if not re.search(r", [A-Z]{2} \d{5}", one.text[-4:] + one.after[:6])
    ]  # "Denver, CO"
    firms = [one for one in firms if vocabulary("legal_form").end(one.text)] or firms[:1]
    name = firms[-1] if firms else cuts[0] if re.search(r"\d", printed.text) else printed.part(0)
    text = name.text
    letters = sum(map(str.isalpha, text.replace("一", "")))  # an engine takes a ruled line for that character
    if letters < max(3 if text.isascii() else 2, 0.6 * len(text)) or re.search(
        r"[:：@]|\d{4}|\d{3}[A-Z]", text
    ):
        return None
    if re.match(r"(?i)c/o|p/a", text):
        return None
    if firms:
        return name if len(text.split()) < 10 and not vocabulary("legal_form").fill(text) else None
    meaning = read_label(text)
    is_label = any(vocabulary(group).fill(text) for group in (*_HEADINGS, "salutation", "item_heading"))
    is_label = is_label or find_signs(text) == [text.lower()]
    is_label = is_label or bool(vocabulary("heading").spans(text) or re.match(r" ?:", name.after))
    is_sentence = len(text.split()) > 3 and text[-1] in ".!?" and not text.split()[1][0].isupper()
    is_street = text[-1].isdigit() and name.cell.after and _POSTCODE.match(name.cell.after.text)
    is_place = _is_address(text) or is_street or _AFTER_A_TOWN.match(name.after)
    is_other = is_sentence or is_place or len(text.split()) > 6 or any(map(name.overlaps, name.row.dates))
    return None if is_label or is_other or (meaning.kinds and not meaning.strange_words) else name


def _whole(name: Printed) -> Printed:
    """With the next line, if the name runs over into it: "Smith &", or a next line of "Trading Ltd"."""
    if not name.cell.after or name.after.strip():
        return name
    line = name.cell.after.printed
    rest = line.part(0, len(re.split(r"\s?\((?=[^()]*\d{3})", line.text)[0]))
    is_tail = vocabulary("legal_form").end(rest.text) and not _is_a_firm(name.text.removesuffix("CO"))
    own = [word for word in words_of(rest.text).split() if not vocabulary("legal_form").spans(word)]
    # "Acme" above "Acme Ltd" is a logo, and the name is whole on the second line.
    is_tail = is_tail and all(len(word) < 4 or vocabulary("trade").fill(word) for word in own)
    return replace(name, rest=rest) if is_tail or "&" in name.text[-1:] + rest.text[:1] else name


def _is_a_firm(text: str) -> bool:
    is_led = any(start == 0 for start, _ in vocabulary("leading_form").spans(text))
    ends_a_figure = re.search(r"(?:\b\d|\d{4} ?)[A-Z]{2}$|\d ?kg$", text)  # "OX1 3AB", "5 kg"
    return (is_led or vocabulary("legal_form").end(text)) and len(words_of(text)) > 4 and not ends_a_figure


def _is_address(text: str) -> bool:
    has_street = re.search(r"\d", text) and vocabulary("street").spans(text)
    has_number = re.match(r"\d+\w?,? [^\W\d]+ [^\W\d]", text)
    return bool(has_street or has_number or _STREET.search(text) or _POSTCODE.search(text))
