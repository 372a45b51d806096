"""What --find found, and how it is printed."""

from __future__ import annotations

from typing import NamedTuple

from sight.errors import EXIT_NO
from sight.raster.boxes import centre
from sight.raster.image import Box
from sight.see.query import Answer, Query
from sight.views.boxes import format_box


class Match(NamedTuple):
    box: Box
    label: str
    seen_in: Box  # the part of the source that the model was shown


def report(query: Query, found: list[Match], unsure: list[Match], flawed: bool = False) -> Answer:
    found, unsure = (sorted(matches, key=lambda match: match.box[1::-1]) for matches in (found, unsure))
    data: dict[str, object] = {"boxes": [list(match.box) for match in found], "matches": _entries(found)}
    if unsure:
        data["unsure"] = _entries(unsure)
    doubt = "a closer look did not confirm " + " or ".join(format_box(match.box) for match in unsure)
    if found:
        result = Answer("\n".join(format_box(match.box) for match in found), data)
        result.warnings += [f"there may be more: {doubt}"] if unsure else []
    elif unsure:
        result = Answer("\n".join(f"unsure: {format_box(match.box)}" for match in unsure), data, [doubt])
    else:
        where = " in the parts that were read" if flawed else ""
        result = Answer(f"not found{where}: {query.find}", data, verdict=EXIT_NO)
    result.quoted = ""
    return result


def _entries(matches: list[Match]) -> list[dict[str, object]]:
    return [{"box": list(box), "centre": centre(box), "label": label or None} for box, label, _ in matches]
