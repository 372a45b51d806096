"""A small world of records, and the one command-line tool that reads and changes it."""

import json
import re
from decimal import Decimal

TABLES = {
    "calendar": ("title", "date", "time", "place"),
    "contacts": ("name", "email", "phone"),
    "expenses": ("merchant", "date", "amount"),
    "tickets": ("title", "status", "detail"),
    "files": ("path", "label"),
}
_FORMS = {
    "date": (r"\d{4}-\d\d-\d\d", "2026-01-31"),
    "time": (r"\d\d:\d\d", "14:30"),
    "amount": (r"-?\d+(\.\d\d?)?", "12.50"),
    "status": ("open|closed", "open or closed"),
}
USAGE = "\n".join(
    [
        "world TABLE list",
        "world TABLE add FIELD=VALUE...",
        "world TABLE set ID FIELD=VALUE...",
        "world TABLE remove ID",
        *(f"  {table}: {', '.join(fields)}" for table, fields in TABLES.items()),
        "  " + "; ".join(f"{name} like {example}" for name, (_, example) in _FORMS.items()),
    ]
)


class World:
    def __init__(self):
        self.records = {}  # by table and id
        self._last_id = 0

    def add(self, table, fields):
        self._last_id += 1
        self.records[table, self._last_id] = {**dict.fromkeys(TABLES[table], ""), **fields}
        return self._last_id

    def run(self, arguments):
        """The tool's output. A wrong call raises ValueError and changes nothing."""
        table, action, *rest = [*arguments, "", ""][: max(2, len(arguments))]
        if table not in TABLES or action not in ("list", "add", "set", "remove"):
            raise ValueError(f"usage:\n{USAGE}")
        if action == "list":
            rows = ({"id": key[1], **fields} for key, fields in self.records.items() if key[0] == table)
            return "\n".join(json.dumps(row) for row in rows) or "(empty)"
        if action == "add":
            return f"added {table} {self.add(table, _fields(table, rest))}"
        key = table, int(rest[0]) if rest and rest[0].isdecimal() else None
        if key not in self.records:
            raise ValueError(f"give the id of a record in {table}; see: world {table} list")
        if action == "remove":
            del self.records[key]
            return f"removed {table} {key[1]}"
        self.records[key] = {**self.records[key], **_fields(table, rest[1:])}
        return f"changed {table} {key[1]}"


def _fields(table, words):
    fields = dict(word.partition("=")[::2] for word in words)
    if not fields or not all("=" in word for word in words) or fields.keys() - set(TABLES[table]):
        raise ValueError(f"give FIELD=VALUE, where {table} has the fields {', '.join(TABLES[table])}")
    for name, value in fields.items():
        if name in _FORMS and not re.fullmatch(_FORMS[name][0], value):
            raise ValueError(f"write {name} like {_FORMS[name][1]}")
    return fields


def comparable(name, value):
    """A field's value without the differences that do not matter: letter case, spacing, trailing zeros."""
    if name == "amount" and value:
        return Decimal(value)
    return re.sub(r"\D", "", value) if name == "phone" else " ".join(value.casefold().split())
