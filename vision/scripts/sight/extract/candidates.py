"""The values that a field may have, each with the evidence for and against it."""

from __future__ import annotations

import functools
import re
from collections import Counter
from typing import Any

from sight.extract.evidence import ANSWER, LINE, Evidence, Observation, PrintedValue, Transcript
from sight.extract.field_values import breaks_pattern, key_of, normalise, page_locale, squeezed
from sight.extract.labels import RIGHT, UNKNOWN, WRONG, words_of
from sight.extract.schema import FIGURES, Field, Schema
from sight.raster.boxes import overlap
from sight.raster.image import Box
from sight.values.amounts import GROUPS_ONLY
from sight.values.currencies import find_currency, find_signs
from sight.values.locales import Locale, Parsed
from sight.views.strips import STRIP

SURE_CHANCE = 0.5  # below this, the model thought another digit about as likely
_SAME_PLACE = 0.3


class Candidate:
    def __init__(self, key: str, parsed: Parsed) -> None:
        self.key = key
        self.parsed = parsed
        self.value = str(parsed.value)
        self.sightings: list[Observation] = []
        self.grounded = False  # a transcript holds it
        self.label = UNKNOWN
        self.label_text = ""
        self.flaw: str | None = None
        self.proved = False  # it takes part in a sum that holds
        self.consistent = False  # it takes part in some rule that holds

    @property
    def places(self) -> set[tuple[int, str]]:
        return {one.read.place for one in self.sightings}

    @property
    def pages(self) -> set[int]:
        return {page for page, _ in self.places}

    @property
    def sure_places(self) -> set[tuple[int, str]]:
        sure = (one for one in self.sightings if one.chance is None or one.chance >= SURE_CHANCE)
        return {one.read.place for one in sure}

    @property
    def weight(self) -> float:
        """For ranking only. Whether a value is verified never rests on it."""
        views = len(self.places) + (len(self.sightings) - len(self.places)) / 4
        views -= (len(self.places) - len(self.sure_places)) / 2
        standing = {RIGHT: 1, UNKNOWN: 0.6, WRONG: 0.25}[self.label] * (1 if self.grounded else 0.7)
        return (views * standing + 3 * self.proved + self.consistent / 2) * (0.3 if self.flaw else 1)

    @property
    def box(self) -> Box | None:
        """Where two views' boxes agree, since models count coordinates in many ways; else the strip."""
        page = self.sightings[0].read.view.page
        here = [one for one in self.sightings if one.read.view.page == page]
        boxes = list({one.read.place: one.box for one in here if one.box}.values())
        for number, box in enumerate(boxes):
            if any(overlap(box, other) > _SAME_PLACE for other in boxes[:number]):
                return box
        return next((one.read.view.box for one in here if one.read.view.label.startswith(STRIP)), None)

    def describe(self) -> dict[str, Any]:
        views = list(dict.fromkeys(one.read.view.label for one in self.sightings))
        return {"value": self.value, "text": self.sightings[0].text, "views": views}


