"""The rows of a truth file, whether it is JSON, JSON Lines or a spreadsheet's CSV."""

from __future__ import annotations

import csv
import io
from decimal import Decimal
from typing import Any

from sight.errors import UsageError
from sight.extract.labels import words_of
from sight.extract.user_files import parse_json, read_text

FILE_COLUMNS = (
    *("file", "filename", "file name", "file path", "path", "image", "image file", "image path", "source"),
    *("picture", "photo", "文件", "文件名", "图片"),
)
_MAX_BYTES = 64 << 20
_MAX_TITLE_ROWS = 50

Rows = list[tuple[str, dict[str, Any]]]  # each row with its position, such as "line 3", for messages


def read_rows(path: str) -> Rows:
    text = read_text(path, _MAX_BYTES)
    if text.startswith("PK"):
        raise UsageError(f"{path} is a workbook", 'Save its sheet as "CSV UTF-8".')
    rows = _from_json(text, path) if text.lstrip().startswith(("[", "{")) else _from_csv(text, path)
    if not rows:
        raise UsageError(f"{path} has no rows")
    return rows


def _from_json(text: str, path: str) -> Rows:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and lines[0][1].startswith("{") and lines[0][1].endswith("}"):
        found = [
            (f"line {n}", parse_json(line, f"{path}, line {n},", parse_float=Decimal)) for n, line in lines
        ]
    else:
        found = _entries(parse_json(text, path, parse_float=Decimal))
    for place, row in found:
        if not isinstance(row, dict):
            advice = 'Write rows like {"file": "a.jpg", "total": "8.50"}.'
            raise UsageError(f"{path}, {place}: not an object", advice)
    return found


def _entries(data: Any) -> list[tuple[str, Any]]:
    if isinstance(data, dict):
        if any(words_of(key) in FILE_COLUMNS and isinstance(value, str) for key, value in data.items()):
            return [("row 1", data)]
        lists = [value for value in data.values() if isinstance(value, list)]
        if len(lists) != 1:  # file names as keys
            return [(k, {**row, "file": k} if isinstance(row, dict) else row) for k, row in data.items()]
        data = lists[0]
    return [(f"row {number}", row) for number, row in enumerate(data, 1)]


def _from_csv(text: str, path: str) -> Rows:
    """Tries each separator until a row has a column for the file name. That row is the header."""
    for separator in ",;\t|":
        stream = io.StringIO(text, newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
        header: list[str] = []
        rows: Rows = []
        try:
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                place = f"line {reader.line_num}"
                if header and any(cells) and cells != header:
                    rows.append((place, _by_header(header, cells, f"{path}, {place}")))
                elif (
                    not header and sum(map(bool, cells)) > 1 and set(map(words_of, cells)) & set(FILE_COLUMNS)
                ):
                    header = cells
                elif not header and reader.line_num > _MAX_TITLE_ROWS:
                    break
        except csv.Error as error:
            if header:
                raise UsageError(f"{path}, line {reader.line_num}: {error}", "Check its quotes.") from None
        if header:
            return rows
    raise UsageError(f"{path} has no header row with a column named file", "Start it like: file,total,date")


def _by_header(header: list[str], cells: list[str], place: str) -> dict[str, Any]:
    if any(cells[len(header) :]):
        raise UsageError(f"{place} has more cells than the header", "Put quotes around values with commas.")
    row: dict[str, Any] = {}
    for name, cell in zip(header, cells + [""] * len(header)):
        if name and row.setdefault(name, cell) != cell:
            raise UsageError(f"{place}: two columns are named {name}")
    return row
