"""Writes the JSON of `pixels.py layout` as an indented tree, for reading beside a model's description."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator

from sight.measure.layout.report import Entry

_IN_HEAD = ("id", "parent", "box", "text", "kind")


def tree_lines(layout: Entry) -> list[str]:
    """A line for each block, with its texts and blocks under it from top to bottom; then lines and icons."""
    children: dict[int | None, list[Entry]] = defaultdict(list)
    listed = len(layout["blocks"])
    for entry in sorted(layout["blocks"] + layout["texts"], key=_reading_order):
        children[entry["parent"] if entry["parent"] in range(listed) else None].append(entry)
    lines, waiting = [], [(0, entry) for entry in reversed(children[None])]
    while waiting:
        depth, entry = waiting.pop()
        lines.append("  " * depth + "; ".join([_head(entry, layout["scale"]), *_properties(entry)]))
        if "id" in entry:
            waiting += [(depth + 1, child) for child in reversed(children[entry["id"]])]
    for name in ("lines", "icons"):
        if layout[name]:
            lines.append(
                f"{name}: " + "; ".join(f"{_plain(each['box'])} {each['color']}" for each in layout[name])
            )
    return lines


def _reading_order(entry: Entry) -> tuple[int, int]:
    return entry.get("baseline", entry["box"][1]), entry["box"][0]


def _head(entry: Entry, scale: float) -> str:
    left, top, right, bottom = entry["box"]
    if "id" not in entry:
        return f"text {json.dumps(entry['text'], ensure_ascii=False)} at {_plain(entry['box'])}"
    size = f"{round((right - left) / scale)}x{round((bottom - top) / scale)}"
    return f"{entry.get('kind', 'block')} {entry['id']} at {_plain(entry['box'])}; {size}"


def _properties(entry: Entry) -> Iterator[str]:
    for name, value in entry.items():
        if name not in _IN_HEAD and value is not None and (name, value) != ("radius", 0):
            yield name if value is True else f"{name} {_plain(value)}"


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name} {_plain(each)}" for name, each in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
