"""Finds the figures and dates in lines of text, and the label beside each."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sight.extract.evidence import Evidence, PrintedValue, Reading, Transcript
from sight.extract.labels import words_of
from sight.raster.text_line import TextLine
from sight.values.amounts import find_numbers, plain_digits
from sight.values.currencies import find_signs
from sight.values.dates import find_dates

_MAX_LINES = 2000
_MAX_LINE_LENGTH = 2000
_LABEL_WORDS = 7
_COLUMN_GAP = " | "
_DESCRIPTION = re.compile(
    r"\W*(image description|th(e|is) (image|picture) (is|shows|depicts|contains))", re.I
)
# A count or a rate between a label and its value: Total (3 items) 12.00
_ASIDE = re.compile(r"(?<=[^\W\d]) ?\((?![^()]*\d[.,]\d\d\))[^()\d]{0,12}\d[^()]{0,12}\)(?=[ :|]*\D{0,4}\d)")
_TIME_OR_RATE = re.compile(r"\b\d\d?:\d\d(?::\d\d)?|\d+(?:[.,]\d+)? ?%")
# The sign before a number belongs to it; a dash that bullets a list does not.
_SIGN = r"(?:(?<![A-Za-z])[A-Za-z]{1,2})?[^\w\s|:(.,-]|(?<![A-Za-z])[A-Za-z]{1,3}\.?"
_LEAD = re.compile(rf"(?:(?<![^\s:])[-−△▲(])?(?:(?:{_SIGN}) ?)?[-−]?$")


def add_transcript(evidence: Evidence, read: Reading, lines: Iterable[TextLine]) -> Transcript:
    """The one way in which lines of text enter the evidence, whatever read them."""
    evidence.transcripts.append(parse_transcript(read, lines))
    return evidence.transcripts[-1]


def parse_transcript(read: Reading, given: Iterable[TextLine]) -> Transcript:
    lines = [line._replace(text=_tidy(text)) for line in given for text in line.text.splitlines()]
    lines = [line for line in lines[:_MAX_LINES] if words_of(line.text)]
    printed: list[PrintedValue] = []
    for number, line in enumerate(lines):
        found = _values(line.text)
        if len(found) == 1 and not found[0].label and number and not _values(lines[number - 1].text):
            found[0].label = _label(lines[number - 1].text)  # a label above its value
        printed += found
    if lines and _DESCRIPTION.match(lines[0].text):
        # A model that describes a receipt instead of copying it often invents a date.
        printed = [one for one in printed if one.kind != "date"]
        lines = [line for line in lines if not find_dates(line.text)]
    return Transcript(read, lines, printed)


def _tidy(line: str) -> str:
    """Removes Markdown, and writes every gap between columns the same way."""
    line = re.sub(r"\*\*|[`\"]|^\s*(?:[-*•]|#+) ", "", plain_digits(line[:_MAX_LINE_LENGTH]))
    return " ".join(re.sub(r"\t|\s\s+|\|", _COLUMN_GAP, line.strip()).split()).strip("| ")


def _values(line: str) -> list[PrintedValue]:
    line = _ASIDE.sub(" ", line)
    spans = [(*date.span(), "date") for date in find_dates(line)]
    if spans:
        line = find_dates(line)[0].string  # with Chinese numerals as digits
    rest = _TIME_OR_RATE.sub(lambda match: "_" * len(match[0]), line)
    for start, end, _ in spans:
        rest = rest[:start] + "_" * (end - start) + rest[end:]
    for figure in find_numbers(rest):
        start, end = figure.span()
        lead = _LEAD.search(rest, max(start - 7, 0), start)
        assert lead
        if find_signs(lead[0]) or not lead[0].strip("-−△▲("):
            start = lead.start() + (lead[0].startswith("(") and not rest.startswith(")", end))
        elif re.search(r"[\s:][-−]$", lead[0]):
            start -= 1
        elif re.search("[A-Za-z]$", lead[0]) and figure[0].isdigit():
            continue  # part of a code, such as C00241867
        closing = ")" if rest[start] == "(" else "-"
        end += rest.startswith(closing, end) and not rest[end + 1 : end + 2].isalnum()
        spans.append((start, end, "figure"))
    spans.sort()
    ends = [0, *(end for _, end, _ in spans)]
    return [
        PrintedValue(kind, line[start:end].strip(), _label(line[previous:start]))
        for previous, (start, end, kind) in zip(ends, spans)
    ]


def _label(before: str) -> str:
    """The last column of words in `before`; a currency sign alone is not one."""
    for column in reversed(before.split("|")):
        words = words_of(column)
        if re.search(r"[^\W\d]", words) and find_signs(words) != [words]:
            return " ".join(column.split()[-_LABEL_WORDS:]).strip(" :.,-=")
    return ""
