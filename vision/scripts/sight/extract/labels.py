"""Decides whether the words beside a value are a label of a given field."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable

RIGHT, UNKNOWN, WRONG = 1, 0, -1
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u9fff\uac00-\ud7af"  # scripts with no spaces between words


@functools.lru_cache(maxsize=512)
def words_of(text: str) -> str:
    """Lower case, without accents or punctuation, one space between words."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    spaced = re.sub(f"[^\\w{_UNSPACED}]+|_", " ", plain)
    return re.sub(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", spaced).strip()


class Phrases:
    """Phrases to look for as whole words. A final * stands for the rest of a word."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = sorted((phrase for phrase in phrases if words_of(phrase)), key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._phrases)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_pattern_of, self._phrases)) or "(?!)")

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The positions of the phrases in `words_of(text)`."""
        return [match.span() for match in self._pattern.finditer(words_of(text))]


def judge_label(label: str, wanted: Phrases, unwanted: Phrases) -> int:
    """An unwanted phrase makes a label WRONG ("total qty"), unless a longer wanted one contains it."""
    hits = wanted.spans(label)
    for start, end in unwanted.spans(label):
        if not any(first <= start and end <= last and last - first > end - start for first, last in hits):
            return WRONG
    return RIGHT if hits else UNKNOWN


def _pattern_of(phrase: str) -> str:
    words = words_of(phrase)
    if re.search(f"[{_UNSPACED}]", words):
        return re.escape(words)
    letter = f"[^\\W\\d{_UNSPACED}]"
    return f"(?<!{letter}){re.escape(words)}" + (r"\w*" if phrase.endswith("*") else f"(?!{letter})")
