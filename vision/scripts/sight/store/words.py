"""Preparing text for the full-text index. Entries and queries pass through the same steps."""

from __future__ import annotations

import re

# Scripts that put no space between words, or join particles to them: Thai and Lao, Burmese, Khmer,
# kana and Han, Hangul, and the later Han blocks.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x2E80, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)


def fold(text: str) -> str:
    """Normalise letter case and character width."""
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFKC", text).casefold()


def indexable(text: str) -> str:
    """In scripts without spaces, make each character a word, so a phrase query finds words of any length.

    SQLite's trigram tokenizer needs version 3.34 and three characters, and most Chinese words have two.
    Numbers are set apart as well, so that 80.90 is found in RM80.90.
    """
    text = fold(text).replace("\0", " ")
    if not text.isascii():
        codes = [code for code in map(ord, set(text)) if any(low <= code <= high for low, high in _UNSPACED)]
        text = text.translate({code: f" {chr(code)} " for code in codes})
    return " ".join(re.split("([0-9]+)", text))


def kind_token(schema: str | None) -> str:
    """A schema's name as one token that no stemming changes."""
    return "answer" if schema is None else f"s{fold(schema).encode('utf-8', 'replace').hex()}0"
