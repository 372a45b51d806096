"""Finds each field's candidates in the model's forms, and checks them against the lines of the page."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from decimal import Decimal

from sight.extract.candidates import Candidate
from sight.extract.document import DocumentText
from sight.extract.evidence import ANSWER, FORM, LINE, Observation, PrintedValue, Transcript
from sight.extract.field_values import key_of, normalise, pattern_error, squeezed
from sight.extract.labels import RIGHT, UNKNOWN, WRONG, judge_label, words_of
from sight.extract.ledger import TAX, TOTAL
from sight.extract.names import Spot, caption_of, find_similar, find_text, whole_text
from sight.extract.ocr_lines import observe_spots, observe_value
from sight.extract.schema import Field
from sight.values.currencies import find_signs
from sight.values.locales import Parsed

NAMES = ("merchant", "buyer")  # fields whose value takes up its whole line
_SIMILAR = 0.7


class CandidateFinder(DocumentText):
    """Goes by the forms. line_finder.py does without them."""

    def candidates(self, field: Field) -> list[Candidate]:
        observations = self.evidence.observations.get(field.name, [])
        # Forms find a field better than label words do, so search the lines only if forms gave nothing.
        if not (self.has_forms and any(one.text for one in observations)):
            observations = observations + self.observe_lines(field)
        found = self.group(field, observations)
        for candidate in list(found):
            self._add_witness(field, candidate, found)
        if self.is_total(field):
            self._add_likeliest_total(field, found)
        for candidate in found:
            self._set_label(field, candidate)
            if field.type == "amount":
                self._weigh_by_arithmetic(field, candidate)
        return found

    def group(self, field: Field, observations: list[Observation]) -> list[Candidate]:
        """Makes one candidate of all the observations that have the same value."""
        found: list[Candidate] = []
        for observation in observations:
            self.add(field, observation, found)
        return found

    def add(self, field: Field, observation: Observation, found: list[Candidate]) -> Candidate | None:
        """Adds `observation` to the candidate with its value, or to a new one. None if it has no value."""
        parsed = normalise(field, observation.text or "", self.locale)
        if not observation.text or parsed.value is None:
            return None
        key = key_of(field, parsed.value)
        candidate = next((one for one in found if one.key == key), None)
        if candidate is None:
            candidate = Candidate(
                key, self._with_printed_doubt(field, key, parsed, observation.text), observation.text
            )
            candidate.grounded = observation.how == LINE or self._is_grounded(field, candidate)
            candidate.flaw = self.find_flaw(field, candidate)
            found.append(candidate)
        if not (
            observation.read.is_ocr and any(one.read is observation.read for one in candidate.observations)
        ):
            candidate.observations.append(observation)
        return candidate

    def dispute(self, field: Field, seen: Observation, candidate: Candidate, found: list[Candidate]) -> None:
        """OCR has `seen` where the model read `candidate`."""
        rival = self.add(field, seen, found)
        if rival and rival is not candidate:
            rival.disputes = candidate

    def find_flaw(self, field: Field, candidate: Candidate) -> str | None:
        return pattern_error(field, candidate.value, candidate.text)

    def observe_lines(self, field: Field) -> list[Observation]:
        observations: list[Observation] = []
        for transcript in self.transcripts:
            seen = {one.text: one for one in reversed(self.values_in_lines(field, transcript))}
            observations += reversed(seen.values())
        return observations

    def values_in_lines(self, field: Field, transcript: Transcript) -> list[Observation]:
        if field.type == "currency":
            signs = ((sign, one) for one in transcript.printed for sign in find_signs(one.text))
            return [observe_spots(transcript, [_spot_of(one)], sign) for sign, one in signs]
        if field.type == "text":
            return [
                observe_spots(transcript, [Spot(number, *pair.span(2))], pair[2].strip(" ,"), pair[1])
                for number, line in enumerate(transcript.texts)
                for pair in re.finditer(r"([^:|]+):[ |]*([^|]+)", line)
                if self.judge(field, pair[1]) == RIGHT
            ]
        labelled = (one for one in self._of_kind(field, transcript) if self.judge(field, one.label) == RIGHT)
        return [observe_value(transcript, one) for one in labelled if self._is_news(field, transcript, one)]

    def _with_printed_doubt(self, field: Field, key: str, parsed: Parsed, text: str) -> Parsed:
        """A model that writes 05/03/18 as 2018-03-05, or drops a "Cr", must not thereby settle it."""
        places = [] if parsed.doubt else self.occurrences(field, key)
        places = [place for place in places if place[0].read.is_ocr] or places
        printed = [normalise(field, one.text, self.locale) for _, one in places if one.text not in text]
        if printed and len(printed) == len(places) and all(one.doubt for one in printed):
            others = {printed[0].value, *printed[0].others} - {parsed.value}
            return Parsed(parsed.value, printed[0].doubt, tuple(sorted(filter(None, others))))
        return parsed

    def _is_news(self, field: Field, transcript: Transcript, value: PrintedValue) -> bool:
        """OCR sees every figure on the page. Most that follow a label word are codes, counts or zeros."""
        if not (transcript.read.is_ocr and field.type == "amount"):
            return True
        ledger = self.total_judges[0].ledger
        if field.name == TAX and TOTAL in ledger.kinds_of(value.label):
            return False  # a total that names its tax
        amount = ledger.amounts.get(value)
        if amount is None or not self.has_forms:
            return amount is not None
        return not field.optional or (bool(amount) and not self._is_taken(field, value))

    def _is_grounded(self, field: Field, candidate: Candidate) -> bool:
        text = candidate.text
        if field.type == "choice":  # a choice is not printed, but a transcript shows the model can see
            return any(not one.read.is_ocr for one in self.transcripts)
        if field.type == "currency":
            return bool(self._signs_of(candidate.key, self.text))
        if self.occurrences(field, candidate.key):
            return True
        if field.type == "text" or not re.search(r"\d", text):
            return any(next(find_text(transcript, text), None) for transcript in self.transcripts)
        # 1 234,50 may be one figure or two, and a date may run over two lines.
        whole = re.compile(rf"(?<![\d.,]){re.escape(' '.join(text.split()))}(?![.,]?\d)")
        return bool(whole.search(" ".join(self.lines)))

    def _add_witness(self, field: Field, candidate: Candidate, found: list[Candidate]) -> None:
        """Adds what OCR has at the place of a value that the model gave: the same value, or a rival."""
        if candidate.ocr and field.type != "text":
            return
        pages = [one for one in self.ocr_pages if one.read.view.page in candidate.pages]
        if field.type == "currency":
            for page in pages:
                for number, line in enumerate(page.texts):
                    if signs := self._signs_of(candidate.key, line):
                        start = max(line.lower().find(signs[0]), 0)
                        spot = Spot(number, start, start + len(signs[0]))
                        self.add(field, observe_spots(page, [spot], candidate.text), found)
                        return
        elif field.type == "text" or not re.search(r"\d", candidate.text):
            if field.type != "choice":
                self._witness_text(field, candidate, found)
        else:
            self._witness_figure(field, candidate, pages, found)

    def _witness_text(self, field: Field, candidate: Candidate, found: list[Candidate]) -> None:
        places = [(one, spots) for one in self.transcripts for spots in find_text(one, candidate.text)]
        places = [place for place in places if place[0].read.is_ocr] or places
        wholes = [whole_text(one, spots, field.name in NAMES) for one, spots in places]
        if None in wholes:
            captions = [
                (caption_of(one, spots[0]), one, spots)
                for (one, spots), whole in zip(places, wholes)
                if not whole
            ]
            caption, transcript, spots = max(captions, key=lambda place: self.judge(field, place[0]))
            if transcript.read.is_ocr:
                label = caption if judge_label(caption, field.labels, field.not_labels) == WRONG else ""
                self.add(field, observe_spots(transcript, spots, candidate.text, label), found)
                return
        elif places and wholes[0]:
            candidate.flaw = f"it is only a part of what is printed, {wholes[0][:120]!r}"
            transcript = places[0][0]
            spots = next(find_text(transcript, wholes[0]), places[0][1])
            self.add(field, observe_spots(transcript, spots, wholes[0]), found)
            return
        for page in self.ocr_pages:
            if page.read.view.page in candidate.pages and (spot := find_similar(page, candidate.text)):
                self.dispute(field, observe_spots(page, [spot]), candidate, found)

    def _witness_figure(
        self, field: Field, candidate: Candidate, pages: Sequence[Transcript], found: list[Candidate]
    ) -> None:
        claimed = {words_of(one.label) for one in candidate.observations if one.how == FORM} - {""}
        printed = [(page, one) for page in pages for one in self._of_kind(field, page)]
        named = [(page, one) for page, one in printed if words_of(one.label) in claimed]
        same = [(page, one) for page, one in self.occurrences(field, candidate.key) if page in pages]
        lines = {(page, one.line) for page, one in named}
        there = [(page, one) for page, one in same if (page, one.line) in lines]
        there = there or [(page, one) for page, one in same if self.judge(field, one.label) == RIGHT]
        if field.type == "amount":
            named = [(page, one) for page, one in named if one in self.total_judges[0].ledger.amounts]
        if there or (same and not named):
            # If OCR has it only with the other sign, that is a rival.
            signed = [
                place for place in there or same if self.signed_key(field, place[1].text) == candidate.key
            ]
            best = max(signed or there or same, key=lambda place: self.judge(field, place[1].label))
            self.dispute(field, observe_value(*best), candidate, found)
            return
        if not self.has_forms:
            return
        free = [place for place in named or printed if named or not self._is_taken(field, place[1])]
        alike = [
            (likeness(one.text, candidate.text) + (self.judge(field, one.label) == RIGHT) / 4, n)
            for n, (_, one) in enumerate(free)
        ]
        if alike and (named or max(alike)[0] >= _SIMILAR):
            self.dispute(field, observe_value(*free[max(alike)[1]]), candidate, found)

    def _add_likeliest_total(self, field: Field, found: list[Candidate]) -> None:
        """The line that the arithmetic picks is a candidate, if nobody gave one that could be the total."""
        for judge in self.total_judges[: 1 if self.ocr_pages else None]:
            given = (Decimal(one.value) for one in found)
            needed = all(map(judge.other_role, given)) or (not self.has_forms and bool(self.ocr_pages))
            entry = judge.choice
            if not (needed and entry and (judge.is_shown(entry.value) or self.ocr_pages)):
                continue
            if candidate := self.add(field, observe_value(entry.transcript, entry.printed), found):
                candidate.favoured = True

    def _weigh_by_arithmetic(self, field: Field, candidate: Candidate) -> None:
        value = Decimal(candidate.value)
        if self.is_total(field):
            for judge in self.judges_of(value):
                line = judge.line_of(value)
                assert line
                candidate.flaw = candidate.flaw or judge.other_role(value)
                if judge.is_shown(value) or (TOTAL in line.kinds and candidate.label == UNKNOWN):
                    candidate.label, candidate.label_text = RIGHT, line.label
                    candidate.consistent |= judge.is_shown(value)
                if line.transcript.read.is_ocr and candidate.ocr:
                    candidate.proved = judge.is_proved(value)
                    candidate.ocr.box = observe_value(line.transcript, line.printed).box
        elif field.name.endswith(TAX) and self.has_forms and candidate.label != RIGHT:
            claims = (self.judge(field, one.label) for one in candidate.observations if one.how == FORM)
            is_tax = WRONG not in claims and any(judge.ledger.is_tax(value) for judge in self.total_judges)
            candidate.label = RIGHT if is_tax else candidate.label

    def _set_label(self, field: Field, candidate: Candidate) -> None:
        """Sets the candidate's label. A label found in a transcript outranks one that a form claims."""
        found = self.occurrences(field, candidate.key)
        printed = {self.judge(field, one.label): one.label for _, one in found}
        claimed = (one.label for one in candidate.observations if one.how != ANSWER)
        claims = {self.judge(field, label): label for label in claimed}
        rows = (words_of(transcript.texts[one.line]) for transcript, one in found if not one.label)
        if RIGHT in claims and any(words_of(claims[RIGHT]) in row for row in rows):
            printed.setdefault(RIGHT, claims[RIGHT])  # a row of a table: VAT 19% | 100.00 | 19.00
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
        labelled = (
            transcript
            for found in others
            for transcript, one in found
            if words_of(one.label) == words_of(label)
        )
        taken = set(labelled)
        return any(
            squeezed(label) in squeezed(" ".join(one.texts)) for one in self.transcripts if one not in taken
        )


def _spot_of(value: PrintedValue) -> Spot:
    return Spot(value.line, value.start, value.start + len(value.text))


def likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, re.sub(r"\D", "", first), re.sub(r"\D", "", second)).ratio()
