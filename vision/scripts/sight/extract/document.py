"""All the lines that were read of one image, with its values indexed and its formats detected."""

from __future__ import annotations

import functools
from decimal import Decimal

from sight.extract.candidates import SURE_OCR, Candidate
from sight.extract.evidence import Evidence, PrintedValue, Transcript
from sight.extract.field_values import key_of, normalise, page_locale
from sight.extract.labels import RIGHT
from sight.extract.ledger import TOTAL, Ledger
from sight.extract.ocr_lines import observe_value
from sight.extract.roles import TotalJudge
from sight.extract.schema import FIGURES, Field, Schema, usual_fields
from sight.values.currencies import find_currency, find_signs
from sight.values.locales import Locale
from sight.views.strips import PRINTED_AREA

Occurrence = tuple[Transcript, PrintedValue]


class DocumentText:
    """Reads numbers and dates the way that this image writes them."""

    def __init__(self, schema: Schema, evidence: Evidence, given: Locale) -> None:
        self.schema = schema
        self.evidence = evidence
        self.has_forms = evidence.has_forms
        self.transcripts = evidence.usable_transcripts()
        self.ocr_pages = [one for one in self.transcripts if one.read.is_ocr]
        self.lines = [line for transcript in self.transcripts for line in transcript.texts]
        self.text = "\n".join(self.lines)
        said = [
            one.text
            for name, observations in evidence.observations.items()
            for one in observations
            if one.text and schema.fields[name].type in ("amount", "date")
        ]
        # A small model's slip must not settle the page's format where OCR has read the page.
        trusted = [line for page in self.ocr_pages for line in page.texts] or self.lines
        texts = self.lines + said if self.has_forms else trusted
        self.locale = page_locale(texts, self._sure_dates(said) or ([] if self.ocr_pages else texts), given)
        self._printed: dict[tuple[str, bool], dict[str, list[Occurrence]]] = {}

    @functools.cached_property
    def total_judges(self) -> list[TotalJudge]:
        """One for each reading of the whole document, OCR's first, and one for each part read by itself."""
        wholes = [one for one in self.transcripts if one.read.view.label == PRINTED_AREA]
        parts = [[one] for one in self.transcripts if not one.read.is_ocr and one not in wholes]
        total = self.schema.fields.get(TOTAL) or usual_fields()[TOTAL]
        return [
            TotalJudge(Ledger(pages, total, self.locale), "amount_due" in self.schema.fields)
            for pages in (self.ocr_pages, wholes, *parts)
            if pages
        ]

    def is_total(self, field: Field) -> bool:
        """Whether it is the total of a bill. A contract's price has no lines that add up to it."""
        return field.name == TOTAL and field.type == "amount" and field.label_needed

    def occurrences(self, field: Field, key: str) -> list[Occurrence]:
        """Where the transcripts contain a figure or a date. A minus sign is ignored."""
        return self._index(field).get(key.lstrip("-"), [])

    def judge(self, field: Field, label: str) -> int:
        return self.schema.judge_label(field, label)

    def _sure_dates(self, said: list[str]) -> list[str]:
        """The dates that may show the order of day and month. One misread digit would settle it wrongly."""
        seen = (
            observe_value(page, one) for page in self.ocr_pages for one in page.printed if one.kind == "date"
        )
        return [
            one.text
            for one in seen
            if one.text
            and (
                one.probability is None
                or one.probability >= SURE_OCR
                or any(one.text in text for text in said)
            )
        ]

    def _of_kind(self, field: Field, transcript: Transcript) -> list[PrintedValue]:
        kind = "figure" if field.type in FIGURES else field.type
        return [one for one in transcript.printed if one.kind == kind]

    def _is_taken(self, field: Field, value: PrintedValue) -> bool:
        """Whether a form gives this value for another field or a line item."""
        key = self._key(field, value.text)
        fields = (others for name, others in self.evidence.observations.items() if name != field.name)
        rows = (row.values() for table in self.evidence.tables for row in table.rows)
        return any(
            one.text and self._key(field, one.text) == key for group in (*fields, *rows) for one in group
        )

    def signed_key(self, field: Field, text: str) -> str:
        return key_of(field, normalise(field, text, self.locale).value or "")

    def _key(self, field: Field, text: str) -> str:
        return self.signed_key(field, text).lstrip("-")

    def _index(self, field: Field) -> dict[str, list[Occurrence]]:
        if (field.type, field.unsigned) not in self._printed:
            index = self._printed[field.type, field.unsigned] = {}
            for transcript in self.transcripts:
                for one in self._of_kind(field, transcript):
                    if key := self._key(field, one.text):
                        index.setdefault(key, []).append((transcript, one))
        return self._printed[field.type, field.unsigned]

    def _signs_of(self, code: str, text: str) -> list[str]:
        return [
            sign
            for sign in find_signs(text, self.locale.region)
            if find_currency(sign, self.locale.region) == code
        ]

    def better_labelled(self, field: Field, candidate: Candidate) -> str | None:
        """Another date beside the field's own label, which no other field has taken."""
        for transcript in self.transcripts:
            for one in self._of_kind(field, transcript):
                is_other = self.signed_key(field, one.text) != candidate.key and not self._is_taken(
                    field, one
                )
                if is_other and self.judge(field, one.label) == RIGHT:
                    return f"{one.label} {one.text}"
        return None

    def judges_of(self, value: Decimal) -> list[TotalJudge]:
        """The readings that hold `value`: OCR's alone if it does, as a model's lines may be out of order."""
        holding = [judge for judge in self.total_judges if judge.ledger.having(value)]
        return holding[:1] if holding and holding[0].ledger.transcripts[0].read.is_ocr else holding
