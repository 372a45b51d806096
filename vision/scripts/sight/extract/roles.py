"""Finds each field's place on the page by the words beside it, above it or heading its block."""

from __future__ import annotations

import functools
import re
from dataclasses import replace

from sight.extract.charges import amount_places
from sight.extract.claims import Place, Tie, doubt_at, illegible
from sight.extract.document import GAP, Document, Printed
from sight.extract.entries import Entry
from sight.extract.labels import Kind, is_wordy, read_label, vocabulary, words_of
from sight.extract.ledger import Ledger
from sight.extract.parties import BUYER, SELLER, Parties
from sight.extract.schema import FIGURES, Field, Schema
from sight.extract.tax_ids import TaxIds
from sight.extract.totals import audit_totals, total_places
from sight.values.currencies import currencies_of_sign, find_currency, find_signs
from sight.values.refunds import refund_heading

_TAX_IDS = {"merchant_tax_id": SELLER, "buyer_tax_id": BUYER}
_MOST_REFERENCES = 5
_HEAD_ROWS = 40  # names with no heading are looked for this far down, and never among the amounts
_LABEL_WORDS = 7  # of the words before a value, only so many can be its label
_NUMBER = re.compile(
    r"(?i:(?:n[°º]|(?:n[or]|number|nummer|num[eé]ro)\b)[\s.:°#]*)?"
    r"((?:[A-Z]{1,4}[ -]{1,3})?[\w./-]*\d[\w./-]*(?: (?:[-/] )?\d[\w./-]*)*)"
)
_PERIOD = re.compile(r"(?:(?:0?\d|1[012])[-/.])?20[1-3]\d")  # after a title, 04/2023 may be the month billed
# "Paris, le" and "Fait à Paris le", but not "Commandé le".
_TOWN = re.compile(
    r"(?i)[^\W\d][\w .-]{2,25},(?: ?(?:le|den|am))?|(?:(?:fait )?[aà] [\w .-]+ )?(?:le|den|am)"
)


