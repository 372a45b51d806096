"""Prompts are text files in assets/prompts, with $names to fill in."""

from __future__ import annotations

import re

from sight.files import read_asset
from sight.see.query import Query


def prompt(name: str, **values: str) -> str:
    """Filled in one pass, so that a $name inside a value stays text."""
    template = read_asset("prompts", f"{name}.txt").strip()
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], template) if values else template


def task_prompt(ask: Query, **values: str) -> str:
    """A free question, or a mode's prompt with the question as its focus."""
    if ask.instructions is None and ask.mode is None:
        return prompt("question", question=ask.question)
    task = ask.instructions or prompt(str(ask.mode), **values)
    focus = prompt("focus", question=ask.question) if ask.question else ""
    return paragraphs(prompt("honesty"), task, focus)


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
