"""Finds lines of text and measures their height. Text is found by its edges, so it can be any colour."""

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
_REACH = 2  # distance between the compared pixels; 2 also catches the blurred edges of a scan

_STRIP = 64
_SHORTEST_LINE, TALLEST_LINE = 3, 160
_LINE_DENSITY = 5  # the fewest strong edges per row, on average, for a run of rows to count as text
_SHORTEST_LETTER, _WORD_DENSITY = 7, 12
_CLEAN_SHARE = 0.7
_ENOUGH_LINES = 12
_PRINT_SHARE = 0.55
_SMALLER_SHARE = 0.2


def edge_levels(row: bytes) -> bytes:
    """Rate the change of shade to the right of each pixel as 0, GRAIN, FAINT or STRONG.

    The row is subtracted as one big integer. Halving and adding 128 stops bytes borrowing from each other.
    """
    halved = row.translate(_HALVED)
    ahead = (halved + halved[-1:] * _REACH)[_REACH:]
    raised = int.from_bytes(halved, "big") | int.from_bytes(b"\x80" * len(row), "big")
    return (raised - int.from_bytes(ahead, "big")).to_bytes(len(row), "big").translate(_LEVELS)


def runs(flags: Iterable[bool]) -> list[tuple[int, int]]:
    """Start and end of each stretch of true flags."""
    return [match.span() for match in re.finditer(b"\1+", bytes(flags))]


class _Line(NamedTuple):
    """The part of a line of text that lies in one vertical strip."""

    x: int
    rows: range
    edges: int
    grain: int  # edges of any level just above or below it


class Ink:
    def __init__(self, image: Image) -> None:
        self.grey = ops.to_mode(image, "L")
        self.edges = map_rows(edge_levels, self.grey.rows)

    def small_print_height(self, box: Box) -> int | None:
        """Return the height of the smaller lines of text in `box`, or None if it has no text.

        Photos also have runs that look like text. They are told apart because those runs contain a smaller
        share of all edges and rarely have a plain background.
        """
        lines, all_edges = self._lines(box)
        plain = sum(line.grain <= _STRIP // 5 for line in lines)
        on_plain_background = plain >= min(_ENOUGH_LINES, len(lines) / 2)
        if not lines or not (
            on_plain_background or sum(line.edges for line in lines) >= _PRINT_SHARE * all_edges
        ):
            return None
        # Weight by height, so that specks and dashed lines are not mistaken for small text.
        heights = sorted(len(line.rows) for line in lines)
        reached = list(accumulate(heights))
        usual = heights[bisect_left(reached, reached[-1] * _SMALLER_SHARE)]
        return min(_footnote_heights(lines, usual), default=usual)

    def _lines(self, box: Box) -> tuple[list[_Line], int]:
        """Return the lines of text and the total number of strong edges.

        The box is scanned in narrow vertical strips, so that columns are measured separately. Within a strip,
        a line of text is a short run of rows with many edges, between rows that have none.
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
    """Return the heights of words at most half the usual size. Noisy images give none."""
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
