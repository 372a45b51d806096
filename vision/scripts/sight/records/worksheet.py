"""A worksheet of typed cells, and writing it as CSV."""

from __future__ import annotations

import csv
import datetime
import io
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

_FORMULA_SIGNS = ("=", "+", "-", "@")


class Cell(NamedTuple):
    value: str | Decimal | datetime.date | None
    doubtful: bool = False


@dataclass
class Worksheet:
    name: str
    header: list[str]
    rows: list[list[Cell]]


def looks_like_formula(text: str) -> bool:
    """Spreadsheets ignore leading spaces, and East Asian versions also accept full-width signs."""
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return start.startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r"))


def to_csv(sheet: Worksheet) -> bytes:
    """UTF-8 with a byte order mark, without which Excel garbles Chinese."""
    output = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at semicolons finds no formula inside it.
    writer = csv.writer(output, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_csv_value, sheet.header))
    writer.writerows([_csv_value(cell.value) for cell in row] for row in sheet.rows)
    return output.getvalue().encode("utf-8-sig", "replace")


def _csv_value(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "")
    return "'" + text if looks_like_formula(text) else text
