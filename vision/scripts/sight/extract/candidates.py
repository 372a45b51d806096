"""The values that a field may have, each with the evidence for and against it."""

from __future__ import annotations

import re
from typing import Any

from sight.extract.evidence import ANSWER, LINE, Evidence, Observation, PrintedValue, Transcript
from sight.extract.field_values import key_of, normalise, page_locale, pattern_error, squeezed
from sight.extract.labels import RIGHT, UNKNOWN, WRONG, words_of
from sight.extract.schema import FIGURES, Field, Schema
from sight.raster.boxes import overlap
from sight.raster.image import Box
from sight.values.currencies import find_currency, find_signs
from sight.values.locales import Locale, Parsed
from sight.views.strips import STRIP

MIN_PROBABILITY = 0.5  # below this, the model thought another digit about as likely
_SAME_PLACE = 0.3


class Candidate:
    def __init__(self, key: str, parsed: Parsed, text: str) -> None:
        self.key = key
        self.parsed = parsed
        self.text = text  # as it was first read
        self.value = str(parsed.value)
        self.observations: list[Observation] = []
        self.grounded = False  # a transcript contains it
        self.label = UNKNOWN
        self.label_text = ""
        self.flaw: str | None = None
        self.proved = False  # it is part of a correct sum of three or more figures
        self.consistent = False  # it is part of some equation that holds

    @property
    def places(self) -> set[tuple[int, str]]:
        return {one.read.place for one in self.observations}

    @property
    def pages(self) -> set[int]:
        return {page for page, _ in self.places}

    @property
    def sure_places(self) -> set[tuple[int, str]]:
        sure = (o for o in self.observations if o.probability is None or o.probability >= MIN_PROBABILITY)
        return {one.read.place for one in sure}

    @property
    def weight(self) -> float:
        """Used only to rank candidates, never to decide whether one is verified."""
        views = len(self.places) + (len(self.observations) - len(self.places)) / 4
        views -= (len(self.places) - len(self.sure_places)) / 2
        trust = {RIGHT: 1, UNKNOWN: 0.6, WRONG: 0.25}[self.label] * (1 if self.grounded else 0.7)
        return (views * trust + 3 * self.proved + self.consistent / 2) * (0.3 if self.flaw else 1)

    @property
    def box(self) -> Box | None:
        """A box that two views agree on, since one model box is unreliable; else the strip's box."""
        page = self.observations[0].read.view.page
        here = [one for one in self.observations if one.read.view.page == page]
        boxes = list({one.read.place: one.box for one in here if one.box}.values())
        for number, box in enumerate(boxes):
            if any(overlap(box, other) > _SAME_PLACE for other in boxes[:number]):
                return box
        return next((one.read.view.box for one in here if one.read.view.label.startswith(STRIP)), None)

    def describe(self) -> dict[str, Any]:
        views = list(dict.fromkeys(one.read.view.label for one in self.observations))
        return {"value": self.value, "text": self.text, "views": views}


