"""The arguments of `recall.py confirm`. argparse would take a value such as -12,50 for a flag."""

from __future__ import annotations

import os
from urllib.parse import unquote

from sight.errors import UsageError
from sight.records.confirm import Choice
from sight.text import clip
from sight.views.paths import IMAGE_ENDINGS
from sight.views.source import is_id

_USAGE = "Write: recall.py confirm ID FIELD VALUE [ID FIELD VALUE]..., with --absent in place of a VALUE."


def parse_choices(arguments: list[str]) -> tuple[list[Choice], str | None]:
    """The decisions and the --locale. A value may be several words; the next picture ends it."""
    groups: list[list[str]] = [[]]
    absent: set[int] = set()
    locale, literal, encoded, rest = None, False, False, arguments[::-1]
    while rest:
        word = rest.pop()
        flag, has_text, text = word.partition("=")
        if literal or not word.startswith("--") or (" " in flag):
            is_complete = len(groups[-1]) > (1 if len(groups) in absent else 2)
            if is_complete and (is_id(word) or (rest and _is_picture_file(word))):
                groups.append([])
            groups[-1].append(word)
        elif word == "--":
            literal = True
        elif word == "--encoded":
            encoded = True
        elif word == "--absent":
            absent.add(len(groups))
        elif flag in ("--locale", "--value") and (has_text or rest):
            text = text if has_text else rest.pop()
            if flag == "--locale":
                locale = text
            else:
                groups[-1].append(text)
        else:
            raise UsageError(f"unrecognized or incomplete argument: {clip(word, 100)}", _USAGE)
    if encoded:
        groups = [[*words[:1], *map(unquote, words[1:])] for words in groups]
    return [_choice(words, number in absent) for number, words in enumerate(groups, 1)], locale


def _is_picture_file(word: str) -> bool:
    return word.lower().endswith(IMAGE_ENDINGS) or ("." in word and os.path.isfile(word))


def _choice(words: list[str], is_absent: bool) -> Choice:
    if len(words) < 2 or bool(words[2:]) == is_absent:
        given = f": {clip(' '.join(words), 100)}" if words else ""
        raise UsageError(f"confirm takes an ID, a FIELD, and either a VALUE or --absent{given}", _USAGE)
    return Choice(words[0], words[1], None if is_absent else " ".join(words[2:]))
