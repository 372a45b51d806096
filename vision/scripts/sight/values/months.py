"""The words in a date: names of months, and the words that only join its parts."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from sight.values.cldr import LETTER, facts, meanings, word_key
from sight.values.eras import PERSIAN_MONTHS

# Their months are known by any first three letters or more, and win where no locale is given.
_COMMON_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "id", "ms")
_JOINING = "of day the st nd rd th er o de del ngay thang thg nam r roku"
_AROUND = (
    "date dated datum fecha data time on at le el il den um las h hrs uhr t z utc gmt am pm a p m "
    "日期 日付 時 时 分 秒 วันที่ เวลา น"
)


def words_in(text: str) -> list[str]:
    return [key for word in re.findall(f"{LETTER}+", text) if (key := word_key(word))]


@lru_cache(maxsize=1024)
def months_named(text: str, languages: tuple[str, ...], rare: bool) -> tuple[int, ...]:
    """The months that `text` can name: "listopad" is November in Polish, and October in Croatian.

    Without `rare`, short Latin names from unexpected languages are left out: "2 LED 12" is no date.
    """
    words = words_in(text)
    spans = [(a, b) for a in range(len(words)) for b in range(len(words), a, -1)] if len(words) < 7 else []
    names = ["".join(words[a:b]) for a, b in spans if _known("date_words").issuperset(words[:a] + words[b:])]
    long_names = [name for name in names if len(name) > 2 or not name.isascii()]
    rare_names = [name for name in long_names if rare or len(name) > 4 or not name.isascii()]
    # The order matters: in Finland too, "Mar" is March and not marraskuu.
    lookups = (
        *(meanings("months", name, languages[:1]) for name in names),
        *(meanings("months", name, languages) for name in names),
        *(_begun(name, _COMMON_LANGUAGES) for name in long_names),
        *(_begun(name, languages) for name in long_names),
        *(meanings("months", name) for name in rare_names),
    )
    return tuple(next(filter(None, lookups), ()))


def persian_month(text: str) -> int | None:
    names = words_in(PERSIAN_MONTHS)
    name = word_key(text.replace("ي", "ی"))
    return names.index(name) + 1 if name in names else None


def only_joins(text: str) -> bool:
    return _known("date_words").issuperset(words_in(text))


def unknown_words(text: str) -> list[str]:
    """The words beside a date that are not a weekday, part of a time, or a word that joins its parts."""
    return [
        word
        for word in re.findall(f"{LETTER}+", text)
        if word_key(word) not in _AROUND_KEYS
        and word_key(word) not in _known("date_words")
        and word_key(word) not in _known("time_words")
    ]


_AROUND_KEYS = {"", *words_in(_AROUND)}


def _begun(name: str, languages: tuple[str, ...]) -> list[int]:
    """The months whose names begin so."""
    entries = (facts()["languages"].get(language, {}).get("months", {}) for language in languages)
    months = {int(n) for entry in entries for n, names in entry.items() if f" {name}" in f" {names}"}
    return sorted(months) if len(name) > 2 else []


@cache
def _known(kind: str) -> set[str]:
    words = " ".join(entry[kind] for entry in facts()["languages"].values())
    return {*words.split(), *_JOINING.split()}
