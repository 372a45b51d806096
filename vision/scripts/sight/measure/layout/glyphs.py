"""Measures a small mark on a plain ground: its colour, and the boxes of its glyphs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from operator import or_

from sight.measure.blobs import count_bits, spans
from sight.measure.layout.paint import commonest, median_color, pixel
from sight.raster.boxes import clamp, enclosing
from sight.raster.image import Box, Image

FAINTEST_INK = 20  # levels
_LEVELS = bytes(range(256))


class GlyphRun:
    """Glyphs that touch or nearly do: a word, a part of one, or an icon."""

    def __init__(self, glyphs: list[Box], color: bytes, background: bytes) -> None:
        self.glyphs = glyphs
        self.box = enclosing(glyphs)
        self.color = color
        self.background = background
        self.solid = False  # its strokes are thick enough to show their full colour
        self.arrow = False  # a single stroke that is the same upside down, as a chevron is and no digit
        self.ink = 0.0  # in whole pixels
        self.crossings = (0, 0)  # strokes met by all its rows, and by all its columns


def read_glyphs(image: Image, box: Box, noise: int) -> GlyphRun | None:
    """Nothing if the mark is too faint to be print."""
    left, top, right, bottom = box
    width = right - left
    around = [pixel(image, x, y) for x in (left - 1, (left + right) // 2, right) for y in (top - 1, bottom)]
    around += [pixel(image, x, (top + bottom) // 2) for x in (left - 1, right)]
    around = [color for color in around if color]
    if not around:
        return None
    background, count = commonest(around)
    if count < 4:
        background = median_color(around)
    data = b"".join([row[3 * left : 3 * right] for row in image.rows[top:bottom]])
    planes = [data[channel::3] for channel in range(3)]
    extremes = [_extremes(plane) for plane in planes]
    choices = ((channel, level) for channel in range(3) for level in extremes[channel])
    channel, full = max(choices, key=lambda choice: abs(choice[1] - background[choice[0]]))
    plane, empty = planes[channel], background[channel]
    if abs(full - empty) < FAINTEST_INK + 3 * noise:
        return None
    cut = int(empty + 0.45 * (full - empty)) + 1
    table = b"0" * cut + b"1" * (256 - cut) if full > empty else b"1" * cut + b"0" * (256 - cut)
    digits = plane.translate(table)[::-1]
    rows = [int(digits[at : at + width], 2) for at in range(len(digits) - width, -1, -width)]
    glyphs = [
        (left + x1, top + y1, left + x2, top + y2)
        for x1, y1, x2, y2 in _glyph_boxes(_without_underline(rows, width))
    ]
    if not glyphs:
        return None
    strongest = 3 * plane.index(full)
    color = data[strongest : strongest + 3]
    solid = not noise and data.count(color) >= max(6, digits.count(b"1") // 8)
    if noise:
        color = _lossy_color(image, box, _core_color(planes, channel, full, empty), background)
    elif not solid:
        color = _subpixel_color(color, background, extremes)
    run = GlyphRun(glyphs, color, background)
    run.solid = solid
    run.ink = (sum(plane) - empty * len(plane)) / (full - empty)
    whole = int(digits, 2)
    run.crossings = count_bits(whole & ~(whole >> 1)), count_bits(whole & ~(whole >> width))
    if len(glyphs) == 1 and run.crossings[0] <= len(rows):
        inked = [row for row in rows if row]
        run.arrow = sum(count_bits(a ^ b) for a, b in zip(inked, reversed(inked))) < 0.4 * count_bits(whole)
    return run


def _extremes(plane: bytes) -> tuple[int, int]:
    """The least and the greatest value. Deleting twice lists the values in order, far faster than `min`."""
    present = _LEVELS.translate(None, _LEVELS.translate(None, plane))
    return present[0], present[-1]


def _subpixel_color(color: bytes, background: bytes, extremes: list[tuple[int, int]]) -> bytes:
    """Subpixel text covers a pixel's channels unequally, so each may be at its fullest in another pixel."""
    return bytes(
        level if level == ground else ends[level > ground]
        for level, ground, ends in zip(color, background, extremes)
    )


def _core_color(planes: list[bytes], channel: int, full: int, empty: int) -> bytes:
    """The usual colour in the middle of the strokes. In a JPEG the farthest one overshoots."""
    near = 0.15 * abs(full - empty)
    return median_color(bytes(color) for color in zip(*planes) if abs(color[channel] - full) <= near)


def _lossy_color(image: Image, box: Box, core: bytes, background: bytes) -> bytes:
    """A JPEG keeps a stroke's brightness, but smears its hue. So the hue is summed over the surroundings."""
    left, top, right, bottom = clamp((box[0] - 2, box[1] - 2, box[2] + 2, box[3] + 2), *image.size)
    data = b"".join([row[3 * left : 3 * right] for row in image.rows[top:bottom]])
    sums = [sum(data[channel::3]) - level * len(data) / 3 for channel, level in enumerate(background)]
    wanted, summed = _brightness(core) - _brightness(background), _brightness(sums)
    if abs(wanted) < FAINTEST_INK or wanted * summed <= 0:
        return core
    return bytes(
        min(255, max(0, round(level + each * wanted / summed))) for level, each in zip(background, sums)
    )


def _brightness(color: Sequence[float]) -> float:
    return 0.299 * color[0] + 0.587 * color[1] + 0.114 * color[2]


def _without_underline(rows: list[int], width: int) -> list[int]:
    """An underline would join a word's glyphs into one, and lower its baseline."""
    lowest = 3 * len(rows) // 4
    if len(rows) < 8 or width < 1.3 * len(rows):
        return rows
    unbroken = (y for y in range(lowest, len(rows)) if count_bits(rows[y]) >= 0.88 * width)
    line = next(unbroken, None)
    return rows if line is None or len(spans(rows[lowest // 2 + 1])) < 3 else rows[:line]


def _glyph_boxes(rows: list[int]) -> list[Box]:
    """The box of each stretch of inked columns."""
    from_top, from_bottom = list(accumulate(rows, or_)), list(accumulate(reversed(rows), or_))
    boxes = []
    for left, right in spans(from_top[-1]):
        columns = (1 << right) - (1 << left)
        top = bottom = 0
        while not from_top[top] & columns:
            top += 1
        while not from_bottom[bottom] & columns:
            bottom += 1
        boxes.append((left, top, right, len(rows) - bottom))
    return boxes
