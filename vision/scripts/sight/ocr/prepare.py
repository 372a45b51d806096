"""Turns a picture into dark print on white paper, which is all that Tesseract reads well."""

from __future__ import annotations

from sight.measure import planes
from sight.raster import ops
from sight.raster.image import Image
from sight.raster.rows import cut_rows

_DOUBLED_AND_INVERTED = planes.table(lambda value: 255 - 2 * value)


def ink_on_white(image: Image, text_height: float) -> Image:
    """Each pixel's distance from its local background, so that white on blue looks like any other print."""
    grey = ops.to_mode(image, "L")
    step = max(1, round(text_height / 3))
    ink = planes.distance(b"".join(grey.rows), _background(grey, step))
    return Image(grey.width, grey.height, "L", cut_rows(ink.translate(_DOUBLED_AND_INVERTED), grey.width))


def _background(grey: Image, step: int) -> bytes:
    """The median of nine pixels `step` apart along each row, and then of nine down each column.

    A median ignores thin strokes, and keeps the edge of a button sharp. It is taken of the whole picture at
    once, by comparing shifted copies of it.
    """
    width, reach = grey.width, 4 * step
    wide = width + 2 * reach
    plane = b"".join(row[:1] * reach + row + row[-1:] * reach for row in grey.rows)
    plane = _median_of_nine([planes.moved(plane, shift) for shift in range(-reach, reach + 1, step)])
    plane = b"".join(plane[at + reach : at + reach + width] for at in range(0, len(plane), wide))
    padded = plane[:width] * reach + plane + plane[-width:] * reach
    return _median_of_nine(
        [padded[y * width : y * width + len(plane)] for y in range(0, 2 * reach + 1, step)]
    )


def _median_of_nine(nine: list[bytes]) -> bytes:
    """Sort three groups of three. The median is the middle of the top low, the middle middle and the least high."""
    lows, middles, highs = zip(*(_sorted(*nine[at : at + 3]) for at in (0, 3, 6)))
    return _sorted(planes.maximum(lows), _sorted(*middles)[1], planes.minimum(highs))[1]


def _sorted(a: bytes, b: bytes, c: bytes) -> tuple[bytes, bytes, bytes]:
    low, high = planes.minimum([a, b, c]), planes.maximum([a, b, c])
    middle = 0
    for plane in (a, b, c, low, high):  # the lowest and the highest cancel
        middle ^= int.from_bytes(plane, "little")
    return low, middle.to_bytes(len(a), "little"), high
