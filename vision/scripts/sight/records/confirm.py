"""Recording the user's decision on a field."""

from __future__ import annotations

from sight.errors import UsageError
from sight.records.collection import type_of
from sight.records.typed_values import normalise
from sight.store.archive import Archive
from sight.store.merge import Field, each_field, plain
from sight.store.records import add_decision


def confirm(
    archive: Archive, image: str, name: str, text: str | None, locale: str | None
) -> tuple[str, Field, str | None]:
    """Returns the field's path, the old field and its new value. A `text` of None marks it absent."""
    records = [entry.body for entry in archive.entries(image) if entry.schema is not None]
    if not records:
        raise UsageError(f"no record is stored for {image}", "Read it with extract.py first.")
    fields = [(record, path, field) for record in records for path, field in each_field(record)]
    matches = [one for one in fields if one[1] == name] or [
        one for one in fields if plain(one[1]) == plain(name)
    ]
    if not matches:
        names = ", ".join(list(dict.fromkeys(path for _, path, _ in fields))[:30])
        raise UsageError(f"{image} has no field {name!r}", f"Its fields are: {names}.")
    record, path, field = matches[0]
    if text is not None and not text.strip():
        raise UsageError("the value is empty", "Use --absent if the picture has no such value.")
    value = None if text is None else normalise(text, type_of(path, [field]), locale)
    decision = (
        {"value": value} if path in record["fields"] else {"value": value, "rows": len(record["items"])}
    )
    with archive.database.writing() as connection:
        add_decision(connection, image, path, decision)
    return path, field, value