class Roles:
    """What the pages alone say about where each field is."""

    def __init__(self, document: Document, schema: Schema, is_credit: bool = False) -> None:
        self.document, self.schema = document, schema
        self.ledger = Ledger(document, schema)
        self._audits = audit_totals(self.ledger, is_credit)
        self.audit = next(iter(self._audits), None)  # of the likeliest total
        self.bill = self.audit.bill if self.audit else None

    def places(self, field: Field) -> list[Place]:
        """The printed values that may be the field's, the likeliest first."""
        usual = field.usual
        if field.type == "currency":
            found = self._currencies()
        elif field.type == "amount" and field.name.lower() == Kind.TOTAL and field.label_needed:
            blanks = [label for label, meaning in self.ledger.blanks if Kind.TOTAL in meaning.kinds]
            found = total_places(self._audits) or [*map(illegible, blanks[-1:])]
        elif usual and field.type == "amount" and self.audit:
            found = amount_places(self.audit, Kind(usual))
        elif usual in (SELLER, BUYER):
            found = self._parties.places[usual]
        elif usual in _TAX_IDS:
            found = self._tax_ids.places(_TAX_IDS[usual])
        elif usual == "invoice_number":
            found = self._invoice_numbers
        else:
            finder = {"date": self._issue_dates, "due_date": self._due_dates}.get(usual or "", self._labelled)
            found = finder(field)
        return [one for one in found if field.type == "date" or field.is_label(one.label) is not False]

    def locate(self, field: Field, text: str) -> Place | None:
        """Where a value that is at none of the field's places is printed, if anywhere."""
        found = [one for one in self._values(field) if self.key(field, one.text) == self.key(field, text)]
        if field.type == "text" or (field.type in FIGURES and not re.search(r"\d", text)):
            found = self.document.find(text)
        others = [one for one in self.schema.fields.values() if one != field and one.type == field.type]
        places = []
        for printed in found:
            label = self._caption(printed, field)
            is_taken = field.type != "text" and any(one.is_label(label) for one in others)
            is_free = not (field.label_needed or is_taken or field.is_label(label) is False)
            fits = (is_free or field.is_label(label)) and not field.usual and field.type != "currency"
            places.append(Place(printed, Tie.ALLOWS if fits else Tie.GUESS, label))
        return max(places, key=lambda place: place.tie, default=None)

    def key(self, field: Field, text: str) -> str:
        """The form in which `text` is compared, as a value of the field."""
        return field.key(field.parse(text, self.document.locale).value or "")

    def references(self) -> list[str]:
        """The numbers by which the document names itself or its order."""
        found = [one.printed for one in self._invoice_numbers]
        found += [value for _, _, value in self.document.values_after(vocabulary("reference"), _number_in)]
        return list(dict.fromkeys(one.text for one in found if len(one.text) > 3))[:_MOST_REFERENCES]

    @functools.cached_property
    def _parties(self) -> Parties:
        may_lead = {Kind.TOTAL, Kind.DUE, Kind.ASIDE}
        rows = (one.row for one in self.ledger.entries if not (one.kinds & may_lead or one.in_prose))
        end = next((self.document.position[row] for row in rows if row.number), _HEAD_ROWS)
        expects_buyer = any(one.usual == BUYER for one in self.schema.fields.values())
        return Parties(self.document, self.document.rows[: min(end, _HEAD_ROWS)], expects_buyer)

    @functools.cached_property
    def _tax_ids(self) -> TaxIds:
        return TaxIds(self.document, self._parties)

    def _values(self, field: Field) -> list[Printed]:
        if field.type == "currency":
            return [sign for row in self.document.rows for sign in self._signs(row.whole)]
        return (
            self.document.figures if field.type in FIGURES else self.document.dates * (field.type == "date")
        )

    def _caption(self, printed: Printed, field: Field) -> str:
        """The words before it in its cell, or else a known label on its left or above it."""
        cell, row = printed.cell, printed.row
        start = max([cell.printed.start, *(one.end for one in row.dates if one.end <= printed.start)])
        lead = [one for one in row.text[start : printed.start].split() if not vocabulary("weekday").fill(one)]
        own = " ".join(lead[-_LABEL_WORDS:]).strip(" :：")
        if re.search(r"[^\W\d]{2}", own) or start > cell.printed.start:
            return own
        left = cell.beside(-1)
        if left and left.text.endswith(":"):
            return left.text.rstrip(" :")
        if left and left.text.startswith("/") and left.before:  # "Invoice date / delivery date", on two lines
            return left.before.text
        above = cell.above
        if above and (right := above.beside(1)) and right.text[0].isdigit() and above.text.endswith(":"):
            above = None  # it has its value beside it
        heading = cell.heading if field.type == "date" and above and above.printed.row.dates else None
        near = (one for one in (left, above, heading) if one and not re.search(r"\d\d", one.text))
        fields = [one for one in self.schema.fields.values() if one.type == field.type]
        for words in (one.text.strip(" :：") for one in near):
            if any(one.is_label(words) is not None for one in fields) or vocabulary("issue_date").spans(
                words
            ):
                return words
        return left.text if left and is_wordy(left.text) and not re.search(r"\d", left.text) else ""

    def _labelled(self, field: Field) -> list[Place]:
        """The values beside a field's own labels. A label in a long sentence only suggests its value."""
        places = []
        for printed in self._values(field):
            label = self._caption(printed, field)
            label = re.split(r"\d[.,]?\d* ", label)[-1] if field.type in FIGURES else label
            if field.is_label(label):
                is_clear = field.label_needed and (field.type == "date" or len(label.split()) < _LABEL_WORDS)
                column = printed.cell.block(1) if label not in printed.row.text else []
                under = [one for one in self._values(field) if one.cell in column and not one.before]
                places += [
                    Place(one, Tie.NAMED if is_clear else Tie.FITS, label) for one in (printed, *under)
                ]
        if places or field.type in ("choice", "date"):
            return places
        for before, name, value in self.document.values_after(field.labels, lambda text: text):
            is_closed = re.match(r" ?[:：]|\W*$", name.after) or (
                name.text[-1] == ")" and value.text.isalpha()
            )
            is_caption = is_closed and field.is_label(f"{before} {name}")
            if is_caption and self.key(field, value.text) and not value.cell.text.endswith(":"):
                is_clear = field.label_needed and value.row is name.row
                places.append(Place(value, Tie.NAMED if is_clear else Tie.FITS, name.text))
        return places

    def _due_dates(self, field: Field) -> list[Place]:
        """The labelled dates, or else those after the date of issue that stand among words about paying."""
        issued = self._issue_dates(self.schema.fields.get("date", field))
        day = max((self.key(field, one.printed.text) for one in issued), default=None)
        later = [one for one in self.document.dates if day and self.key(field, one.text) > day]
        near = {one: f"{one.cell.text} {one.cell.before.text if one.cell.before else ''}" for one in later}
        paying = [one for one in later if vocabulary("paying").spans(near[one])]
        labelled = self._labelled(field)
        places = labelled or [Place(one, Tie.FITS if len(paying) == 1 else Tie.GUESS) for one in paying]
        offers = {one.row for one in later if field.not_labels.spans(one.row.text)}
        offers = {row for row in offers if len(row.dates) > 1 or not vocabulary("in_full").spans(row.text)}
        if not offers:
            return places
        # Where a discount is offered for paying early, it falls due on the last of the dates.
        places = [*labelled, *(Place(one, Tie.FITS) for one in paying)]
        last = max(places, key=lambda one: self.key(field, one.printed.text), default=None)
        if last and last.printed.row in offers:
            return [replace(last, tie=Tie.FITS if len(last.printed.row.dates) > 1 else Tie.GUESS)]
        return [last] if last else []

    def _issue_dates(self, field: Field) -> list[Place]:
        """The dates with the clearest label. Of several that are equally clear, none is the date."""
        others = [one for one in self.schema.fields.values() if one.type == "date" and one is not field]
        issued, numbered = vocabulary("issue_date"), {one.printed.row for one in self._invoice_numbers}
        under = {one.printed.cell.after for one in self._invoice_numbers}
        items = {one.row for one in self.ledger.entries if not one.kinds & {Kind.TOTAL, Kind.DUE}}
        tiers: dict[int, list[Place]] = {}
        for date in self.document.dates:
            label = self._caption(date, field)
            last = re.split(r"\S*\d\S*", label)[-1]
            is_range = any(one != date and one.cell is date.cell for one in date.row.dates)
            is_other = vocabulary("due_date").spans(last) or any(one.is_label(last) for one in others)
            is_numbered = date.row in numbered or (last == label and date.cell in under)
            if is_range and " / " in date.cell.text:  # "Order date / invoice date", then both
                tier = 0
            elif part := next(filter(issued.end, last.split("/")), None):
                is_own = label in date.row.text or date.row not in items  # and not a payment's
                tier = 3 if is_own and (issued.fill(part) or len(last.split()) < 5) else 0
            elif vocabulary("dated").fill(last) and is_numbered:
                # No higher, as a reminder or a credit note quotes its invoice so.
                tier, label = 2, last.strip()
            elif is_other or field.is_label(last) is False or (is_range and not field.labels.fill(last)):
                continue
            elif last != label and (words_of(last) == "dated" or len(label.split()) > 5):
                tier = 0  # "our quotation no. 2 dated"
            elif field.labels.fill(last) or _TOWN.fullmatch(label):
                tier = 0 if date.row in items else 2
            else:
                tier = 0 if is_wordy(last) or date.row in items else 1
            tiers.setdefault(tier, []).append(Place(date, Tie.NAMED, label))
        if not tiers:
            labels = (cell.printed for cell in self.document.cells if field.labels.fill(cell.text))
            return [*map(illegible, labels)][: not self.document.dates]
        if any(field.labels.fill(one.label) for one in tiers.get(2, ())):
            plain = (field.labels.fill, vocabulary("dated").fill, lambda label: label.endswith(","))
            tiers[2] = [one for one in tiers[2] if any(fits(one.label) for fits in plain)]
        tier, best = max(tiers), self._clearest(tiers)
        is_alone = len({self.key(field, date.text) for date in self.document.dates}) == 1
        has_rivals = len({self.key(field, one.printed.text) for one in best}) > 1
        is_clear = tier > 1 or (tier == 1 and is_alone)
        return best if is_clear or has_rivals else [replace(one, tie=Tie.FITS) for one in best]

    def _clearest(self, tiers: dict[int, list[Place]]) -> list[Place]:
        """The best tier. A credit note quotes its invoice's data, so a plainer label above counts too."""
        best, position = tiers[max(tiers)] if tiers else [], self.document.position
        is_refund = any(refund_heading([row.text]) for row in self.document.rows[:_HEAD_ROWS])
        plain = tiers.get(2, []) if is_refund and 3 in tiers else []
        return [one for one in plain if position[one.printed.row] <= position[best[0].printed.row]] + best

    @functools.cached_property
    def _invoice_numbers(self) -> list[Place]:
        """A number after words such as "Invoice no", else after the title, else after a bare "No"."""
        tiers: dict[int, list[Place]] = {}
        for group in ("invoice_number", "invoice", "number"):
            for before, label, value in self.document.values_after(vocabulary(group), _number_in):
                lead = re.split(r"(?i)\d\S*|[-–,¦]|\bn[or]\b(?!.*/)", before.text)[-1]
                # "Factuur nr. / Invoice no." is one label in two languages.
                is_plain = any(vocabulary(one).fill(lead) for one in ("title_word", "invoice_number"))
                is_qualified = bool(words_of(lead)) and not is_plain
                goes_on = is_wordy(value.after) and not vocabulary("dated").spans(value.after[:14])
                at = self.document.position[label.row]
                near = (
                    cell.text for row in self.document.rows[max(at - 2, 0) : at + 1] for cell in row.cells
                )
                if re.match(r"[-/_]?\w", label.after) and label.text[-1].isalpha() and group == "invoice":
                    value, tier = (
                        _number_in(label.cell.printed.part(len(label.before))) or value,
                        1,
                    )  # INV-1042
                elif group == "invoice_number":
                    tier = 0 if is_qualified else 3  # "Original invoice no"
                elif is_qualified or len(value.text) < 3 or (before.text and (goes_on or group == "number")):
                    continue
                elif goes_on or (not value.before.endswith("#") and _PERIOD.fullmatch(value.text)):
                    tier = 1
                elif group == "invoice":
                    is_tied = value.cell is label.cell or re.search("[:#]", label.after) or value.before
                    tier = 2 if is_tied or " " in words_of(label.text) or len(label.text) > 9 else 1
                else:
                    # A bare "Number" is the document's own, unless it stands under another's heading.
                    over = label.cell.before
                    is_free = len(label.text) > 5 and not (over and not re.search(r"\d", over.text))
                    titles = (
                        (cell.text for row in self._parties.head for cell in row.cells) if is_free else near
                    )
                    is_bare = " " not in words_of(label.text.partition("/")[0])
                    tier = 2 if is_bare and any(map(vocabulary("invoice").fill, titles)) else 1
                tiers.setdefault(tier, []).append(
                    Place(value, Tie.NAMED if tier > 1 else Tie.FITS, label.text)
                )
        for _, label, value in self.document.values_after(vocabulary("own_reference"), _number_in):
            is_under_the_title = label.cell.before and vocabulary("invoice").fill(label.cell.before.text)
            if is_under_the_title and max(tiers, default=0) < 2:
                tiers[1] = [Place(value, Tie.FITS, label.text)]
        return self._clearest(tiers)

    def _currencies(self) -> list[Place]:
        """The total's own currency: on its line, on a line with its value or in its sum, or as stated."""
        entries = []
        if bill := self.bill:
            lines = [one for one in bill.lines if one.kinds & {Kind.TOTAL, Kind.DUE, Kind.PAID}]
            entries = [bill.line, *lines, *bill.parts, *bill.lines, *bill.balances]
        signs = [sign for entry in entries for sign in self._signs_of(entry)]
        stated = self.document.values_after(
            vocabulary("currency"), lambda text: next(iter(self._signs(text)), None)
        )
        # Where the total has a sign, a currency named elsewhere can only say which one that is.
        own = currencies_of_sign(signs[0].text.lower()) if signs else None
        signs += [sign for _, _, sign in stated if not own or find_currency(sign.text) in own]
        headings = filter(None, (entry.printed.cell.heading for entry in entries))
        signs = signs or [sign for cell in headings for sign in self._signs(cell.printed)]
        if not signs:
            anywhere = (sign for row in self.document.rows for sign in self._signs(row.whole))
            return [Place(sign, Tie.GUESS) for sign in anywhere if sign.confidence][:3]
        meanings = {sign: currencies_of_sign(sign.text.lower()) for sign in signs}
        # A code among the same amounts says which dollar it is.
        exact = (one for one in signs if len(meanings[one]) == 1 and meanings[one][0] in meanings[signs[0]])
        first = next(exact, signs[0])
        code = find_currency(first.text, self.document.locale.region)
        if code is None:
            doubt = doubt_at("shared_sign", f'"{first}" is the sign of several currencies', first)
            return [Place(first, Tie.NAMED, doubts=(doubt,))]
        # Which amount is the total matters only on a page with two currencies.
        has_others = any(code not in currencies_of_sign(one) for one in find_signs(self.document.text))
        doubts = self.audit.total.doubts[:1] if self.audit and self.audit.total.is_open else ()
        rivals = (one for one in signs if code not in meanings[one])  # one sum has one currency
        return [Place(sign, Tie.NAMED, doubts=doubts * has_others) for sign in (first, *rivals)]

    def _signs_of(self, entry: Entry) -> list[Printed]:
        """The signs on an amount itself, else those in its label or in a cell of their own beside it."""
        amount, right, above = entry.printed, entry.printed.cell.beside(1), entry.printed.cell.above
        is_sign = right and find_signs(right.text) == [right.text.lower()]
        start = max((one.end for one in entry.row.figures if one.end <= amount.start), default=0)
        line = Printed(entry.row, start if entry.kinds else amount.start, amount.end)
        cells = [right] * bool(is_sign) + [above] * bool(above and entry.label == above.text)
        around = (amount, line, *(cell.printed for cell in cells if cell))
        return next(filter(None, map(self._signs, around)), [])

    def _signs(self, printed: Printed) -> list[Printed]:
        text, found = printed.text.lower(), []
        for sign in find_signs(text.replace(GAP, " "), self.document.locale.region):
            at = re.search(rf"(?<![a-z]){re.escape(sign)}", text)
            start = printed.start + at.start() if at else 0
            is_label = read_label(sign).kinds and not is_wordy(printed.row.text[:start])  # "TL" for the total
            if at and not is_label:
                found.append(Printed(printed.row, start, start + len(sign)))
        return found


def _number_in(text: Printed) -> Printed | None:
    """The document number that a text starts with. It ends before a date, and is none itself."""
    found = _NUMBER.match(text.text)
    if not found:
        return None
    number = text.part(*found.span(1))
    for date in filter(number.overlaps, text.row.dates):
        is_whole = date.start == number.start and date.end >= number.end - 1
        if is_whole or (date.start > number.start and date.before.endswith(" ")):
            number = number.part(0, date.start - number.start)
    number = number.part(0, len(number.text.rstrip("./")))
    is_amount = re.match(r",\d\d|%| ?[€$£]", number.after)
    return number if re.search(r"\d", number.text) and not is_amount else None
