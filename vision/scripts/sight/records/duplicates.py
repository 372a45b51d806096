"""Finding different pictures that may show the same receipt. They are reported, never merged."""

from __future__ import annotations

from collections.abc import Iterable

from sight.store.merge import Record, as_decimal, plain

# For one date and total, merchant names beyond this many must match exactly, which keeps the search fast.
_MAX_COMPARED = 50


def find_duplicates(records: Iterable[Record]) -> list[list[Record]]:
    """Groups with the same date and total, whose merchants are the same or one is part of the other."""
    shops_by_sale: dict[tuple[object, object], dict[str, list[Record]]] = {}
    for record in records:
        merchant, date, total = signature(record)
        name = "".join(filter(str.isalnum, plain(merchant or "")))
        if not name or date is None or as_decimal(total) is None:
            continue
        shops = shops_by_sale.setdefault((date, as_decimal(total)), {})
        if name not in shops and len(shops) <= _MAX_COMPARED:
            name = next((shop for shop in shops if shop in name or name in shop), name)
        shops.setdefault(name, []).append(record)
    return [group for shops in shops_by_sale.values() for group in shops.values() if len(group) > 1]


def duplicates_by_image(records: Iterable[Record]) -> dict[str, Record]:
    """Maps each possible duplicate's id to another record of the same receipt."""
    return {
        record["image"]: group[1] if record is group[0] else group[0]
        for group in find_duplicates(records)
        for record in group
    }


def signature(record: Record) -> list[str | None]:
    return [record["fields"].get(name, {}).get("value") for name in ("merchant", "date", "total")]


def duplicate_note(duplicate: Record) -> str:
    return f"looks like the same receipt as {duplicate.get('source') or ''} ({duplicate['image']})"
