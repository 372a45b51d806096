"""Decides whether the words beside a value are a label of a given field."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable

RIGHT, UNKNOWN, WRONG = 1, 0, -1
_UNSPACED_LETTER = re.compile("[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u9fff\uac00-\ud7af]")  # no spaces in these


@functools.lru_cache(maxsize=4096)
def words_of(text: str) -> str:
    """Lower case, without accents or punctuation, one space between words."""
    if text.isascii():
        return " ".join(re.findall("[a-z0-9]+", text.lower()))
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = "".join(char if char.isalnum() or _UNSPACED_LETTER.match(char) else " " for char in plain).split()
    joined = ""
    for word in words:
        unspaced = _UNSPACED_LETTER.match(joined[-1:]) and _UNSPACED_LETTER.match(word)
        joined += word if unspaced or not joined else f" {word}"
    return joined


@functools.lru_cache(maxsize=4096)
def letters_of(text: str) -> tuple[str, list[int]]:
    """The letters and digits of `text`, without case or accents, and the place in `text` of each."""
    letters, places = [], []
    for place, char in enumerate(text):
        in_a_number = (
            char in ".," and text[place - 1 : place].isdigit() and text[place + 1 : place + 2].isdigit()
        )
        plain = char if in_a_number else _plain_letter(char)
        letters.append(plain)
        places += [place] * len(plain)
    return "".join(letters), places


@functools.lru_cache(maxsize=4096)
def _plain_letter(char: str) -> str:
    return words_of(char).replace(" ", "")


class Phrases:
    """Phrases to look for as whole words. A final * stands for the rest of a word.

    It uses `str.find`, since compiling a pattern for each list would take longer than reading a receipt.
    """

    def __init__(self, phrases: Iterable[str]) -> None:
        self._given = list(phrases)

    def __bool__(self) -> bool:
        return bool(self._phrases)

    @functools.cached_property
    def _phrases(self) -> list[tuple[str, bool]]:
        plain = ((words_of(phrase), phrase.endswith("*")) for phrase in self._given)
        return [(words, is_open) for words, is_open in plain if words]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The phrases' positions in `words_of(text)`. Of two that overlap, the first and longest wins."""
        words, found = words_of(text), []
        for phrase, is_open in self._phrases:
            start = words.find(phrase)
            while start >= 0:
                end = start + len(phrase)
                while is_open and words[end : end + 1].isalnum():
                    end += 1
                if _UNSPACED_LETTER.search(phrase) or not (
                    _is_letter(words, start - 1) or _is_letter(words, end)
                ):
                    found.append((start, end))
                start = words.find(phrase, start + 1)
        spans: list[tuple[int, int]] = []
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            if not spans or start >= spans[-1][1]:
                spans.append((start, end))
        return spans


@functools.lru_cache(maxsize=4096)
def judge_label(label: str, wanted: Phrases, unwanted: Phrases) -> int:
    """An unwanted phrase makes a label WRONG ("total qty"), unless a longer wanted one contains it."""
    hits = wanted.spans(label)
    for start, end in unwanted.spans(label):
        if not any(first <= start and end <= last and last - first > end - start for first, last in hits):
            return WRONG
    return RIGHT if hits else UNKNOWN


def _is_letter(words: str, place: int) -> bool:
    """Whether a letter of a script that has spaces stands at `place`."""
    return 0 <= place < len(words) and words[place].isalpha() and not _UNSPACED_LETTER.match(words[place])
