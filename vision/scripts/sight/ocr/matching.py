"""Finds a string on a page, exactly or nearly. Spaces are ignored, since OCR adds and drops them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sight.ocr.languages import UNSPACED
from sight.ocr.page import Words
from sight.raster.boxes import enclosing
from sight.raster.image import Box

_PLAIN_MARKS = str.maketrans("‘’´`“”„‐‑‒–—−。、", "''''\"\"\"------.,")
# A token may start at the end of one of these, or end at the start of one.
_BEFORE_TOKEN = re.compile(
    rf"""[{UNSPACED}"'(\[{{<>=;|*•$€£¥₹#@]|(?<!\d)[:,]|[:,](?!\d)|(?<=[^\W\d])[/\\]|\.\.+|^[A-Z]{{2,3}}(?=\d+[.,]\d\d)"""
    rf"|(?=[{UNSPACED}$€£¥₹])"
)
_AFTER_TOKEN = re.compile(
    rf"""[{UNSPACED}"'()\[\]{{}}<>=;|*€!]|(?<!\d)[:,]|[:,](?!\d)|[.?](?!\w)|(?<=[{UNSPACED}])|(?<=[)\]!])"""
    r"|(?<=[a-z]:\d):|(?<=[a-z]:\d\d):|(?<=[a-z]:\d\d\d):"
)


class Occurrence(NamedTuple):
    """Where a string is in a `TextIndex`, and how many characters differ."""

    distance: int
    start: int
    end: int


class TextIndex:
    """Lines as one string with no spaces, which knows each character's word and each token's ends."""

    def __init__(self, lines: Sequence[Words], ignore_case: bool = False) -> None:
        self.lines = lines
        self.owners: list[tuple[int, int, int]] = []  # for each character: line, word and place in the word
        self.starts: set[int] = set()
        self.ends: set[int] = set()
        parts = []
        for line_at, words in enumerate(lines):
            for word_at, word in enumerate(words):
                text, offset = squeezed(word.text), len(self.owners)
                self.starts.update([offset], (offset + mark.end() for mark in _BEFORE_TOKEN.finditer(text)))
                self.ends.update(
                    [offset + len(text)], (offset + mark.start() for mark in _AFTER_TOKEN.finditer(text))
                )
                self.owners += [(line_at, word_at, at) for at in range(len(text))]
                parts.append(lower(text) if ignore_case else text)
        self.text = "".join(parts)

    def places(self, wanted: str, slips: int = 0, whole: bool = True) -> list[Occurrence]:
        """Where a squeezed string is, with at most `slips` differences. Closest first; none overlap."""
        spans = {
            (start, end)
            for near in self._likely_starts(wanted, slips)
            for start in range(max(0, near - slips), near + slips + 1)
            if not whole or start in self.starts
            for end in range(start + max(1, len(wanted) - slips), start + len(wanted) + slips + 1)
            if (end in self.ends if whole else end <= len(self.text))
        }
        found = (
            Occurrence(edit_distance(wanted, self.text[start:end], slips), start, end) for start, end in spans
        )
        kept, taken = [], set[int]()
        for place in sorted(
            found, key=lambda place: (place.distance, abs(place.end - place.start - len(wanted)), place)
        ):
            if place.distance <= slips and taken.isdisjoint(range(place.start, place.end)):
                kept.append(place)
                taken.update(range(place.start, place.end))
        return kept

    def words_at(self, start: int, end: int) -> list[Words]:
        """The words that hold these characters, line by line."""
        by_line: dict[int, Words] = {}
        for line, word in dict.fromkeys(owner[:2] for owner in self.owners[start:end]):
            by_line.setdefault(line, []).append(self.lines[line][word])
        return list(by_line.values())

    def printed(self, start: int, end: int) -> str:
        """These characters with their spaces."""
        return "".join(
            " " + self.text[at] if at > start and self.owners[at][2] == 0 else self.text[at]
            for at in range(start, end)
        )

    def box(self, start: int, end: int) -> Box:
        """The box of these characters. Inside a word it is estimated from their widths."""
        boxes = []
        for line, word_at in dict.fromkeys(owner[:2] for owner in self.owners[start:end]):
            word = self.lines[line][word_at]
            inside = [owner[2] for owner in self.owners[start:end] if owner[:2] == (line, word_at)]
            widths = [2 if unicodedata.east_asian_width(char) == "W" else 1 for char in squeezed(word.text)]
            left, top, right, bottom = word.box
            unit = (right - left) / sum(widths)
            before, after = sum(widths[: inside[0]]), sum(widths[inside[-1] + 1 :])
            boxes.append((left + int(before * unit), top, right - int(after * unit), bottom))
        return enclosing(boxes)

    def _likely_starts(self, wanted: str, slips: int) -> Iterator[int]:
        """Cut into one piece more than there are slips, a string has a piece with none."""
        if len(wanted) <= slips:
            yield from self.starts
            return
        cuts = [len(wanted) * number // (slips + 1) for number in range(slips + 2)]
        for first, last in zip(cuts, cuts[1:]):
            at = self.text.find(wanted[first:last])
            while at >= 0:
                yield at - first
                at = self.text.find(wanted[first:last], at + 1)


def squeezed(text: str) -> str:
    """Without spaces, and with one form of each character that print has several forms of."""
    return "".join(unicodedata.normalize("NFKC", text.translate(_PLAIN_MARKS)).split())


def lower(text: str) -> str:
    """Lower case of the same length."""
    return "".join(char.lower()[0] for char in text)


def edit_distance(first: str, second: str, most: int) -> int:
    """Characters changed, added, dropped or swapped with a neighbour. Any count over `most` is `most + 1`."""
    same = 0
    for same, (one, other) in enumerate(zip(first + "\0", second + "\1")):  # noqa: B007
        if one != other:
            break
    first, second = first[same:], second[same:]
    if not (first and second) or abs(len(first) - len(second)) > most or most == 0:
        return min(max(len(first), len(second)), most + 1)
    rests = [(first[1:], second[1:]), (first[1:], second), (first, second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return 1 + min(edit_distance(*rest, most - 1) for rest in rests)
