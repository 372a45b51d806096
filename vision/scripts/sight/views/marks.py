"""Finds marks: the edges that belong to text, leaving out borders, shadows and specks.

A row is one integer with a bit for each pixel, so that a shift or an AND acts on the whole row.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from sight.raster.image import Box
from sight.views.ink import FAINT, STRONG, TALLEST_LINE, Ink

# These are multiples of the line height. A vertical edge longer than _BORDER (and than TALLEST_LINE) is a
# border. A mark shorter than _SPECK, or a faint one shorter than _FAINT_SPECK, is a speck.
_BORDER = 4
_SPECK = 0.3
_FAINT_SPECK = 0.55  # larger, because JPEG compression leaves a faint halo around each speck


def vertical_runs(rows: list[int], height: int) -> list[int]:
    """Keep only the bits that are set in at least `height` consecutive rows."""
    starts = _combine_window(rows + [0] * (height - 1), height, operator.and_)
    return _combine_window([0] * (height - 1) + starts, height, operator.or_)


def _combine_window(rows: list[int], height: int, combine: Callable[[int, int], int]) -> list[int]:
    """Combine each window of `height` consecutive rows. Each pass doubles the window's size."""
    covered = 1
    while covered < height:
        step = min(covered, height - covered)
        rows = list(map(combine, rows, rows[step:]))
        covered += step
    return rows


def _taller(rows: list[int], share: float, line: int) -> list[int]:
    """Keep the marks taller than `share` of a line. They are widened first, so slanted strokes count."""
    bodies = vertical_runs([_widened(row, line // 8) for row in rows], max(2, round(share * line)))
    return list(map(operator.and_, rows, bodies))


def _widened(row: int, reach: int) -> int:
    step = 1
    while step <= reach:
        row |= row << step | row >> step
        step *= 2
    return row


def _bits(rows: list[bytes], level: int) -> list[int]:
    digits = b"0" * level + b"1" * (256 - level)
    return [int(row.translate(digits), 2) for row in rows]


class Marks:
    """The marks of a picture. `line` is the height of its text, or None if no text was found."""

    def __init__(self, ink: Ink, line: int | None) -> None:
        self.grey = ink.grey
        self._strong = _bits(ink.edges, STRONG)
        self._visible: list[int] | None = None
        if line:
            visible = _bits(ink.edges, FAINT)
            visible = list(
                map(operator.xor, visible, vertical_runs(visible, max(_BORDER * line, TALLEST_LINE)))
            )
            self._strong = list(map(operator.and_, self._strong, visible))
            strong, faint = _taller(self._strong, _SPECK, line), _taller(visible, _FAINT_SPECK, line)
            self._visible = list(map(operator.or_, strong, faint))

    def row_counts(self, box: Box) -> list[int]:
        """Strong edges in each row of `box`."""
        return [bin(row).count("1") for row in self._within(self._strong, box)]

    def gaps(self, box: Box) -> list[tuple[int, int]]:
        """The empty columns of `box` that have marks on both sides."""
        columns = self._columns(self._visible or self._strong, box)
        strong = self._columns(self._strong, box)
        # A noisy photo has faint marks everywhere, so use only the strong ones there.
        columns = strong if columns.count("0") < strong.count("0") / 2 else columns
        return [(box[0] + gap.start(), box[0] + gap.end()) for gap in re.finditer("(?<=1)0+(?=1)", columns)]

    def trim(self, box: Box, margin: int) -> Box | None:
        """The part of `box` that holds marks, faint ones too, or None if it holds none."""
        if self._visible is None:
            return box
        left, top, right, bottom = box
        marked = [top + y for y, row in enumerate(self._within(self._visible, box)) if row]
        if not marked:
            return None
        columns = self._columns(self._visible, box)
        return (
            max(left, left + columns.index("1") - margin),
            max(top, marked[0] - margin),
            min(right, left + columns.rindex("1") + 2 + margin),
            min(bottom, marked[-1] + 1 + margin),
        )

    def _within(self, rows: list[int], box: Box) -> list[int]:
        left, top, right, bottom = box
        mask, shift = (1 << right - left) - 1, self.grey.width - right
        return [row >> shift & mask for row in rows[top:bottom]]

    def _columns(self, rows: list[int], box: Box) -> str:
        """A 1 for each column of `box` with a mark in it, and a 0 for each other."""
        any_row = 0
        for row in self._within(rows, box):
            any_row |= row
        return f"{any_row:0{box[2] - box[0]}b}"
