"""Prompts are text files in assets/prompts, with $names to fill in."""

from __future__ import annotations

import re

from sight.files import read_asset


def prompt(name: str, **values: str) -> str:
    """Filled in one pass, so that a $name inside a value stays text."""
    template = read_asset("prompts", f"{name}.txt").strip()
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], template) if values else template


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
