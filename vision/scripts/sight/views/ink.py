"""Where a picture has print, and how tall it is. Ink is a change of shade along a row, so any colours do."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from sight.raster import ops
from sight.raster.image import Box, Image
from sight.raster.rows import map_rows

GRAIN, FAINT, STRONG = 1, 2, 4
_LEVELS = bytes(
    STRONG if step >= 18 else FAINT if step >= 6 else GRAIN if step >= 3 else 0
    for step in (abs(value - 128) for value in range(256))
)
_HALVED = bytes(shade >> 1 for shade in range(256))
_REACH = 2  # pixels between the two compared, so that the soft edges of a scan count

_STRIP = 64
_SHORTEST_LINE, _TALLEST_LINE = 3, 160
_LINE_DENSITY = 5  # strong edges in an average row of a strip of print
_ENOUGH_LINES = 12
_PRINT_SHARE = 0.55
_SMALLER_SHARE = 0.2


def edge_levels(row: bytes) -> bytes:
    """For each pixel 0, GRAIN, FAINT or STRONG: how much the shade changes just after it.

    Shades are halved and the first gets 128 added, so one big subtraction never borrows between bytes.
    """
    halved = row.translate(_HALVED)
    ahead = (halved + halved[-1:] * _REACH)[_REACH:]
    raised = int.from_bytes(halved, "big") | int.from_bytes(b"\x80" * len(row), "big")
    return (raised - int.from_bytes(ahead, "big")).to_bytes(len(row), "big").translate(_LEVELS)


def runs(flags: Iterable[bool]) -> list[tuple[int, int]]:
    """Start and end of each stretch of true flags."""
    return [match.span() for match in re.finditer(b"\1+", bytes(flags))]


class Ink:
    def __init__(self, image: Image) -> None:
        self.grey = ops.to_mode(image, "L")
        self.edges = map_rows(edge_levels, self.grey.rows)

    def small_print_height(self, box: Box) -> int | None:
        """The height of the smaller lines of print in `box`, or None if it holds no print.

        Narrow strips see each column of a layout by itself. In one, a line of print is a short run of
        rows that are dense with edges, with none above and below. Photos have a few such runs too, but
        they hold a lesser share of its edges, and seldom lie on plain ground.
        """
        left, top, right, bottom = box
        heights: list[int] = []
        in_lines = in_all = on_plain_ground = 0
        for x in range(left, right, _STRIP):
            end = min(right, x + _STRIP)
            counts = [row.count(STRONG, x, end) for row in self.edges[top:bottom]]
            border = min(counts)  # edges that run down the whole strip
            in_all += sum(counts) - border * len(counts)
            for first, last in runs(count > border for count in counts):
                height = last - first
                edges = sum(counts[first:last]) - border * height
                if _SHORTEST_LINE <= height <= _TALLEST_LINE and edges >= _LINE_DENSITY * height:
                    heights.append(height)
                    in_lines += edges
                    on_plain_ground += self._has_plain_ground((x, top + first, end, top + last))
        plain = on_plain_ground >= min(_ENOUGH_LINES, max(1, len(heights) / 2))
        if not heights or not (plain or in_lines >= _PRINT_SHARE * in_all):
            return None
        # Weighted by height, so that specks and dashed rules do not pass for small print.
        heights.sort()
        reached = list(accumulate(heights))
        return heights[bisect_left(reached, reached[-1] * _SMALLER_SHARE)]

    def _has_plain_ground(self, line: Box) -> bool:
        left, top, right, bottom = line
        around = self.edges[max(0, top - 2)], self.edges[min(len(self.edges) - 1, bottom + 1)]
        return all(right - left - row.count(0, left, right) <= _STRIP // 5 for row in around)
