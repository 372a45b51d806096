"""Tells the changes that matter in a recording from those of a pointer, a spinner or a blinking caret.

Those are known by their company: they are small, and others like them happen at the same place just before
or after. So each change is judged among its neighbours in time, and only that window is held in memory.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sight.measure.motion.changes import FrameDifference, red_cells, red_gain
from sight.raster.boxes import box_area, enclosing, shared_area
from sight.raster.image import Box, Image

LARGE, SMALL, MINOR = "large", "small", "minor"  # a faint change counts as small, whatever its size

_AHEAD, _BEHIND = 30, 120  # changes in the window
_MOST_BOXES = 12  # more than this at once are one large change, such as a scroll or a refreshed table
_SPINNER_STEP_SECONDS = 0.3


class FrameChange(NamedTuple):
    """A frame that differs from the one before. Boxes are in the cells of its reduced `picture`."""

    number: int
    seconds: float
    picture: Image
    boxes: list[Box]  # once judged, only those that matter
    kind: str = LARGE
    turns_red: bool = False
    spinners: tuple[Box, ...] = ()


class _Trace(NamedTuple):
    """What the window keeps of a change."""

    seconds: float
    boxes: list[Box]
    red: int


def find_changes(frames: Iterable[tuple[int, float, Image]], small: int) -> Iterator[FrameChange]:
    """Yield the first frame and each that differs. `small` is the side, in cells, that a pointer may span."""
    past: deque[_Trace] = deque(maxlen=_BEHIND)
    coming: deque[tuple[FrameChange, _Trace]] = deque()

    def judge_next() -> FrameChange:
        change, trace = coming.popleft()
        if past:
            faint, later = change.boxes, [each for _, each in coming]
            change = _judged(change._replace(boxes=trace.boxes), list(past), later, small)
            if faint and change.kind != LARGE:
                change = change._replace(boxes=change.boxes + faint, kind=SMALL)
            if trace.red > 1.3 * max(earlier.red for earlier in past) + 2:
                kind = SMALL if change.kind == MINOR else change.kind
                change = change._replace(boxes=change.boxes or trace.boxes, kind=kind, turns_red=True)
        past.append(trace)
        return change

    last, red = None, 0
    for number, seconds, picture in frames:
        boxes = [(0, 0, *picture.size)]
        faint: list[Box] = []
        if last:
            difference = FrameDifference(last, picture)
            boxes = difference.strong_boxes()
            faint = [box for box in difference.faint_boxes() if _stands_alone(box, boxes, small)]
        if boxes or faint:
            red += red_gain(last, picture) if last else red_cells(picture.rows)
            boxes, last = boxes if len(boxes) <= _MOST_BOXES else [enclosing(boxes)], picture
            coming.append((FrameChange(number, seconds, picture, faint), _Trace(seconds, boxes, red)))
            if len(coming) > _AHEAD:
                yield judge_next()
    while coming:
        yield judge_next()


def _stands_alone(faint: Box, strong: list[Box], small: int) -> bool:
    """Whether a faint patch is more than the soft edge of a pointer or of some other strong change."""
    return long_side(faint) > small and not any(
        2 * shared_area(faint, grown(box, 2)) > box_area(faint) for box in strong
    )


def long_side(box: Box) -> int:
    return max(box[2] - box[0], box[3] - box[1])


def is_word(box: Box, small: int) -> bool:
    """Whether a box is flatter than any pointer, and long enough for a short word."""
    return box[2] - box[0] >= max(2 * (box[3] - box[1]), min(small / 2, 7))


def grown(box: Box, by: int) -> Box:
    return box[0] - by, box[1] - by, box[2] + by, box[3] + by


def _judged(change: FrameChange, past: list[_Trace], coming: list[_Trace], small: int) -> FrameChange:
    kept, spinners, has_word = [], [], False
    gone = [box for trace in coming for box in trace.boxes if box in change.boxes or long_side(box) > small]
    for box in change.boxes:
        if long_side(box) > max(change.picture.size) // 3:
            kept.append(box)
            continue
        before, after = _like(box, past), _like(box, coming)
        others = [other for _, other in before + after]
        if _spins(box, change.seconds, before, after):
            spinners.append(enclosing([box, *others]))
        elif long_side(box) > small:
            kept.append(box)
        elif is_word(box, small) and len(others) < 12 and sum(is_word(each, small) for each in others) <= 1:
            kept.append(box)
            # It is a message if it goes again, or the page does. A pointer over a pattern can look flat too.
            has_word |= any(shared_area(box, later) == box_area(box) for later in gone)
        elif not _is_restless(box, change.boxes, others, past[-1:] + coming[:1]):
            kept.append(box)
        elif len(before) > 3 and coming and not after and not _has_twin(box, change.boxes):
            kept.append(box)  # the end of a spinner, or of typing: what it leaves behind is news
    kind = LARGE if has_word or len(kept) > 4 or any(long_side(box) > small for box in kept) else SMALL
    return change._replace(boxes=kept, kind=kind if kept else MINOR, spinners=tuple(spinners))


def _like(box: Box, traces: list[_Trace]) -> list[tuple[float, Box]]:
    """The changes of about this size at this place, with their times."""
    (left, top, right, bottom), side = grown(box, 1), long_side(box)
    return [
        (trace.seconds, other)
        for trace in traces
        for other in trace.boxes
        if other[0] < right and left < other[2] and other[1] < bottom and top < other[3]
        if side <= 2 * long_side(other) + 1 and long_side(other) <= 3 * side + 3
    ]


def _spins(box: Box, seconds: float, before: list[tuple[float, Box]], after: list[tuple[float, Box]]) -> bool:
    """Whether this is one of many quick changes within one squarish area. A line of text never is."""
    if not (before and after) or len(before + after) < 5:
        return False
    area = enclosing([other for _, other in before + after])
    return (
        max(seconds - before[-1][0], after[0][0] - seconds) <= _SPINNER_STEP_SECONDS
        and long_side(area) ** 2 <= 2 * box_area(area)
        and shared_area(box, grown(area, 1)) == box_area(box)
    )


def _is_restless(box: Box, together: list[Box], others: list[Box], adjacent: list[_Trace]) -> bool:
    """Whether a small change is a pointer, or something that keeps changing. An icon shown once is not."""
    if len(others) > 1 or (others and others[0] != box):
        return True
    # A pointer that jumps leaves one place and reaches another, and it has just arrived or soon moves on.
    return _has_twin(box, together) and any(_like(each, adjacent) for each in together)


def _has_twin(box: Box, together: list[Box]) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    return any(
        other != box and abs(other[2] - other[0] - width) <= 2 and abs(other[3] - other[1] - height) <= 2
        for other in together
    )
