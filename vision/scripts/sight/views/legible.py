"""Keeps text readable: measures its height and, if the overview is too small, cuts larger-scale tiles."""

from __future__ import annotations

from sight.raster import ops
from sight.raster.image import Box, Image
from sight.views.encoding import corner_color
from sight.views.ink import Ink
from sight.views.margins import without_margins
from sight.views.marks import Marks
from sight.views.picture import Picture
from sight.views.sizes import FITTED_SIDE, MOST_ENLARGED
from sight.views.tiling import CUT, SHRINK, Cutter, Tile
from sight.views.view import View

# Heights of a line of text in a view, in pixels. Letters are about three quarters of the font size.
SMALLEST_PRINT = 5  # anything less is dithering or texture
BARELY_READABLE = 8
READABLE = 9
COMFORTABLE = 12
# A taller tile holds more text than one reply has tokens for.
TALLEST_TILE = 1024
TALLEST_CROP = 1200  # for a question, whose answer is short
WIDEST_TILE = 4096
LONG_ASPECT = 2.5
LONG_SHRINK = 0.75
# At this scale or above, wrapping every line would hurt reading more than the shrinking does.
SLIGHT_SHRINK = 0.8


def make_legible(picture: Picture, overview: View, wide_lines: str) -> tuple[View, list[View]]:
    """Return the overview, enlarged if its text is small, and any tiles needed to read it."""
    box = overview.box
    size = _size(box)
    long = max(size) > LONG_ASPECT * min(size) and overview.scale < LONG_SHRINK
    if not long and box == picture.box and not _may_hold_small_print(picture, overview):
        return overview, []
    ink = Ink(picture.pixels)
    line = ink.small_print_height(box)
    if not long:
        if line is None or line * overview.scale >= READABLE:
            return overview, []
        if overview.scale >= 1:
            zoom = min(MOST_ENLARGED, -(-COMFORTABLE // line), int(picture.limit.scale_for(size)))
            if zoom > overview.scale and SMALLEST_PRINT <= line < BARELY_READABLE:
                overview = picture.render(ops.crop(picture.pixels, box), box, overview.label, zoom)
            return overview, []
        if overview.scale >= SLIGHT_SHRINK and line * overview.scale >= BARELY_READABLE - 1:
            return overview, []

    if line and (single := _single_view(picture, box, line, wide_lines)):
        return single, []

    marks = Marks(ink, line)
    content = marks.trim(box, line or COMFORTABLE) or box
    tallest = TALLEST_CROP if wide_lines == CUT else TALLEST_TILE
    room = picture.canvas or picture.limit.size_within(WIDEST_TILE, tallest)
    scale = _tile_scale(room[0] / _size(content)[0], overview.scale, line, wide_lines)
    width, height = round(room[0] / scale), int(room[1] / scale)
    tiles = Cutter(marks, width, height, line or COMFORTABLE, wide_lines).cut(box)
    views = [
        _render(picture, tile, f"tile {number} of {len(tiles)}", scale)
        for number, tile in enumerate(tiles, 1)
    ]
    for view in views:
        view.too_small = line is not None and line * scale < BARELY_READABLE - 1
    if views:
        overview.label = "overview"
    return overview, views


def _single_view(picture: Picture, box: Box, line: int, wide_lines: str) -> View | None:
    """One view in which the text can be read, if leaving out the empty margins allows that."""
    content = without_margins(picture.pixels, box, 2 * line)
    size = _size(content)
    scale = min(1, picture.largest_scale(size))
    too_much_to_transcribe = wide_lines != CUT and size[1] * scale > 2 * TALLEST_TILE
    if too_much_to_transcribe or (scale < 1 and line * scale < READABLE):
        return None
    if line < BARELY_READABLE:
        scale = min(MOST_ENLARGED, COMFORTABLE / line)
    view = picture.render(ops.crop(picture.pixels, content), content, "whole", scale)
    view.trimmed = content != box
    return view


def _may_hold_small_print(picture: Picture, overview: View) -> bool:
    """Check a reduced copy for small text, so that a photo need not be decoded at full size."""
    if picture.luma is None:
        return True
    reduced = picture.luma
    if max(reduced.size) < min(FITTED_SIDE, max(picture.width, picture.height)):
        if max(picture.width, picture.height) < 2 * FITTED_SIDE:
            return True
        reduced = picture.source.decode(at_least=FITTED_SIDE)
    line = Ink(reduced).small_print_height((0, 0, *reduced.size))
    return line is not None and line * overview.width / reduced.width < READABLE + 1


def _tile_scale(fits_width: float, overview_scale: float, line: int | None, wide_lines: str) -> float:
    """Choose the scale of tiles. Prefer one at which whole lines fit, if the text stays readable."""
    if line is None:
        return min(1, fits_width) if fits_width >= 0.5 or wide_lines == SHRINK else 1
    comfortable = min(MOST_ENLARGED, COMFORTABLE / line)
    legible = line * fits_width >= (BARELY_READABLE if fits_width > 1.1 * overview_scale else READABLE)
    if legible or fits_width >= 1 or wide_lines == SHRINK:
        return min(fits_width, comfortable if line < READABLE else 1)
    return 1 if BARELY_READABLE <= line <= COMFORTABLE else comfortable


def _render(picture: Picture, tile: Tile, label: str, scale: float) -> View:
    parts = [ops.crop(picture.pixels, part) for part in tile.parts]
    width = max(part.width for part in parts)
    rows = [row for part in parts for row in ops.pad(part, width, part.height, corner_color(part)).rows]
    image = Image(width, len(rows), picture.pixels.mode, rows)
    view = picture.render(image, tile.box, label, scale)
    view.folded = tile.folded
    view.overlaps = tile.overlaps
    return view


def _size(box: Box) -> tuple[int, int]:
    return box[2] - box[0], box[3] - box[1]
