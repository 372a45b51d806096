"""Finds where the colour of a picture jumps. Shadows and gradients change slowly, and have no edges."""

from __future__ import annotations

from functools import lru_cache

from sight.raster.image import Box, Image
from sight.raster.lanes import number, repeated

_DIGITS = b"0" + b"1" * 255


class Steps:
    """Tells which bytes of two rows differ by more than `tolerance`, a whole row at a time.

    In `a + tolerance - b`, a byte is at most twice the tolerance if the two are close. Subtraction
    wraps around, so the levels are first squeezed a little, or white would lie next to black. A
    borrow from the byte before is an error of one level, and arises only beside an edge.
    """

    def __init__(self, size: int, tolerance: int) -> None:
        self._squeeze = bytes(round(level * (253 - tolerance) / 255) for level in range(256))
        self._bias = repeated(tolerance, size, 1) + (1 << 8 * size + 32)  # the high bit keeps it positive
        self._low = repeated(0x7F, size, 1)
        self._to_top = repeated(0x7F - 2 * tolerance, size, 1)
        self._top = repeated(0x80, size, 1)

    def levels(self, row: bytes) -> int:
        return number(row.translate(self._squeeze))

    def between(self, a: int, b: int) -> int:
        """The top bit of each byte is set where `a` and `b` are far apart."""
        difference = a + self._bias - b
        return (((difference & self._low) + self._to_top) | difference) & self._top


def edge_rows(image: Image, tolerance: int) -> list[int]:
    """A mask of the RGB pixels that differ from the one to their left or the one above.

    The first row and the first column count as edges, so that every area has one on those two sides.
    """
    size = 3 * image.width
    steps = Steps(size, tolerance)

    def bits(flags: int) -> int:
        pixels = (flags | flags >> 8 | flags >> 16).to_bytes(size, "big")[2::3]
        return int(pixels.translate(_DIGITS), 2) | 1

    rows = [(1 << image.width) - 1]
    above = steps.levels(image.rows[0])
    across, repeat = steps.between(above, above << 24), 0
    for previous, row in zip(image.rows, image.rows[1:]):
        if row == previous:
            repeat = repeat or bits(across)
            rows.append(repeat)
        else:
            levels = steps.levels(row)
            across, repeat = steps.between(levels, levels << 24), 0
            rows.append(bits(across | steps.between(levels, above)))
            above = levels
    return rows


def color_rows(image: Image, box: Box, color: bytes, tolerance: int = 0) -> list[int]:
    """A mask, for the rows of the box, of its pixels that lie within `tolerance` levels of a colour."""
    left, top, right, bottom = box
    tables = [_digits_near(level, tolerance) for level in color]

    @lru_cache(1)
    def bits(row: bytes) -> int:
        red, green, blue = (int(row[channel - 3 :: -3].translate(tables[channel]), 2) for channel in range(3))
        return (red & green & blue) << left

    return [bits(row[3 * left : 3 * right]) for row in image.rows[top:bottom]]


def _digits_near(level: int, tolerance: int) -> bytes:
    lowest, end = max(0, level - tolerance), min(256, level + tolerance + 1)
    return b"0" * lowest + b"1" * (end - lowest) + b"0" * (256 - end)
