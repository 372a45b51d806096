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
STRONG, FAINT = (40, 30, 60), (24, 12, 30)
_MOST_SPECKS, _SPECK_CELLS, _ABOVE_SPECKS = 8, 4, (70, 50, 100)
_GAP = 2  # cells; closer changes, such as the words of a line, share a box
_RUN = re.compile(rb"\xff(?:\0{0,%d}\xff)*" % _GAP)
_RED_LEAD = 40  # levels by which red exceeds both green and blue


class FrameDifference:
    """Two RGB pictures of one size, compared."""

    def __init__(self, before: Image, after: Image) -> None:
        self._width = after.width
        self._tops = [y for y, (old, new) in enumerate(zip(before.rows, after.rows)) if old != new]
        old, new = (b"".join([image.rows[y] for y in self._tops]) for image in (before, after))
        self._gaps = separate(planes.distance(old, new), 3)

    def strong_boxes(self) -> list[Box]:
        boxes = self._boxes(self._beyond(STRONG))
        if len(boxes) > _MOST_SPECKS and self.strong_cells() < _SPECK_CELLS * len(boxes):
            return self._boxes(self._beyond(_ABOVE_SPECKS))  # a coarse video renews its key frame this way
        return boxes

    def strong_cells(self) -> int:
        return self._beyond(STRONG).to_bytes(len(self._gaps[0]), "little").count(255)

    def faint_boxes(self) -> list[Box]:
        """Solid patches that differ at least faintly: a cell counts if it starts a block of 4 by 3."""
        mask = self._beyond(FAINT)  # 8 bits for each cell
        mask &= mask >> 8
        mask &= mask >> 16
        return self._boxes(mask & (mask >> 8 * self._width) & (mask >> 16 * self._width))

    def _beyond(self, levels: tuple[int, int, int]) -> int:
        return reduce(or_, map(number, map(planes.above, self._gaps, levels)))

    def _boxes(self, mask: int) -> list[Box]:
        if not mask:
            return []
        rows = cut_rows(mask.to_bytes(len(self._gaps[0]), "little"), self._width)
        return _split([(y, row) for y, row in zip(self._tops, rows) if b"\xff" in row], 0)


def own_boxes(before: Image, picture: Image, after: Image) -> list[Box]:
    """Where `picture` shows what neither neighbour does. A step of a fade lies between them, and has none."""
    old, now, new = (b"".join(image.rows) for image in (before, picture, after))
    between = planes.maximum([planes.minimum([old, new]), planes.minimum([now, planes.maximum([old, new])])])
    rows = cut_rows(between, 3 * picture.width)
    return FrameDifference(Image(*picture.size, "RGB", rows), picture).strong_boxes()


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
