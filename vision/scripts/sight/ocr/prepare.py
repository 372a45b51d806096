"""Turns a picture into dark print on white paper, which is all that Tesseract reads well.

A plane is `bytes` with one value for each pixel. A mask is a plane of 0 and 255, read as one big integer, so
that a shift moves the whole picture and `&` tests every pixel at once.
"""

from __future__ import annotations

from collections.abc import Iterable

from sight.measure import planes
from sight.raster import ops
from sight.raster.image import Image
from sight.raster.lanes import number
from sight.raster.rows import INVERTED, cut_rows

_LEAST_NOISE = 8
_FLAT_LENGTH = 2.6  # in text heights: longer than a letter's stroke, shorter than a button
_CONTRASTS = (30, 45, 65, 90, 125, 170)  # print is darkened to black from the highest that it reaches


def ink_on_white(image: Image, text_height: float) -> Image:
    """Each pixel's distance from its background, so that white on blue looks like any other print.

    The background is any flat area. Behind print it is the nearest flat area above or below. Rules and
    borders are flat along their length, and are left out.
    """
    grey = ops.to_mode(image, "L")
    width, plane = grey.width, b"".join(grey.rows)
    length = max(2, min(round(_FLAT_LENGTH * text_height), width - 1))
    thickness = max(2, round(text_height / 5))
    across, down = _same_as_next(plane, 1), _same_as_next(plane, width)
    rules = _spread(_eroded(across, length, 1), length + 1, 1)
    flat = _spread(_eroded(rules & down & rules >> 8 * width, thickness - 1, width), thickness, width)
    rules |= _spread(_eroded(down, 2 * length, width), 2 * length + 1, width)

    flat_rows = cut_rows(flat.to_bytes(len(plane) + width * thickness, "little")[: len(plane)], width)
    above = b"".join(_carried(grey.rows, flat_rows))
    below = b"".join(_carried(grey.rows[::-1], flat_rows[::-1])[::-1])
    ink = number(planes.minimum([planes.distance(plane, above), planes.distance(plane, below)])) & ~rules
    even = _at_full_contrast(ink.to_bytes(len(plane), "little"), width, round(text_height))
    return Image(width, grey.height, "L", cut_rows(even.translate(INVERTED), width))


def _same_as_next(plane: bytes, step: int) -> int:
    """The pixels that differ from the one `step` further on by no more than the picture's noise."""
    changes = planes.distance(plane, planes.moved(plane, step))
    noise = min(_LEAST_NOISE + 3 * int(planes.quantile(changes[:: 1 + len(plane) // 5000 * 2], 0.5)), 30)
    return number(planes.above(changes, noise).translate(INVERTED))


def _doublings(count: int) -> Iterable[int]:
    """Shifts that, each applied to the result of the last, cover `count` positions."""
    covered = 1
    while covered < count:
        yield min(covered, count - covered)
        covered *= 2


def _eroded(mask: int, count: int, step: int) -> int:
    """The pixels that start a run of `count` set pixels, `step` apart."""
    for shift in _doublings(count):
        mask &= mask >> 8 * shift * step
    return mask


def _spread(mask: int, count: int, step: int) -> int:
    """Sets the run of `count` pixels that each set pixel starts."""
    for shift in _doublings(count):
        mask |= mask << 8 * shift * step
    return mask


def _carried(rows: list[bytes], flat_rows: list[bytes]) -> list[bytes]:
    """For each pixel, the last flat shade in its column. Before the first, it is the commonest shade."""
    sample = b"".join(rows[:: 1 + len(rows) // 16])[::7]
    shades = number(bytes([max(set(sample), key=sample.count)]) * len(rows[0]))
    carried = []
    for row, flat in zip(rows, flat_rows):
        shades ^= (shades ^ number(row)) & number(flat)
        carried.append(shades.to_bytes(len(row), "little"))
    return carried


def _at_full_contrast(ink: bytes, width: int, reach: int) -> bytes:
    """Strengthens faint print. Tesseract has one threshold for the whole page, and would lose it."""
    result = number(ink)
    for contrast in _CONTRASTS:
        near = _spread(_spread(number(planes.above(ink, contrast)), 2 * reach + 1, 1), reach + 1, width)
        near >>= 8 * (reach + reach // 2 * width)
        result ^= (result ^ number(ink.translate(planes.gain(215 / contrast)))) & near
    return (result & (1 << 8 * len(ink)) - 1).to_bytes(len(ink), "little")


def dark_on_light(image: Image) -> Image:
    """The picture in grey, inverted if it is light print on a dark background."""
    grey = ops.to_mode(image, "L")
    sample = b"".join(grey.rows[:: 1 + grey.height // 64])[::3]
    darkest, usual, lightest = (planes.quantile(sample, share) for share in (0.02, 0.5, 0.98))
    if usual >= 128 or usual - darkest >= lightest - usual:
        return grey
    return Image(grey.width, grey.height, "L", [row.translate(INVERTED) for row in grey.rows])
