"""Reads assets/locales.json, which tools/make_locales.py writes from the Unicode CLDR."""

from __future__ import annotations

import json
import re
import unicodedata
from functools import cache
from typing import Any

from sight.files import read_asset

# Any letter or combining mark. \w would cut Thai and Indic words at their vowel signs.
LETTER = r"[^\x00-@\[-`{-\xbf×÷،؛؟।׳״་።፣\u2000-\u2bff\u3000-\u303f֏฿៛৳؋]"


@cache
def facts() -> dict[str, Any]:
    data: dict[str, Any] = json.loads(read_asset("locales.json"))
    return data


def word_key(text: str) -> str:
    """The form in which words are looked up: letters only, in lower case, without Latin or Greek accents."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
    return re.sub("[\u0300-\u036f\u02bb\u02bcـ]", "", "".join(re.findall(LETTER, plain)))


def sign_key(text: str) -> str:
    """The form in which currency signs are looked up. Accents stay, or Kč would be kc."""
    visible = (char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
    return "".join(visible).lower().strip(". ")


def meanings(table: str, word: str, languages: tuple[str, ...] | None = None) -> list[int]:
    """The numbers that a word stands for in "months" or "multipliers", in these languages or in any."""
    found = _index(table).get(word, ())
    return list(dict.fromkeys(n for language, n in found if languages is None or language in languages))


@cache
def _index(table: str) -> dict[str, list[tuple[str, int]]]:
    index: dict[str, list[tuple[str, int]]] = {}
    for language, entry in facts()["languages"].items():
        for number, words in entry[table].items():
            for word in words.split():
                index.setdefault(word, []).append((language, int(number)))
    return index
