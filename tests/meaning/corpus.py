"""The descriptions and queries on which search by meaning is measured."""

import re
from pathlib import Path
from typing import NamedTuple, Optional


class Case(NamedTuple):
    query: str
    target: Optional[str]  # None: nothing stored is related


def _lines(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


DESCRIPTIONS = _lines("descriptions.txt")


def cases(wanted):
    for name, query, *start in (line.split("\t") for line in _lines("queries.tsv")):
        if name == wanted:
            (target,) = [one for one in DESCRIPTIONS if one.startswith(start[0])] if start else [None]
            yield Case(query, target)


def words_of(text):
    """Each Chinese character counts as a word, which is stricter than it needs to be."""
    return set(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.casefold()))
