"""Small pieces of wording that every listing shares."""

from __future__ import annotations


def clip(text: object, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(str(text)[: length * 20].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
