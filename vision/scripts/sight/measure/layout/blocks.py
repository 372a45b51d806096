"""Finds the blocks of a screen: smooth areas in the shape of a box, which are not parts of letters."""

from __future__ import annotations

from sight.measure.layout.fills import DEEPEST_SHADOW, read_fill
from sight.measure.layout.lookalikes import LARGEST_LETTER, drop_lookalikes, drop_thick_borders, is_ground
from sight.measure.layout.masks import Area
from sight.measure.layout.outlines import (
    corner_radii,
    erase_outline,
    has_straight_sides,
    measure_sides,
    outline_share,
)
from sight.measure.layout.paint import distance
from sight.measure.layout.parts import Fill, LayoutBlock
from sight.measure.layout.scale import hairline_scale
from sight.measure.layout.surfaces import smooth_areas
from sight.raster.boxes import box_area
from sight.raster.image import Image

LARGE_SHARE = 0.04  # of one screen


def find_blocks(image: Image, noise: int, scale: int | None) -> tuple[list[LayoutBlock], list[int], int]:
    """The blocks; the mask of the ink, which is all that is no block; and the scale, guessed unless given."""
    areas: dict[LayoutBlock, Area] = {}
    surfaces = [0] * image.height
    for area in smooth_areas(image, noise):
        if block := _as_block(image, area, noise):
            areas[block] = area
            area.add_to(surfaces)
    drop_thick_borders(areas, surfaces)
    blurs = {block: measure_sides(image, block, area, surfaces, noise) for block, area in areas.items()}
    scale = scale or hairline_scale([block for block in areas if block.width > 40 and not noise], image.width)
    drop_lookalikes(image, areas, surfaces, scale)
    everything = (1 << image.width) - 1
    ink = [everything ^ row for row in surfaces]
    for block in areas:
        erase_outline(ink, block, blurs[block])
    return list(areas), ink, scale


def _as_block(image: Image, area: Area, noise: int) -> LayoutBlock | None:
    left, top, right, bottom = area.box
    shorter, longer = sorted((right - left, bottom - top))
    radii = corner_radii(image, area)
    share = outline_share(area, radii, 2.5 if noise else 1.5)
    boxlike = share >= (0.75 if noise or longer > 2 * LARGEST_LETTER else 0.85)
    if not boxlike and not is_ground(area.box, image) and (longer <= 2 * LARGEST_LETTER or shorter < 24):
        return None
    block = LayoutBlock(area.box, read_fill(image, area, noise))
    block.boxlike = boxlike
    if block.fill.is_uneven and (share < 0.9 or area.density() < 0.75):
        darkest, lightest = block.fill.ends
        large = shorter > 2 * LARGEST_LETTER and distance(darkest, lightest) <= 2 * DEEPEST_SHADOW
        if not (large and has_straight_sides(area)):  # the sky of a photo, say
            return None
        block.fill = Fill("shaded", lightest)  # a page that shows only between cards and their shadows
    if boxlike:
        block.radii = radii
    elif (has_straight_sides(area) and area.density() > 0.05) or (share >= 0.55 and area.density() >= 0.7):
        block.radii = [radius if radius < 0.2 * shorter else 0 for radius in radii]
    else:
        screen = image.width * min(image.width, image.height)
        if block.fill.kind == "gradient" or box_area(area.box) * area.density() < LARGE_SHARE * screen:
            return None
        block.irregular = (right - left, bottom - top) != image.size
    return block
