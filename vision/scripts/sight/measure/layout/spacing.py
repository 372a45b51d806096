"""The padding inside a block, and the gaps between its children."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from sight.measure.layout.parts import LayoutBlock
from sight.raster.boxes import enclosing
from sight.raster.image import Box

_NEIGHBOURS = 200  # how many of the following siblings are searched for the nearest


def padding(block: LayoutBlock) -> tuple[int, int, int, int]:
    """From the borders to the ink of the children, in the order of CSS: top, right, bottom, left."""
    inner, content = block.inner, enclosing([child.box for child in block.children])
    left, top = (max(0, content[side] - inner[side]) for side in (0, 1))
    right, bottom = (max(0, inner[side] - content[side]) for side in (2, 3))
    return top, right, bottom, left


def gaps(block: LayoutBlock, axis: int, scale: float) -> list[int]:
    """In CSS pixels, commonest first: from each child to the next one along x (axis 0) or y (axis 1)."""
    boxes = sorted((child.box for child in block.children), key=lambda box: box[axis])
    starts = [box[axis] for box in boxes]
    found: Counter[int] = Counter()
    for box in boxes:
        first = bisect_left(starts, box[axis + 2])
        if following := _first_in_line(box, boxes[first : first + _NEIGHBOURS], 1 - axis):
            found[round((following[axis] - box[axis + 2]) / scale)] += 1
    return [gap for gap, _ in found.most_common()]


def _first_in_line(box: Box, others: Sequence[Box], across: int) -> Box | None:
    return next(
        (each for each in others if each[across] < box[across + 2] and box[across] < each[across + 2]), None
    )