class CandidateFinder:
    """The evidence on one image, read in the light of its own habits."""

    def __init__(self, schema: Schema, evidence: Evidence, given: Locale) -> None:
        self.schema = schema
        self.evidence = evidence
        self.transcripts = evidence.sound_transcripts()
        self.lines = [line for transcript in self.transcripts for line in transcript.lines]
        self.text = "\n".join(self.lines)
        said = [
            one.text
            for name, sightings in evidence.sightings.items()
            for one in sightings
            if one.text and schema.fields[name].type in ("amount", "date")
        ]
        self.locale = page_locale(self.lines if evidence.plain else self.lines + said, given)
        self._squeezed = [squeezed(" ".join(transcript.lines)) for transcript in self.transcripts]
        self._printed: dict[tuple[str, bool], dict[str, list[tuple[Transcript, PrintedValue]]]] = {}

    def candidates(self, field: Field) -> list[Candidate]:
        sightings = self.evidence.sightings.get(field.name, [])
        # Two forms know better than a word list which line holds a field, so lines then only bear witness.
        if self.evidence.plain or not any(one.text for one in sightings):
            sightings = sightings + self._sightings_in_lines(field)
        found = self.group(field, sightings)
        for candidate in found:
            self._weigh_label(field, candidate)
        return found

    def group(self, field: Field, sightings: list[Observation]) -> list[Candidate]:
        """`sightings` by their value."""
        found: dict[str, Candidate] = {}
        for sighting in sightings:
            parsed = normalise(field, sighting.text or "", self.locale)
            if sighting.text and parsed.value is not None:
                key = key_of(field, parsed.value)
                found.setdefault(key, Candidate(key, parsed)).sightings.append(sighting)
        for candidate in found.values():
            text = candidate.sightings[0].text or ""
            candidate.grounded = self._is_grounded(field, candidate, text)
            candidate.flaw = breaks_pattern(field, candidate.value, text) or self._oddity(field, candidate)
        return list(found.values())

    def occurrences(self, field: Field, key: str) -> list[tuple[Transcript, PrintedValue]]:
        """Where the transcripts hold a figure or a date. A lost minus sign does not hide a figure."""
        return self._index(field).get(key.lstrip("-"), [])

    def _index(self, field: Field) -> dict[str, list[tuple[Transcript, PrintedValue]]]:
        kind = "figure" if field.type in FIGURES else field.type
        if (field.type, field.unsigned) not in self._printed:
            index = self._printed[field.type, field.unsigned] = {}
            for transcript in self.transcripts:
                for one in transcript.printed:
                    if one.kind == kind and (value := normalise(field, one.text, self.locale).value):
                        index.setdefault(key_of(field, value).lstrip("-"), []).append((transcript, one))
        return self._printed[field.type, field.unsigned]

    def _is_grounded(self, field: Field, candidate: Candidate, text: str) -> bool:
        if field.type == "choice":  # no transcript holds a judgement, but one shows that the model can see
            return bool(self.transcripts)
        if field.type == "currency":
            return any(one.how == LINE for one in candidate.sightings) or self._shows_currency(candidate.key)
        if self.occurrences(field, candidate.key):
            return True
        if field.type == "text" or not re.search(r"\d", text):
            inside = re.compile(rf"(?<!\d){re.escape(squeezed(text))}(?!\d)")
            spaced = f" {words_of(text)} " in f" {words_of(self.text)} "
            return spaced or any(inside.search(page) for page in self._squeezed)
        # 1 234,50 may be one figure or two, and a date may run over two lines.
        whole = re.compile(rf"(?<![\d.,]){re.escape(' '.join(text.split()))}(?![.,]?\d)")
        return bool(whole.search(" ".join(self.lines)))

    def _shows_currency(self, code: str) -> bool:
        return any(find_currency(sign, self.locale.region) == code for sign in find_signs(self.text))

    def _oddity(self, field: Field, candidate: Candidate) -> str | None:
        if field.type != "amount" or not self.evidence.plain or not candidate.key.strip("0"):
            return None
        if self.locale.decimal == GROUPS_ONLY:
            return "it has cents, unlike the page's other amounts" if "." in candidate.value else None
        if (
            re.search(rf"(?<![\d.,]){re.escape(candidate.value)}0(?!\d)", self.text)
            and "." in candidate.value
        ):
            return f"it was also read as {candidate.value}0, which may mean thousands"
        if self._has_cents and not re.search(r"\.\d\d$", candidate.value):
            return "it has no cents, unlike the page's other amounts"
        return None

    @functools.cached_property
    def _has_cents(self) -> bool:
        figures = {one.text for transcript in self.transcripts for one in transcript.printed}
        ends = Counter(len(end[1]) for text in figures if (end := re.search(r"\d[.,](\d+)$", text)))
        return ends[2] >= 3 + ends[3] * 2

    def _sightings_in_lines(self, field: Field) -> list[Observation]:
        found = []
        for transcript in self.transcripts:
            for text, label in dict(self._in_lines(field, transcript)).items():
                found.append(Observation(transcript.read, LINE, text, label, transcript.read.chance(text)))
        return found

    def _in_lines(self, field: Field, transcript: Transcript) -> list[tuple[str, str]]:
        if field.type == "currency":
            texts = transcript.lines if self.evidence.plain else [one.text for one in transcript.printed]
            return [(sign, "") for text in texts for sign in find_signs(text)]
        if field.type == "text":
            pairs = (pair for line in transcript.lines for pair in re.findall(r"([^:|]+):[ |]*([^|]+)", line))
            return [(text.strip(" ,"), label) for label, text in pairs if self._judge(field, label) == RIGHT]
        bare = self.evidence.plain and field.type == "date" and not (field.label_needed or field.optional)
        return [
            (one.text, one.label)
            for one in transcript.printed
            if one.kind == ("figure" if field.type in FIGURES else field.type)
            and self._judge(field, one.label) >= (UNKNOWN if bare else RIGHT)
        ]

    def _weigh_label(self, field: Field, candidate: Candidate) -> None:
        """Code's reading of the transcripts outranks the label that a form claims."""
        printed = {
            self._judge(field, one.label): one.label for _, one in self.occurrences(field, candidate.key)
        }
        claims = {
            self._judge(field, one.label): one.label for one in candidate.sightings if one.how != ANSWER
        }
        if RIGHT in printed and (RIGHT in claims or WRONG not in claims):
            candidate.label, candidate.label_text = RIGHT, printed[RIGHT]
        elif WRONG in claims or WRONG in printed:
            candidate.label, candidate.label_text = WRONG, claims.get(WRONG) or printed[WRONG]
        elif RIGHT in claims and self._heads_a_column(field, candidate, claims[RIGHT]):
            candidate.label, candidate.label_text = RIGHT, claims[RIGHT]
        else:
            candidate.label_text = claims.get(UNKNOWN) or printed.get(UNKNOWN, "")

    def _heads_a_column(self, field: Field, candidate: Candidate, label: str) -> bool:
        """A claimed label may stand above its value, if it is printed and beside no other value."""
        others = (found for key, found in self._index(field).items() if key != candidate.key.lstrip("-"))
        taken = any(words_of(one.label) == words_of(label) for found in others for _, one in found)
        return not taken and any(squeezed(label) in page for page in self._squeezed)

    def _judge(self, field: Field, label: str) -> int:
        return self.schema.judge_label(field, label)
