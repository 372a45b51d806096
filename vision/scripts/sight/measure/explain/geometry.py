"""Shifts, and finding boxes by their place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Box

Shift = tuple[int, int]

_CELL = 96


def shifted(box: Box, by: Shift) -> Box:
    return box[0] + by[0], box[1] + by[1], box[2] + by[0], box[3] + by[1]


def opposite(by: Shift) -> Shift:
    return -by[0], -by[1]


def grown(box: Box, across: int, down: int | None = None) -> Box:
    down = across if down is None else down
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down


def extent(box: Box) -> tuple[int, int]:
    return box[2] - box[0], box[3] - box[1]


def is_empty(box: Box) -> bool:
    return min(extent(box)) <= 0


def share_inside(box: Box, outer: Box) -> float:
    return shared_area(box, outer) / max(1, box_area(box))


def gap(a: Box, b: Box) -> int:
    return max(0, a[0] - b[2], b[0] - a[2]) + max(0, a[1] - b[3], b[1] - a[3])


def on_one_line(a: Box, b: Box) -> bool:
    heights = a[3] - a[1], b[3] - b[1]
    return min(a[3], b[3]) - max(a[1], b[1]) > 0.5 * min(heights)


class BoxIndex:
    """Finds boxes by place, and gives their positions in the list."""

    def __init__(self, boxes: Iterable[Box]) -> None:
        self.boxes = list(boxes)
        self._cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index, box in enumerate(self.boxes):
            for cell in _cells(box):
                self._cells[cell].append(index)

    def touching(self, box: Box) -> list[int]:
        near = {index for cell in _cells(box) for index in self._cells.get(cell, ())}
        return sorted(index for index in near if shared_area(box, self.boxes[index]))

    def nearest(self, box: Box, count: int) -> list[int]:
        for reach in (64, 256, 1024):
            found = self.touching(grown(box, reach))
            if len(found) >= count:
                break
        return sorted(found or range(len(self.boxes)), key=lambda at: gap(box, self.boxes[at]))[:count]


def _cells(box: Box) -> Iterator[tuple[int, int]]:
    for y in range(box[1] // _CELL, box[3] // _CELL + 1):
        for x in range(box[0] // _CELL, box[2] // _CELL + 1):
            yield x, y


def clusters(
    boxes: Sequence[Box], reach: Callable[[Box], Box], joins: Callable[[int, int], bool]
) -> list[list[int]]:
    """Groups positions in `boxes`. Two are linked if one's `reach` touches the other, and `joins` agrees."""
    index, parent = BoxIndex(boxes), list(range(len(boxes)))

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    for one, box in enumerate(boxes):
        for other in index.touching(reach(box)):
            if root(one) != root(other) and joins(one, other):
                parent[root(other)] = root(one)
    groups: dict[int, list[int]] = defaultdict(list)
    for one in range(len(boxes)):
        groups[root(one)].append(one)
    return list(groups.values())
