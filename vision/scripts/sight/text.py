"""Small helpers for the text that scripts print."""

from __future__ import annotations

import re


def clip(text: object, length: int = 300, keep_lines: bool = False) -> str:
    """At most `length` characters of `text`, on one line unless `keep_lines`. An ellipsis marks the cut."""
    shown = str(text)
    if not keep_lines:
        # An error may echo a whole base64 picture before it gives the reason.
        shown = " ".join(re.sub(r"[A-Za-z0-9+/]{400,}", "…", shown).split(maxsplit=length))
    return shown if len(shown) <= length else shown[: length - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
