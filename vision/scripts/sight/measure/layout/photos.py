"""Finds the lines of text that are written over a photo or a drawing."""

from __future__ import annotations

from sight.measure.layout.edges import edge_rows
from sight.measure.layout.glyphs import read_glyphs
from sight.measure.layout.masks import Area
from sight.measure.layout.strokes import TALLEST_LETTER, ink_areas
from sight.measure.layout.texts import GlyphLine, join_runs, letter_heights
from sight.raster import ops
from sight.raster.image import Image

SHARP_EDGE = 36  # levels; print has such edges, and little in a photo that is meant to carry print does
SMALLEST_BACKDROP = (120, 40)  # CSS pixels


def lines_on_picture(image: Image, picture: Area, scale: int, noise: int) -> list[GlyphLine]:
    left, top, right, bottom = picture.box
    if right - left < SMALLEST_BACKDROP[0] * scale or bottom - top < SMALLEST_BACKDROP[1] * scale:
        return []
    edges = edge_rows(ops.crop(image, picture.box), SHARP_EDGE)
    sharp = [0, *((row >> 1 << left + 1) & ink for row, ink in zip(edges[1:], picture.rows[1:]))]
    runs = []
    for area in ink_areas(sharp, 2 * scale - 1):
        x1, y1, x2, y2 = area.box
        if 5 * scale <= y2 - y1 <= TALLEST_LETTER * scale and (
            run := read_glyphs(image, (x1 - 1, top + y1 - 1, x2, top + y2), noise)
        ):
            runs.append(run)
    return [line for line in join_runs(runs) if _is_print(line, noise)]


def _is_print(line: GlyphLine, noise: int) -> bool:
    """Several glyphs on one baseline, in one exact colour, do not occur in a photo by chance."""
    glyphs = line.glyphs
    baseline, heights = letter_heights(glyphs)
    standing = sum(abs(glyph[3] - baseline) <= 1 + heights[-1] // 30 for glyph in glyphs)
    if standing < 0.55 * len(glyphs) or line.box[2] - line.box[0] < 2.5 * heights[-1]:
        return False
    return standing >= (4 if line.strongest.solid and not noise else 8)
