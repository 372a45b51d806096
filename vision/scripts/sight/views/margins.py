"""Finds the margins of a picture that hold nothing but one colour."""

from __future__ import annotations

from sight.raster import ops
from sight.raster.image import Box, Image


def without_margins(image: Image, box: Box, keep: int) -> Box:
    """`box` less its margins, of which `keep` pixels stay. Only the exact colour of a corner is margin."""
    part = ops.crop(image, box)
    step = part.channels
    blank = part.rows[-1][-step:] * part.width
    used = [y for y, row in enumerate(part.rows) if row != blank]
    if not used:
        return box
    # XOR leaves a bit wherever a row differs from the blank one, and OR gathers those of all rows.
    background, differs = int.from_bytes(blank, "little"), 0
    for row in set(part.rows):
        differs |= int.from_bytes(row, "little") ^ background
    first, last = (((bit.bit_length() - 1) // 8) // step for bit in (differs & -differs, differs))
    left, top, right, bottom = box
    return (
        max(left, left + first - keep),
        max(top, top + used[0] - keep),
        min(right, left + last + 1 + keep),
        min(bottom, top + used[-1] + 1 + keep),
    )
