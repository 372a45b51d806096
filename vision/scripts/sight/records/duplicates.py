"""Different pictures of what may be one receipt. They are pointed out, never merged."""

from __future__ import annotations

from collections.abc import Iterable

from sight.store.merge import Record, as_decimal, plain

# Shops that are compared loosely for one date and total; the rest must match exactly.
_MOST_COMPARED = 50


def find_lookalikes(records: Iterable[Record]) -> list[list[Record]]:
    """Groups with the same date and total, whose merchants are the same or one is part of the other."""
    shops_by_sale: dict[tuple[object, object], dict[str, list[Record]]] = {}
    for record in records:
        merchant, date, total = signature(record)
        name = "".join(filter(str.isalnum, plain(merchant or "")))
        if not name or date is None or as_decimal(total) is None:
            continue
        shops = shops_by_sale.setdefault((date, as_decimal(total)), {})
        if name not in shops and len(shops) <= _MOST_COMPARED:
            name = next((shop for shop in shops if shop in name or name in shop), name)
        shops.setdefault(name, []).append(record)
    return [group for shops in shops_by_sale.values() for group in shops.values() if len(group) > 1]


def twins_by_image(records: Iterable[Record]) -> dict[str, Record]:
    """For each look-alike, one other picture of its group."""
    return {
        record["image"]: group[1] if record is group[0] else group[0]
        for group in find_lookalikes(records)
        for record in group
    }


def signature(record: Record) -> list[str | None]:
    return [record["fields"].get(name, {}).get("value") for name in ("merchant", "date", "total")]


def twin_note(twin: Record) -> str:
    return f"looks like the same receipt as {twin.get('source') or ''} ({twin['image']})"
