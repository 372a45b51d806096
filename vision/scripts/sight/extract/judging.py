"""One judgement of all the evidence: fields, line items and the rules across them."""

from __future__ import annotations

import difflib
from collections import Counter
from decimal import Decimal
from typing import Any

from sight.extract.candidates import CandidateFinder
from sight.extract.evidence import Evidence, ItemRows, Observation
from sight.extract.field_values import as_figure, key_of, normalise
from sight.extract.rules import Outcome
from sight.extract.schema import FIGURES, Schema
from sight.extract.verdicts import (
    Verdict,
    apply_rules,
    broken,
    credit_by_rule,
    examine_value,
    judge_fields,
)
from sight.values.locales import Locale

Row = dict[str, Verdict]


class Judgement:
    def __init__(self, schema: Schema, evidence: Evidence, locale: Locale) -> None:
        self.page = page = CandidateFinder(schema, evidence, locale)
        self.checks: list[dict[str, Any]] = []
        numbers = sorted({table.read.view.page for table in evidence.tables})
        self.rows_by_page = {
            number: _judge_rows(page, [table for table in evidence.tables if table.read.view.page == number])
            for number in numbers
        }
        self.rows = [row for rows in self.rows_by_page.values() for row in rows]
        for number, row in enumerate(self.rows, 1):
            for rule, outcome in apply_rules(schema.item_rules, row, {}, page.text):
                if outcome.passed is False:
                    self._note(f"item {number}: {rule.name}", outcome)
        sums = self._item_sums()
        self.fields = judge_fields(page, sums)
        for rule, outcome in apply_rules(schema.rules, self.fields, sums, page.text):
            self._note(rule.name, outcome)
            for name in sums.keys() & set(outcome.names) if outcome.passed is False else ():
                for row in self.rows:
                    row[name.partition(".")[2]].doubt(broken(rule, outcome.detail))

    def items_worth_a_look(self, page: int) -> bool:
        return any(cell.worth_a_look for row in self.rows_by_page.get(page, ()) for cell in row.values())

    def _note(self, name: str, outcome: Outcome) -> None:
        self.checks.append({"check": name, "passed": outcome.passed, "detail": outcome.detail})

    def _item_sums(self) -> dict[str, Decimal]:
        evidence = self.page.evidence
        sums = {}
        for name, field in self.page.schema.item_fields.items():
            values = [best.value for row in self.rows if (best := row[name].best)]
            # With a page's rows missing, their sum says nothing.
            if field.type in FIGURES and values and not (evidence.plain or evidence.unread):
                sums[f"items.{name}"] = sum((as_figure(field, value) for value in values), Decimal(0))
        return sums


def _judge_rows(page: CandidateFinder, tables: list[ItemRows]) -> list[Row]:
    """The rows of the read with the most usual count of them, each beside its likes in the other reads."""
    counts = Counter(len(table.rows) for table in tables)
    base = max(reversed(tables), key=lambda table: (counts[len(table.rows)], len(table.rows)))
    versions = [[row] for row in base.rows]
    for table in tables:
        if table is not base:
            for here, there in _pairs(_signatures(page, base), _signatures(page, table)):
                versions[here].append(table.rows[there])
    rows = [_judge_row(page, row) for row in versions]
    if len(counts) > 1 and counts[len(base.rows)] < 2:
        reason = f"reads disagree on the number of rows: {' or '.join(map(str, counts))}"
        for cell in (cell for row in rows for cell in row.values() if cell.best):
            cell.doubt(reason)
    return rows


def _judge_row(page: CandidateFinder, versions: list[dict[str, Observation]]) -> Row:
    fields = page.schema.item_fields
    row = {
        name: Verdict(fields[name], page.group(fields[name], [one[name] for one in versions]))
        for name in fields
    }
    for rule in page.schema.item_rules:
        credit_by_rule(rule, row, {}, page.text)
    for name, cell in row.items():
        cell.rank()
        texts = [one[name].text for one in versions]
        if cell.best:
            examine_value(cell, texts.count(None), page)
        elif any(texts):
            cell.text = next(filter(None, texts))
            cell.doubt(f"{cell.text[:80]!r} is not a valid {cell.field.type}")
    return row


def _signatures(page: CandidateFinder, table: ItemRows) -> list[tuple[str, ...]]:
    fields = page.schema.item_fields.values()
    return [
        tuple(
            key_of(one, normalise(one, row[one.name].text or "", page.locale).value or "") for one in fields
        )
        for row in table.rows
    ]


def _pairs(first: list[tuple[str, ...]], second: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    """Equal rows, and between them the differing rows in their order."""
    blocks = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return [pair for _, a, b, c, d in blocks for pair in zip(range(a, b), range(c, d))]
