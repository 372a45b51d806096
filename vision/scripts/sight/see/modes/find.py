"""--find: a coarse look for candidates, then a close look at each to confirm and tighten it."""

from __future__ import annotations

from sight.errors import EXIT_NO
from sight.model.box_format import read_boxes
from sight.model.json_schema import misshapen
from sight.prompts import paragraphs, prompt
from sight.raster.boxes import centre, overlap
from sight.raster.image import Box
from sight.see.grounding.locator import Locator, with_locator
from sight.see.page_reader import PageReader, ViewReply
from sight.see.query import Answer
from sight.views.boxes import format_box

MOST_MATCHES = 30
SAME_THING = 0.5
# A coarse box can be off by a few per cent of what the model saw.
_COARSE_ERROR = 0.06

Match = tuple[Box, str]


def read(reader: PageReader) -> Answer:
    return with_locator(reader, _find)


def _find(locator: Locator) -> Answer:
    reader = locator.reader
    target = " ".join(
        filter(None, (reader.query.find, reader.query.question and f"({reader.query.question})"))
    )
    task = paragraphs(prompt("find", target=target, **locator.wording), prompt("data"))
    candidates: list[tuple[Box, Box]] = []  # each with the surroundings to look at closely
    for part in locator.read([*locator.tiles, locator.overview], task):
        for box, _ in _matches(locator, part):
            if all(overlap(box, other) < SAME_THING for other, _ in candidates):
                candidates.append((box, _surroundings(box, part.view.box, locator.overview.box)))
    if len(candidates) > MOST_MATCHES:
        reader.flaws.append(f"only {MOST_MATCHES} of {len(candidates)} candidates were checked; use --region")
        del candidates[MOST_MATCHES:]

    found: list[Match] = []
    close_ups = locator.close_ups([around for _, around in candidates])
    for (coarse, _), part in zip(candidates, locator.read(close_ups, task)):
        match = min(_matches(locator, part), key=lambda match: _distance(match[0], coarse), default=None)
        if match is None and part.reply:
            reader.session.note(f"note: a closer look did not confirm a candidate at {format_box(coarse)}")
        elif match and all(overlap(match[0], other) < SAME_THING for other, _ in found):
            found.append(match)
    found.sort(key=lambda match: (match[0][1], match[0][0]))
    data: dict[str, object] = {
        "boxes": [list(box) for box, _ in found],
        "matches": [
            {"box": list(box), "centre": centre(box), "label": label or None} for box, label in found
        ],
    }
    if not found:
        where = " in the parts that were read" if reader.flaws else ""
        return Answer(f"not found{where}: {reader.query.find}", data, verdict=EXIT_NO)
    return Answer("\n".join(format_box(box) for box, _ in found), data)


def _matches(locator: Locator, part: ViewReply) -> list[Match]:
    if part.reply is None:
        return []
    given = read_boxes(part.reply.text)
    placed = [(box, label) for label, numbers in given or [] if (box := locator.place(numbers, part.view))]
    if given is None or (given and not placed):  # neither is the same as "not there"
        raise misshapen(part.reply, "boxes")
    return placed


def _surroundings(box: Box, seen: Box, bounds: Box) -> Box:
    error = _COARSE_ERROR * max(seen[2] - seen[0], seen[3] - seen[1])
    across, down = (round(max(error, (box[axis + 2] - box[axis]) * 0.75)) for axis in (0, 1))
    return (
        max(bounds[0], box[0] - across),
        max(bounds[1], box[1] - down),
        min(bounds[2], box[2] + across),
        min(bounds[3], box[3] + down),
    )


def _distance(first: Box, second: Box) -> int:
    return sum(abs(one - other) for one, other in zip(first, second))
