"""Reads an animation frame by frame, for the modes that are about one still picture."""

from __future__ import annotations

from collections.abc import Callable

from sight.errors import UsageError
from sight.see.pages import read_pages
from sight.see.query import Answer, Query
from sight.views.frames import MOST_FRAMES, frame_title
from sight.views.source import Source
from sight.views.timeline import choose_frames


def read_frames(source: Source, query: Query, read_frame: Callable[[int], Answer]) -> Answer:
    """The frames that `query` names, or else those at which the picture changes."""
    total = source.header.frames
    if query.pages and max(query.pages) > total:
        raise UsageError(f"there is no frame {max(query.pages)}: the last is {total}")
    timeline = None if query.pages else choose_frames(source, MOST_FRAMES, query.region)
    numbers = [frame.number for frame in timeline.frames] if timeline else query.pages or []
    if timeline and len(numbers) == 1:
        return read_frame(numbers[0])
    times = source.open_frames().times
    titles = {number: frame_title(number, round(times[number - 1], 3), total) for number in numbers}
    result = read_pages(titles, read_frame, "frame", query.kind)
    if timeline and timeline.skipped_changes:
        result.flaws.append(f"read only {timeline.note}; name others with --pages")
    return result
