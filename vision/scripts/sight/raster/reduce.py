"""Small copies of an animation's frames, for comparing them: each pixel is the mean of a square."""

from __future__ import annotations

from collections.abc import Sequence

from sight.raster import ops
from sight.raster.image import Image
from sight.raster.lanes import Lanes
from sight.raster.rows import cut_rows, interleave

_BACKDROP = (150, 110, 170)  # an unusual colour, so that black, white and grey content all show against it


class Reducer:
    """Remembers the last frame, and reduces again only the bands of rows that differ from it."""

    def __init__(self, factor: int) -> None:
        self._factor = factor
        self._source: list[bytes] = []
        self._reduced: list[bytes] = []

    def reduce(self, image: Image) -> Image:
        factor, width = self._factor, -(-image.width // self._factor)
        tops = range(0, image.height, factor)
        stale = [top for top in tops if image.rows[top : top + factor] != self._source[top : top + factor]]
        self._source, rows = image.rows, list(self._reduced or [b""] * len(tops))
        if stale:
            flat = b"".join(self._band(image, top, width * factor) for top in stale)
            channels = [
                _mean([flat[4 * x + channel :: 4 * factor] for x in range(factor)]) for channel in range(3)
            ]
            for top, row in zip(stale, cut_rows(interleave(channels), 3 * width)):
                rows[top // factor] = row
        self._reduced = rows
        return Image(width, len(rows), "RGB", rows)

    def _band(self, image: Image, top: int, width: int) -> bytes:
        """The mean of a band of RGBA rows. The last row and column are repeated to fill their squares."""
        band = Image(image.width, 0, "RGBA", image.rows[top : top + self._factor])
        if not ops.is_opaque(band):
            band = ops.to_mode(ops.flatten(band, _BACKDROP), "RGBA")
        row = _mean(band.rows + band.rows[-1:] * (self._factor - len(band.rows)))
        return row + row[-4:] * (width - image.width)


def _mean(lines: Sequence[bytes]) -> bytes:
    """The mean of each column of bytes. The number of lines is a power of 2, at most 256."""
    if lines.count(lines[0]) == len(lines):
        return lines[0]
    lanes, shift = Lanes(len(lines[0])), len(lines).bit_length() - 1
    return lanes.join(*((sum(half) >> shift) & lanes.low_byte for half in zip(*map(lanes.split, lines))))
