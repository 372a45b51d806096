"""Tells which of several like strings on a page an answer means, by the words around it in both."""

from __future__ import annotations

import re
from itertools import combinations

from sight.ocr.languages import UNSPACED
from sight.ocr.matching import Occurrence, TextIndex
from sight.ocr.page import PageText

_TERM = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+(?:[.,:/-]\d+)*")
_FILLERS = frozenset(
    _TERM.findall(
        "a an the is are was were be of to in on at for and or with it its this that as by from has have "
        "what which how many much does shows show shown says say reads there image picture 的是为了有在，：、"
    )
)
_SENTENCE_END = re.compile(r"\n|[.!?;]\s|[。！？；]")
_COUNTED = re.compile(
    r"\b(there (are|is|were)|i (can )?(see|count)|counted|how many|in (total|all)|a total of|about|around"
    r"|roughly|approx\w*|estimated?|pixels)\b|[≈~] ?\W?\d|一共|总共|共有|大约",
    re.IGNORECASE,
)
_CALCULATED = re.compile(
    r"\b(sum(s|med)?|adds? up|add(ed|ing)|altogether|total(s|l?ing)|combined|together|average|difference"
    r"|comes? to|more than|less than|minus|plus|twice|would (be|cost))\b|[-+*×/] ?\S*\d\)? ?= "
    r"|之和|相加|加起来|平均|相差",
    re.IGNORECASE,
)
_NEAR = 8  # words on each side


def terms(text: str) -> list[str]:
    return [term for term in _TERM.findall(text.lower()) if term not in _FILLERS]


class Mention:
    """One use of an exact string in an answer, with the rest of its sentence."""

    def __init__(self, answer: str, start: int, end: int, quoted: bool, question: str) -> None:
        self.text = answer[start:end]
        self.quoted = quoted
        before = _SENTENCE_END.split(answer[max(0, start - 200) : start])[-1]
        after = _SENTENCE_END.split(answer[end : end + 200])[0]
        self.before, self.after = terms(before)[::-1][:_NEAR], terms(after)[:_NEAR]  # nearest first
        self.weights = dict.fromkeys(terms(question), 0.5)
        for side, share in ((self.after, 0.7), (self.before, 1.0)):  # a label more often comes first
            for distance, term in enumerate(side):
                self.weights[term] = max(self.weights.get(term, 0), share * 2 / (2 + distance))
        sentence = "" if quoted else f"{question} {before}0{after}"
        calculation = _CALCULATED.search(sentence)
        self.calculation = calculation[0].lower() if calculation else ""  # the words that suggest one
        self.sounds_worked_out = bool(calculation or _COUNTED.search(sentence))


class Surroundings:
    """The words near each place on a page."""

    def __init__(self, page: PageText, index: TextIndex) -> None:
        self._page = page
        self._index = index
        self._row_of = [at for at, row in enumerate(page.rows) for _ in row]
        self._nearby: dict[int, dict[str, float]] = {}

    def shared(self, mention: Mention, place: Occurrence) -> dict[str, float]:
        """The words that are near both, each with a weight of up to 1."""
        before, after = self._rest_of_line(place)
        near = dict(self._near_line(self._index.owners[place.start][0]))
        for side in (before, after):
            for distance, term in enumerate(side):
                near[term] = max(near.get(term, 0), 1 if distance == 0 else 0.8)
        return {term: weight * near[term] for term, weight in mention.weights.items() if term in near}

    def has_same_neighbour(self, mention: Mention, place: Occurrence) -> bool:
        """As in "line 42" and "line 47"."""
        before, after = self._rest_of_line(place)
        line = self._index.owners[place.start][0]
        if not before and line and self._row_of[line - 1] == self._row_of[line]:
            before = terms(self._page.lines[line - 1].text)[::-1]
        pairs = ((mention.before, before), (mention.after, after))
        return any(said and printed and said[0] == printed[0] for said, printed in pairs)

    def _rest_of_line(self, place: Occurrence) -> tuple[list[str], list[str]]:
        owners = self._index.owners
        first, last = place.start, place.end
        while first and owners[first - 1][0] == owners[place.start][0]:
            first -= 1
        while last < len(owners) and owners[last][0] == owners[place.end - 1][0]:
            last += 1
        return terms(self._index.printed(first, place.start))[::-1], terms(
            self._index.printed(place.end, last)
        )

    def _near_line(self, at: int) -> dict[str, float]:
        """The rest of its row, and a label just above or below it."""
        if at not in self._nearby:
            left, top, right, bottom = self._page.lines[at].box
            near: dict[str, float] = {}
            for other in range(max(0, at - 40), min(len(self._row_of), at + 40)):
                line = self._page.lines[other]
                stacked = line.box[0] < right and left < line.box[2]
                close = max(top - line.box[3], line.box[1] - bottom) < 1.5 * (bottom - top)
                weight = 0.8 if self._row_of[other] == self._row_of[at] else 0.5 if stacked and close else 0
                if weight and other != at:
                    near.update({term: max(weight, near.get(term, 0)) for term in terms(line.text)})
            self._nearby[at] = near
        return self._nearby[at]


def figure(text: str) -> float | None:
    """The value of a number or an amount. A separator before its last one or two digits is decimal."""
    match = re.fullmatch(r"[-+]?[$€£¥₹]?(\d{1,15}(?:[.,']\d{3}){0,5})(?:[.,](\d\d?))?[%€]?", text)
    return float(f"{re.sub('[^0-9]', '', match[1])}.{match[2] or 0}") if match else None


def is_arithmetic(value: float, stated: list[float], page: PageText) -> bool:
    """It is a sum, difference or product of the answer's other figures, or the sum of a printed column."""
    others = [each for each in stated if each != value]
    results = [sum(others)] if len(others) > 1 else []
    if len(others) <= 6:  # among many figures, some pair gives any result
        results += [result for a, b in combinations(others, 2) for result in (a + b, abs(a - b), a * b)]
    cells = [(word.box, each) for word in page.words if (each := figure(word.text)) is not None]
    for at, (box, total) in enumerate(cells[:200]):
        for below, each in cells[at + 1 : at + 200]:
            if below[0] < box[2] and box[0] < below[2]:
                total += each
                results.append(total)
    return any(abs(result - value) < 0.005 for result in results)
