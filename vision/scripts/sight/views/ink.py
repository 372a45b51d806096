"""Where a picture has print, and how tall it is. Ink is a change of shade along a row, so any colours do."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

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
_SHORTEST_LINE, TALLEST_LINE = 3, 160
_LINE_DENSITY = 5  # strong edges in an average row of a strip of print
_SHORTEST_LETTER, _WORD_DENSITY = 7, 12
_CLEAN_SHARE = 0.7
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


class _Line(NamedTuple):
    """The part of a line of print that lies in one strip."""

    x: int
    rows: range
    edges: int
    grain: int  # edges of any level just above or below it


class Ink:
    def __init__(self, image: Image) -> None:
        self.grey = ops.to_mode(image, "L")
        self.edges = map_rows(edge_levels, self.grey.rows)

    def small_print_height(self, box: Box) -> int | None:
        """The height of the smaller lines of print in `box`, or None if it holds no print.

        Photos have a few runs that look like lines too, but those hold a lesser share of their edges,
        and seldom lie on plain ground.
        """
        lines, all_edges = self._lines(box)
        plain = sum(line.grain <= _STRIP // 5 for line in lines)
        on_plain_ground = plain >= min(_ENOUGH_LINES, len(lines) / 2)
        if not lines or not (
            on_plain_ground or sum(line.edges for line in lines) >= _PRINT_SHARE * all_edges
        ):
            return None
        # Weighted by height, so that specks and dashed rules do not pass for small print.
        heights = sorted(len(line.rows) for line in lines)
        reached = list(accumulate(heights))
        usual = heights[bisect_left(reached, reached[-1] * _SMALLER_SHARE)]
        return min(_footnote_heights(lines, usual), default=usual)

    def _lines(self, box: Box) -> tuple[list[_Line], int]:
        """The lines of print, and the number of strong edges in all.

        Narrow strips see each column of a layout by itself. In one, a line of print is a short run of
        rows that are dense with edges, with none above and below.
        """
        left, top, right, bottom = box
        lines, all_edges = [], 0
        for x in range(left, right, _STRIP):
            end = min(right, x + _STRIP)
            counts = [row.count(STRONG, x, end) for row in self.edges[top:bottom]]
            border = min(counts)  # edges that run down the whole strip
            all_edges += sum(counts) - border * len(counts)
            for first, last in runs(count > border for count in counts):
                rows = range(top + first, top + last)
                edges = sum(counts[first:last]) - border * len(rows)
                if _SHORTEST_LINE <= len(rows) <= TALLEST_LINE and edges >= _LINE_DENSITY * len(rows):
                    around = max(0, rows.start - 2), min(len(self.edges) - 1, rows.stop + 1)
                    grain = max(end - x - self.edges[y].count(0, x, end) for y in around)
                    lines.append(_Line(x, rows, edges, grain))
        return lines, all_edges


def _footnote_heights(lines: list[_Line], usual: int) -> list[int]:
    """On a clean screen even one word counts, if it is half the usual size and is not punctuation."""
    if sum(line.grain == 0 for line in lines) < _CLEAN_SHARE * len(lines):
        return []
    larger = {(line.x, y) for line in lines if len(line.rows) > usual / 2 for y in line.rows}
    return [
        len(rows)
        for x, rows, edges, grain in lines
        if _SHORTEST_LETTER <= len(rows) <= usual / 2
        and edges >= _WORD_DENSITY * len(rows)
        and not (grain or larger & {(x + step, rows[len(rows) // 2]) for step in (-_STRIP, _STRIP)})
    ]