class CandidateFinder:
    """Finds each field's candidates, reading numbers and dates the way that this image writes them."""

    has_forms = True  # small_model.py has the subclass for a model that cannot fill in forms

    def __init__(self, schema: Schema, evidence: Evidence, given: Locale) -> None:
        self.schema = schema
        self.evidence = evidence
        self.transcripts = evidence.usable_transcripts()
        self.lines = [line for transcript in self.transcripts for line in transcript.texts]
        self.text = "\n".join(self.lines)
        said = [
            one.text
            for name, observations in evidence.observations.items()
            for one in observations
            if one.text and schema.fields[name].type in ("amount", "date")
        ]
        self.locale = page_locale(self.lines + said if self.has_forms else self.lines, given)
        self._squeezed = [squeezed(" ".join(transcript.texts)) for transcript in self.transcripts]
        self._printed: dict[tuple[str, bool], dict[str, list[tuple[Transcript, PrintedValue]]]] = {}

    def candidates(self, field: Field) -> list[Candidate]:
        observations = self.evidence.observations.get(field.name, [])
        # Forms find a field better than label words do, so search the lines only if forms gave nothing.
        if not (self.has_forms and any(one.text for one in observations)):
            observations = observations + self._observe_lines(field)
        found = self.group(field, observations)
        for candidate in found:
            self._set_label(field, candidate)
        return found

    def group(self, field: Field, observations: list[Observation]) -> list[Candidate]:
        """Makes one candidate of all the observations that have the same value."""
        found: dict[str, Candidate] = {}
        for observation in observations:
            parsed = normalise(field, observation.text or "", self.locale)
            if observation.text and parsed.value is not None:
                key = key_of(field, parsed.value)
                candidate = found.setdefault(key, Candidate(key, parsed, observation.text))
                candidate.observations.append(observation)
        for candidate in found.values():
            candidate.grounded = self._is_grounded(field, candidate, candidate.text)
            candidate.flaw = self.find_flaw(field, candidate)
        return list(found.values())

    def occurrences(self, field: Field, key: str) -> list[tuple[Transcript, PrintedValue]]:
        """Where the transcripts contain a figure or a date. A minus sign is ignored."""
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
        if field.type == "choice":  # a choice is not printed, but a transcript shows the model can see
            return bool(self.transcripts)
        if field.type == "currency":
            in_a_line = any(one.how == LINE for one in candidate.observations)
            return in_a_line or self._shows_currency(candidate.key)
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

    def find_flaw(self, field: Field, candidate: Candidate) -> str | None:
        return pattern_error(field, candidate.value, candidate.text)

    def _observe_lines(self, field: Field) -> list[Observation]:
        return [
            Observation(transcript.read, LINE, text, label, transcript.read.probability(text))
            for transcript in self.transcripts
            for text, label in dict(self.values_in_lines(field, transcript)).items()
        ]

    def values_in_lines(self, field: Field, transcript: Transcript) -> list[tuple[str, str]]:
        if field.type == "currency":
            return [(sign, "") for one in transcript.printed for sign in find_signs(one.text)]
        if field.type == "text":
            pairs = (pair for line in transcript.texts for pair in re.findall(r"([^:|]+):[ |]*([^|]+)", line))
            return [(text.strip(" ,"), label) for label, text in pairs if self._judge(field, label) == RIGHT]
        kind = "figure" if field.type in FIGURES else field.type
        printed = (one for one in transcript.printed if one.kind == kind)
        return [(one.text, one.label) for one in printed if self._judge(field, one.label) == RIGHT]

    def _set_label(self, field: Field, candidate: Candidate) -> None:
        """Sets the candidate's label. A label found in a transcript outranks one that a form claims."""
        found = self.occurrences(field, candidate.key)
        printed = {self._judge(field, one.label): one.label for _, one in found}
        claimed = (one.label for one in candidate.observations if one.how != ANSWER)
        claims = {self._judge(field, label): label for label in claimed}
        if RIGHT in printed and (RIGHT in claims or WRONG not in claims):
            candidate.label, candidate.label_text = RIGHT, printed[RIGHT]
        elif WRONG in claims or WRONG in printed:
            candidate.label, candidate.label_text = WRONG, claims.get(WRONG) or printed[WRONG]
        elif RIGHT in claims and self._heads_a_column(field, candidate, claims[RIGHT]):
            candidate.label, candidate.label_text = RIGHT, claims[RIGHT]
        else:
            candidate.label_text = claims.get(UNKNOWN) or printed.get(UNKNOWN, "")

    def _heads_a_column(self, field: Field, candidate: Candidate, label: str) -> bool:
        """Whether `label` may be a column heading: it is printed, and beside no other value."""
        others = (found for key, found in self._index(field).items() if key != candidate.key.lstrip("-"))
        taken = any(words_of(one.label) == words_of(label) for found in others for _, one in found)
        return not taken and any(squeezed(label) in page for page in self._squeezed)

    def _judge(self, field: Field, label: str) -> int:
        return self.schema.judge_label(field, label)
