"""Reading extract.py's output back from a file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sight.errors import UsageError
from sight.records.collection import as_date
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Field, Record
from sight.store.old_values import corrected
from sight.values.dates import parse_date

MAX_LINE = 16_000_000
_FORMAT_HINT = "Each line must be one JSON object, as extract.py prints it."
_ENCODING_HINT = (
    "PowerShell's > writes UTF-16. Save the file as UTF-8, or leave out --from to use the stored records."
)


def read_lines(path: str) -> Iterator[Record]:
    """Yields each line. Those of failed or skipped images have no "fields". The path `-` means stdin."""
    try:
        with open(0 if path == "-" else path, encoding="utf-8-sig", closefd=path != "-") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                where = f"{path} line {number}"
                if len(line) > MAX_LINE:
                    raise UsageError(f"{where} is longer than {MAX_LINE:,} characters", _FORMAT_HINT)
                # Joining two files puts the second one's byte order mark in the middle.
                line = line.lstrip("\ufeff").strip()
                if line:
                    yield _parse(line, where)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text", _ENCODING_HINT) from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _parse(line: str, where: str) -> Record:
    if "\0" in line:
        raise UsageError(f"{where} is not UTF-8 text", _ENCODING_HINT)
    try:
        found = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too deep or too long")
        raise UsageError(f"{where} is not JSON ({cause})", _FORMAT_HINT) from None
    if not isinstance(found, dict):
        raise UsageError(f"{where} is not a JSON object", _FORMAT_HINT)
    # A line without an id cannot be matched to others, so it counts as a separate image.
    names = {"image": str(found.get("image") or where), "source": str(found.get("source") or "")}
    if found.get("fields") is None and (found.get("error") or found.get("skipped")):
        return {**names, **{key: found[key] for key in ("error", "skipped") if found.get(key)}}
    items = found.get("items") or []
    if not isinstance(items, list):
        raise UsageError(f'{where} has "items" that are not a list', _FORMAT_HINT)
    record = {
        **found,
        **names,
        "schema": str(found.get("schema") or ""),
        "fields": _fields(found.get("fields"), where),
        "items": [_fields(row, where) for row in items],
    }
    return corrected(record)


def _fields(found: object, where: str) -> dict[str, Field]:
    if not isinstance(found, dict):
        raise UsageError(f'{where} is not a record: it lacks an object of "fields"', _FORMAT_HINT)
    fields = {name: _field(field, f"{where}: the field {name[:60]!r}") for name, field in found.items()}
    return {name: _with_iso_date(name, field) for name, field in fields.items()}


def _with_iso_date(name: str, field: Field) -> Field:
    """A date that was corrected by hand may be spelled any way."""
    is_date = field["type"] == "date" if field.get("type") else name.endswith("date")
    if not is_date or field["value"] is None or as_date(field["value"]):
        return field
    parsed = parse_date(field["value"])
    if parsed.doubt:
        return {**field, "value": parsed.value, "status": REVIEW, "reason": parsed.doubt}
    return {**field, "value": parsed.value or field["value"]}


def _field(found: Any, where: str) -> Field:
    status = str(found.get("status")).strip().lower() if isinstance(found, dict) else None
    if status not in (VERIFIED, REVIEW, ABSENT):
        raise UsageError(f"{where} has no status of verified, review or absent", _FORMAT_HINT)
    value, candidates = found.get("value"), found.get("candidates")
    if isinstance(value, (dict, list)) or not isinstance(candidates, (list, type(None))):
        raise UsageError(f"{where} has a value or candidates of the wrong kind", _FORMAT_HINT)
    if isinstance(value, bool):
        value = json.dumps(value)
    elif isinstance(value, (int, float)):
        value = format(Decimal(str(value)), "f")
    if (value is None and status == VERIFIED) or (value is not None and status == ABSENT):
        raise UsageError(f"{where} is {status}, but its value is {json.dumps(value)[:60]}", _FORMAT_HINT)
    return {**found, "status": status, "value": value}
