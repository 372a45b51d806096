"""Where two reduced frames differ, as a few boxes, with compression noise and dithering left out."""

from __future__ import annotations

import re
from functools import reduce
from operator import or_

from sight.measure import planes
from sight.raster.image import Box, Image
from sight.raster.lanes import number
from sight.raster.rows import cut_rows, separate

# Levels of 255 in the mean of a cell. One cell counts if it passes STRONG; faint ones only in a solid patch.
# Video codes colour more coarsely than brightness, so its errors are largest in blue, and then in red.
STRONG, FAINT = (40, 30, 60), 12
_GAP = 2  # cells; closer changes, such as the words of a line, share a box
_RUN = re.compile(rb"\xff(?:\0{0,%d}\xff)*" % _GAP)
_RED_LEAD = 40  # levels by which red exceeds both green and blue


def changed_boxes(before: Image, after: Image) -> list[Box]:
    """Both are RGB, of one size."""
    tops = [y for y, (old, new) in enumerate(zip(before.rows, after.rows)) if old != new]
    if not tops:
        return []
    gap = planes.distance(*(b"".join([image.rows[y] for y in tops]) for image in (before, after)))
    faint = planes.above(gap, FAINT)
    if b"\xff" not in faint:
        return []
    strong = reduce(or_, map(number, map(planes.above, separate(gap, 3), STRONG)))
    weak = reduce(or_, map(number, separate(faint, 3)))
    # A cell of `weak` survives if it starts a block of 4 by 3 that are all set. Each cell is 8 bits.
    weak &= weak >> 8
    weak &= weak >> 16
    weak &= (weak >> 8 * after.width) & (weak >> 16 * after.width)
    rows = cut_rows((strong | weak).to_bytes(len(gap) // 3, "little"), after.width)
    return _split([(y, row) for y, row in zip(tops, rows) if b"\xff" in row], 0)


def _split(rows: list[tuple[int, bytes]], left: int) -> list[Box]:
    """Cut a mask at its empty rows and then at its empty columns, again and again."""
    bands: list[list[tuple[int, bytes]]] = []
    for y, row in rows:
        if not bands or y - bands[-1][-1][0] > _GAP + 1:
            bands.append([])
        bands[-1].append((y, row))
    boxes = []
    for band in bands:
        runs = [run.span() for run in _RUN.finditer(planes.either(row for _, row in band))]
        for start, end in runs:
            if len(runs) == 1:
                boxes.append((left + start, band[0][0], left + end, band[-1][0] + 1))
            else:
                parts = [(y, row[start:end]) for y, row in band]
                boxes += _split([(y, part) for y, part in parts if b"\xff" in part], left + start)
    return boxes


def red_gain(before: Image, after: Image) -> int:
    """How many more cells are red."""
    pairs = [pair for pair in zip(before.rows, after.rows) if pair[0] != pair[1]]
    return red_cells([new for _, new in pairs]) - red_cells([old for old, _ in pairs]) if pairs else 0


def red_cells(rows: list[bytes]) -> int:
    red, green, blue = separate(b"".join(rows), 3)
    return planes.above(planes.excess(red, planes.maximum([green, blue])), _RED_LEAD).count(255)
