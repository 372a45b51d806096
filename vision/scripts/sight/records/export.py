"""Records, line items and sums as worksheets. Each row states whether it needs review."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sight.errors import UsageError
from sight.records.collection import ITEM, NUMERIC, RecordSet, Row, as_date
from sight.records.columns import Column, find_column, week_start
from sight.records.duplicates import duplicate_note, duplicates_by_image
from sight.records.filters import Condition, select
from sight.records.money import currency_of
from sight.records.sums import UNGROUPED_LABELS, Sums
from sight.records.worksheet import Cell, Worksheet
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Field, as_decimal, candidates_of

_LEFT_OUT = {
    REVIEW: "not summed: under review",
    ABSENT: "not summed: absent",
    "undecided": "not summed: may or may not match the filter",
    "failed": "not summed: could not be read",
    "skipped": "not summed: skipped",
}
_NO_STORE = "the store could not be read, so values that the user confirmed are missing"


class Export:
    """Builds the worksheets. A row is kept and marked if --where tests a value that is not verified."""

    def __init__(
        self,
        record_set: RecordSet,
        conditions: Sequence[Condition],
        order: Column | None,
        assumed: str | None,
    ) -> None:
        if any(column.of_items for column in [*(one.column for one in conditions), *filter(None, [order])]):
            raise UsageError("an export is filtered and sorted by a record's own fields, not by its items")
        selection = select(record_set.rows(), conditions)
        self._book, self._assumed = record_set, assumed
        self._undecided = {row.record["image"]: column for row, column in selection.undecided}
        kept = {row.record["image"] for row in selection.matching} | self._undecided.keys()
        self.rows = [row for row in record_set.rows() if row.record["image"] in kept]
        if order:
            self.rows.sort(key=lambda row: _sort_key(row, order))

    def records(self) -> Worksheet:
        columns = self._columns(of_items=False)
        duplicates = duplicates_by_image(self._book.records)
        rows = []
        for row in self.rows:
            image = row.record["image"]
            notes = [duplicate_note(duplicates[image])] if image in duplicates else []
            rows.append(self._cells(row, columns, notes))
        blanks = [Cell(None)] * len(columns)
        for status, lines in (("failed", self._book.failed), ("skipped", self._book.skipped)):
            for line in lines:
                flag, note = Cell(status, status == "failed"), Cell(str(line.get("error", "")))
                rows.append([Cell(line["source"]), *blanks, flag, note, Cell(None)])
        header = ["source", *(one.title for one in columns), "status", "notes", "image"]
        return Worksheet("Records", header, rows)

    def items(self) -> Worksheet:
        context = [find_column(self._book, name) for name in ("merchant", "date") if name in self._book.types]
        columns = [*context, *self._columns(of_items=True)]
        rows = []
        for record in (row.record for row in self.rows):
            for number in range(1, len(record.get("items") or ()) + 1):
                source, *cells = self._cells(Row(record, number), columns, [])
                rows.append([source, Cell(Decimal(number)), *cells])
        titles = [column.title.removeprefix(ITEM) for column in columns]
        return Worksheet("Items", ["source", "row", *titles, "status", "notes", "image"], rows)

    def _columns(self, of_items: bool) -> list[Column]:
        types = {name: kind for name, kind in self._book.types.items() if name.startswith(ITEM) == of_items}
        amounts = [name for name, kind in types.items() if kind == "amount"]
        preferred = [name for name in amounts if name in ("total", "items.amount")]
        main = next(iter(preferred or amounts), None)
        names = list(types)
        if main and "currency" not in names:
            shown = (currency_of(row, main, self._assumed) for row in self._book.rows(of_items))
            names += ["currency"] * any(currency["status"] != ABSENT for currency in shown)
        return [find_column(self._book, name, main, self._assumed) for name in names]

    def _cells(self, row: Row, columns: list[Column], notes: list[str]) -> list[Cell]:
        fields = [(column, column.read(row)) for column in columns]
        notes = [_review_note(one, field) for one, field in fields if field["status"] == REVIEW] + notes
        if row.record["image"] in self._undecided:
            column = self._undecided[row.record["image"]]
            notes.append(f"may not match the filter: {column.name} is not verified")
        notes += [f"{one.title}: {field['warning']}" for one, field in fields if field.get("warning")]
        if self._book.store_error:
            notes.append(_NO_STORE)
        has_verified = any(field["status"] == VERIFIED for _, field in fields)
        status = REVIEW if notes else VERIFIED if has_verified else ABSENT
        is_doubtful = bool(notes)
        notes += [
            f"{column.title}: confirmed by the user" for column, field in fields if field.get("confirmed")
        ]
        return [
            Cell(row.record.get("source")),
            *(
                Cell(_typed(field.get("value"), column.kind), field["status"] == REVIEW)
                for column, field in fields
            ),
            Cell(status, is_doubtful),
            Cell("; ".join(notes)),
            Cell(row.record["image"]),
        ]


def totals_sheet(sums: Sums) -> Worksheet:
    """A row for each group, then the totals, then counts of the values left out of the sums."""
    has_weeks = bool(sums.by) and sums.by[0].period == "week"
    titles = [*(column.title for column in sums.by), *["monday"] * has_weeks] or ["group"]
    rows = []
    for subtotal in [*sums.groups, *sums.totals]:
        labels = [
            Cell(_typed(text, one.kind), text in UNGROUPED_LABELS.values())
            for text, one in zip(subtotal.labels, sums.by)
        ]
        if has_weeks and labels and not labels[0].doubtful:
            labels.append(Cell(as_date(week_start(subtotal.labels[0]))))
        currency = Cell(subtotal.currency, (subtotal.currency or "").endswith("?"))
        figures = [currency, Cell(subtotal.sum), Cell(Decimal(subtotal.count))]
        rows.append([*_padded(labels or [Cell("all verified")], len(titles)), *figures])
    remarks = {text: len(sums.left_out[name]) for name, text in _LEFT_OUT.items()}
    remarks["pictures that may repeat a receipt"] = sum(
        one["count"] - 1 for one in sums.warnings["lookalikes"]
    )
    remarks["confirmed values that an earlier release may have misread"] = len(
        sums.warnings["confirmed_unsure"]
    )
    if sums.store_error:
        rows.append(_padded([Cell(_NO_STORE, True)], len(titles) + 3))
    for text, count in remarks.items():
        if count:
            rows.append([*_padded([Cell(text, True)], len(titles) + 2), Cell(Decimal(count), True)])
    return Worksheet("Totals", [*titles, "currency", sums.field, "count"], rows)


def _padded(cells: list[Cell], length: int) -> list[Cell]:
    return cells + [Cell(None)] * (length - len(cells))


def _sort_key(row: Row, order: Column) -> tuple[Any, ...]:
    value = order.read(row).get("value")
    return (True,) if value is None else (False, *order.key(value))


def _typed(value: object, kind: str) -> Any:
    typed = as_decimal(value) if kind in NUMERIC else as_date(value) if kind == "date" else None
    return typed if typed is not None or value is None else str(value)


def _review_note(column: Column, field: Field) -> str:
    reason = str(field.get("reason") or "under review")
    others = [str(value) for value in candidates_of(field)[1:] if str(value) not in reason]
    return f"{column.title.removeprefix(ITEM)}: {reason}" + (f" (or {', '.join(others)})" if others else "")
