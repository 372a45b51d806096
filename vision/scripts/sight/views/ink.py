"""Where a picture has print, and how tall it is. Ink is a change of shade along a row, so any colours do."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sight.raster import ops
from sight.raster.image import Box, Image
from sight.raster.rows import map_rows

FAINT, STRONG = 1, 2
_LEVELS = bytes(
    STRONG if abs(step - 128) >= 18 else FAINT if abs(step - 128) >= 3 else 0 for step in range(256)
)
_HALVED = bytes(shade >> 1 for shade in range(256))
_REACH = 2  # pixels between the two compared, so that the soft edges of a scan count

_STRIP = 64
_SHORTEST_LINE, _TALLEST_LINE = 3, 160
_LINE_DENSITY = 5  # strong edges in an average row of a strip of print
_MANY_LINES = 60


def edge_levels(row: bytes) -> bytes:
    """For each pixel 0, FAINT or STRONG: how much the shade changes just after it.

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
        self._edges = map_rows(edge_levels, self.grey.rows)

    def row_counts(self, box: Box) -> list[int]:
        """Strong edges in each row of `box`."""
        left, top, right, bottom = box
        return [row.count(STRONG, left, right) for row in self._edges[top:bottom]]

    def column_levels(self, box: Box) -> bytes:
        """For each column of `box`, the levels of its edges, ORed."""
        left, top, right, bottom = box
        levels = 0
        for row in {row[left:right] for row in self._edges[top:bottom]}:
            levels |= int.from_bytes(row, "big")
        return levels.to_bytes(right - left, "big")

    def trim(self, box: Box, margin: int) -> Box | None:
        """`box` without its empty borders, or None if it is all one shade. Faint marks are kept."""
        left, top, right, bottom = box
        rows = [row[left:right] for row in self.grey.rows[top:bottom]]
        marked = [
            y
            for y, (row, edges) in enumerate(zip(rows, self._edges[top:bottom]))
            if row != rows[max(0, y - 1)] or edges.count(0, left, right) < right - left
        ]
        if not marked:
            return None
        top, bottom = max(top, top + marked[0] - margin), min(bottom, top + marked[-1] + 1 + margin)
        columns = self.column_levels((left, top, right, bottom))
        if any(columns):
            first, last = len(columns) - len(columns.lstrip(b"\0")), len(columns.rstrip(b"\0"))
            left, right = max(left, left + first - margin), min(right, left + last + _REACH + margin)
        return left, top, right, bottom

    def small_print_height(self, box: Box) -> int | None:
        """The height of the smaller lines of print in `box`, or None if it holds no print.

        Narrow strips see each column of a layout by itself. In one, a line of print is a short run of
        rows that are dense with edges, with none above and below. Textures have no such gaps.
        """
        left, top, right, bottom = box
        heights: list[int] = []
        in_lines = in_all = 0
        for x in range(left, right, _STRIP):
            counts = self.row_counts((x, top, min(right, x + _STRIP), bottom))
            rule = min(counts)  # a border that runs down the whole strip
            in_all += sum(counts) - rule * len(counts)
            for start, end in runs(count > rule for count in counts):
                edges = sum(counts[start:end]) - rule * (end - start)
                if _SHORTEST_LINE <= end - start <= _TALLEST_LINE and edges >= _LINE_DENSITY * (end - start):
                    heights.append(end - start)
                    in_lines += edges
        if not heights or in_lines < in_all * (0.1 if len(heights) >= _MANY_LINES else 0.3):
            return None
        return sorted(heights)[len(heights) // 4]
