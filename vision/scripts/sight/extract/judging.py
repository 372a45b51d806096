"""Judges all the evidence on an image: fields, line items and the rules across them."""

from __future__ import annotations

import difflib
from collections import Counter
from decimal import Decimal
from typing import Any

from sight.extract.candidates import CandidateFinder
from sight.extract.evidence import ItemRows, Observation
from sight.extract.field_values import as_figure, key_of, normalise
from sight.extract.rules import Outcome, rule_error
from sight.extract.schema import FIGURES
from sight.extract.verdicts import Verdict, apply_rules, check_value, judge_fields, mark_by_rule

Row = dict[str, Verdict]


class Judgement:
    def __init__(self, finder: CandidateFinder) -> None:
        self.finder = finder
        schema, evidence = finder.schema, finder.evidence
        self.checks: list[dict[str, Any]] = []
        self.rows_by_page = {
            number: _judge_rows(finder, [one for one in evidence.tables if one.read.view.page == number])
            for number in sorted({table.read.view.page for table in evidence.tables})
        }
        self.rows = [row for rows in self.rows_by_page.values() for row in rows]
        for number, row in enumerate(self.rows, 1):
            for rule, outcome in apply_rules(schema.item_rules, row, {}, finder.text):
                if outcome.passed is False:
                    self._add_check(f"item {number}: {rule.name}", outcome)
        sums = self._item_sums()
        self.fields = judge_fields(finder, sums)
        for rule, outcome in apply_rules(schema.rules, self.fields, sums, finder.text):
            self._add_check(rule.name, outcome)
            for name in sums.keys() & set(outcome.names) if outcome.passed is False else ():
                for row in self.rows:
                    row[name.partition(".")[2]].doubt(rule_error(rule, outcome.detail))

    def items_need_reread(self, page: int) -> bool:
        return any(cell.needs_reread for row in self.rows_by_page.get(page, ()) for cell in row.values())

    def _add_check(self, name: str, outcome: Outcome) -> None:
        self.checks.append({"check": name, "passed": outcome.passed, "detail": outcome.detail})

    def _item_sums(self) -> dict[str, Decimal]:
        sums = {}
        for name, field in self.finder.schema.item_fields.items():
            values = [best.value for row in self.rows if (best := row[name].best)]
            # The sum means nothing if some page's rows are missing.
            if field.type in FIGURES and values and self.finder.has_forms and not self.finder.evidence.unread:
                sums[f"items.{name}"] = sum((as_figure(field, value) for value in values), Decimal(0))
        return sums


def _judge_rows(finder: CandidateFinder, tables: list[ItemRows]) -> list[Row]:
    """Takes the rows of a read with the most common row count, and compares the other reads with it."""
    counts = Counter(len(table.rows) for table in tables)
    base = max(reversed(tables), key=lambda table: (counts[len(table.rows)], len(table.rows)))
    versions = [[row] for row in base.rows]
    for table in tables:
        if table is not base:
            for here, there in _pairs(_row_keys(finder, base), _row_keys(finder, table)):
                versions[here].append(table.rows[there])
    rows = [_judge_row(finder, row) for row in versions]
    if len(counts) > 1 and counts[len(base.rows)] < 2:
        reason = f"reads disagree on the number of rows: {' or '.join(map(str, counts))}"
        for cell in (cell for row in rows for cell in row.values() if cell.best):
            cell.doubt(reason)
    return rows


def _judge_row(finder: CandidateFinder, versions: list[dict[str, Observation]]) -> Row:
    fields = finder.schema.item_fields
    row = {name: Verdict(f, finder.group(f, [one[name] for one in versions])) for name, f in fields.items()}
    for rule in finder.schema.item_rules:
        mark_by_rule(rule, row, {}, finder.text)
    for name, cell in row.items():
        cell.rank()
        texts = [one[name].text for one in versions]
        if cell.best:
            check_value(cell, texts.count(None), finder)
        elif any(texts):
            cell.text = next(filter(None, texts))
            cell.doubt(f"{cell.text[:80]!r} is not a valid {cell.field.type}")
    return row


def _row_keys(finder: CandidateFinder, table: ItemRows) -> list[tuple[str, ...]]:
    fields = finder.schema.item_fields.values()
    return [
        tuple(key_of(f, normalise(f, row[f.name].text or "", finder.locale).value or "") for f in fields)
        for row in table.rows
    ]


def _pairs(first: list[tuple[str, ...]], second: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    """Pairs the indexes of equal rows, and pairs the rows between those in order."""
    blocks = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return [pair for _, a, b, c, d in blocks for pair in zip(range(a, b), range(c, d))]
