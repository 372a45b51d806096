"""--where: comparisons joined by `and`. A comparison with an unverified value is undecided (None)."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sight.errors import UsageError
from sight.records.collection import NUMERIC, RecordSet, Row
from sight.records.columns import Column, find_column
from sight.records.money import is_known_currency
from sight.records.typed_values import normalise
from sight.store.merge import ABSENT, REVIEW, VERIFIED, plain

MAX_LENGTH = 2000
_SYNTAX_HINT = 'Compare with = != < <= > >= or ~ (contains), as in "date >= 2025-03-01 and total > 50".'
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    **{"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<>": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_NAME = r"""(?:[\w.:-]+|"[^"]+")"""
_SIGN = r"\s*(?:[<>!=]=|<>|[<>=~])|\s+(?:contains|is)\s"
# `and` joins only where another comparison follows, so that Marks and Spencer needs no quotes.
_COMPARISON = re.compile(
    rf"""\s*(?P<name>{_NAME})(?P<sign>{_SIGN})\s*(?P<value>"[^"]*"|'[^']*'|[^<>=~]+?)"""
    rf"""\s*(?:$|(?P<joint>\band\b|\bor\b|&&|\|\|)(?=\s*{_NAME}(?:{_SIGN})))""",
    re.IGNORECASE,
)


@dataclass
class Condition:
    column: Column
    sign: str
    value: str

    def holds(self, row: Row) -> bool | None:
        found = self.column.read(row)
        if self.sign == "is":
            return bool(found["status"] == self.value)
        if found["status"] != VERIFIED or (self.column.name == "currency" and not is_known_currency(found)):
            return None
        if self.sign in ("~", "contains"):
            return plain(self.value) in plain(found["value"])
        # To compare a date with a month or a year, cut it to the same length.
        value = found["value"][: len(self.value)] if self.column.kind == "date" else found["value"]
        return _OPERATORS[self.sign](self.column.key(value), self.column.key(self.value))


@dataclass
class Selection:
    matching: list[Row] = field(default_factory=list)
    undecided: list[tuple[Row, Column]] = field(default_factory=list)  # with the column that is in doubt
    excluded: int = 0


def select(rows: Iterable[Row], conditions: Sequence[Condition]) -> Selection:
    selection = Selection()
    for row in rows:
        verdicts = [condition.holds(row) for condition in conditions]
        if False in verdicts:
            selection.excluded += 1
        elif None in verdicts:
            selection.undecided.append((row, conditions[verdicts.index(None)].column))
        else:
            selection.matching.append(row)
    return selection


def parse_conditions(
    record_set: RecordSet,
    expressions: Iterable[str],
    locale: str | None = None,
    amount: str | None = None,
    assumed: str | None = None,
) -> list[Condition]:
    conditions = []
    for name, sign, value in (part for text in expressions for part in _split(text)):
        column = find_column(record_set, name, amount, assumed)
        conditions.append(Condition(column, sign, _literal(column, sign, value, locale)))
    return conditions


def _split(text: str) -> list[tuple[str, str, str]]:
    if len(text) > MAX_LENGTH:
        raise UsageError(f"--where is longer than {MAX_LENGTH} characters")
    text, start = " ".join(text.split()), 0
    parts: list[tuple[str, str, str]] = []
    while start < len(text) or not parts:
        found = _COMPARISON.match(text, start)
        if not found:
            raise UsageError(f"cannot understand --where {text[:100]!r}", _SYNTAX_HINT)
        if (found["joint"] or "").lower() in ("or", "||"):
            raise UsageError(
                "--where joins comparisons with `and` only", "Use --by, or one run for each case."
            )
        parts.append((_unquoted(found["name"]), found["sign"].strip().lower(), _unquoted(found["value"])))
        start = found.end()
    return parts


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _literal(column: Column, sign: str, text: str, locale: str | None) -> str:
    if sign == "is":
        if text.lower() not in (VERIFIED, REVIEW, ABSENT):
            raise UsageError(f"`is` takes verified, review or absent, not {text!r}", _SYNTAX_HINT)
        return text.lower()
    if sign in ("~", "contains"):
        return text
    if column.period and column.period != "day":
        pattern, example = _PERIOD_FORMS[column.period]
        if not re.fullmatch(pattern, text.upper()):
            raise UsageError(f"{text!r} is not a {column.period}", f"Write it like {example}.")
        return text
    if column.kind == "date" and re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", text):
        return text
    if sign in ("<", "<=", ">", ">=") and column.kind not in (*NUMERIC, "date"):
        raise UsageError(
            f"{column.name} holds no numbers or dates, so {sign} does not apply", "Use =, != or ~."
        )
    if column.kind in (*NUMERIC, "date", "currency") and re.search(r"\b(and|or)\b", text, re.IGNORECASE):
        raise UsageError(f"cannot understand {text!r} as one value of {column.name}", _SYNTAX_HINT)
    return normalise(text, column.kind, locale)


_PERIOD_FORMS = {
    "week": (r"[0-9]{4}-W[0-5][0-9]", "2025-W09"),
    "month": (r"[0-9]{4}-(0[1-9]|1[0-2])", "2025-03"),
    "year": (r"[0-9]{4}", "2025"),
}
