"""--mode table: the model names each cell's row and column, and code lays them out."""

from __future__ import annotations

from sight.errors import EXIT_NO
from sight.model.json_reply import recover_json, whole_objects
from sight.model.json_schema import (
    INTEGER,
    LONG_REPLY_TOKENS,
    TEXT_OR_NULL,
    misshapen,
    record,
    records,
    text_or_none,
)
from sight.model.reply import Reply
from sight.prompts import paragraphs
from sight.see.markdown import markdown_table
from sight.see.page_reader import PageReader
from sight.see.query import Answer, task_prompt
from sight.views.tiling import SHRINK

MOST_ROWS, MOST_COLUMNS = 2000, 200
UNREAD = "unknown"
_PLACE = {"table": INTEGER, "row": INTEGER, "column": INTEGER}
_SCHEMA = record(
    cells=records(**_PLACE, text=TEXT_OR_NULL),
    merged=records(**_PLACE, row_span=INTEGER, column_span=INTEGER),
)


class Table:
    def __init__(self, rows: list[list[str | None]], merged: list[dict[str, int]]) -> None:
        self.rows = rows
        self.merged = merged  # row and column from 1, row_span, column_span

    def extend(self, more: Table) -> None:
        self.merged += [{**span, "row": span["row"] + len(self.rows)} for span in more.merged]
        self.rows += more.rows

    def __str__(self) -> str:
        line = "merged: row {row}, column {column} spans {row_span} row(s) and {column_span} column(s)"
        return paragraphs(markdown_table(self.rows), "\n".join(line.format(**span) for span in self.merged))


def read(reader: PageReader) -> Answer:
    plan, task = reader.plan(SHRINK), task_prompt(reader.query)
    options = {"schema": _SCHEMA, "max_tokens": LONG_REPLY_TOKENS}
    if any(tile.too_small for tile in plan.tiles):
        reader.flaws.append("whole rows fit only in print too small to trust; read parts again with --region")
    blocks: list[Table | str] = []
    if not reader.tiled:
        blocks += read_tables(reader.read_whole(task, **options))
    for part in reader.read_parts(plan.tiles, lambda view: task, **options):
        for position, table in enumerate(read_tables(part.reply) if part.reply else []):
            last = blocks[-1] if blocks and position == 0 and not part.view.overlaps else None
            if isinstance(last, Table) and len(last.rows[0]) == len(table.rows[0]):
                last.extend(table)
            else:
                blocks.append(table)
        if part.gap:
            blocks.append(part.gap)
    tables = [vars(block) for block in blocks if isinstance(block, Table)]
    if not blocks:
        return Answer("no table was seen", {"tables": []}, verdict=EXIT_NO)
    return Answer(paragraphs(*map(str, blocks)), {"tables": tables})


def read_tables(reply: Reply) -> list[Table]:
    items = whole_objects(reply.text, "column")
    if not items and not (isinstance(whole := recover_json(reply.text), dict) and whole.get("cells") == []):
        raise misshapen(reply, "a table's cells")
    by_table: dict[str, list[dict[str, object]]] = {}
    for item in items:
        by_table.setdefault(str(item.get("table", 1)), []).append(item)
    try:
        return [
            _table(group, reply.complete) for group in by_table.values() if any("text" in i for i in group)
        ]
    except (KeyError, ValueError):
        raise misshapen(reply, "a table's cells") from None


def _table(items: list[dict[str, object]], complete: bool) -> Table:
    cells: dict[tuple[int, int], str | None] = {}
    merged = []
    # Some models count from 0, whatever they are asked.
    first_row, first_column = (
        min(1, *(int(str(item[axis])) for item in items)) for axis in ("row", "column")
    )
    for item in items:
        row, column = int(str(item["row"])) - first_row + 1, int(str(item["column"])) - first_column + 1
        spans = {name: int(str(item.get(name) or 1)) for name in ("row_span", "column_span")}
        if row > MOST_ROWS or column > MOST_COLUMNS:
            raise ValueError("not a place in a table")
        if "text" in item:
            text = text_or_none(item["text"])
            cells[row, column] = text if cells.get((row, column), text) == text else UNREAD
        if max(spans.values()) > 1:
            merged.append({"row": row, "column": column, **spans})
    height, width = (max(axis) for axis in zip(*cells))
    # What a cut-off reply never reached is not known to be empty.
    last = max(cells)
    return Table(
        [
            [
                cells.get((row, column), None if complete or (row, column) < last else UNREAD)
                for column in range(1, width + 1)
            ]
            for row in range(1, height + 1)
        ],
        merged,
    )
