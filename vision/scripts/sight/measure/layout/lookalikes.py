"""Weeds out what only looks like a block: borders, and pieces of letters, icons and photos.

Each function takes what it drops out of `areas`, and out of the mask `surfaces`, so that it counts as ink.
"""

from __future__ import annotations

from math import pi

from sight.measure.layout.masks import Area, is_set, span
from sight.measure.layout.outlines import WIDEST_BORDER, outline_points
from sight.measure.layout.paint import commonest, distance, median_color, pixel
from sight.measure.layout.parts import LayoutBlock
from sight.raster.boxes import box_area
from sight.raster.image import Box, Image

# In CSS pixels.
LARGEST_LETTER = 80
SMALLEST_SOLID = 18  # a plain shape that is smaller is listed as an icon
SMALLEST_BUTTON = 16


def is_ground(box: Box, image: Image) -> bool:
    """What reaches across the whole picture is no letter, however small the picture is."""
    return box[2] - box[0] == image.width or box[3] - box[1] == image.height


def drop_thick_borders(areas: dict[LayoutBlock, Area], surfaces: list[int]) -> None:
    """A ring that fits evenly around another block is that block's border."""
    boxes = {block.box for block in areas if block.boxlike}
    for block in list(areas):
        left, top, right, bottom = block.box
        if any((left + n, top + n, right - n, bottom - n) in boxes for n in range(1, WIDEST_BORDER // 2 + 1)):
            areas.pop(block).remove_from(surfaces)


def drop_lookalikes(image: Image, areas: dict[LayoutBlock, Area], surfaces: list[int], scale: int) -> None:
    small = [block for block in areas if max(block.width, block.height) <= LARGEST_LETTER * scale]
    small += [block for block in areas if min(block.width, block.height) < 8 * scale and block not in small]
    small = [block for block in small if not is_ground(block.box, image)]
    dropped = [block for block in small if not _is_well_formed(block, areas[block], scale)]
    # Each letter that is found makes ink beside the next, so a few rounds take in a word such as "1000".
    for _ in range(4):
        for block in dropped:
            areas.pop(block).remove_from(surfaces)
        dropped = [
            block
            for block in small
            if block in areas
            and (
                not _stands_out(image, block, surfaces, scale)
                or _is_beside_letter(image, block, surfaces, scale)
            )
        ]
        if not dropped:
            return


def _is_well_formed(block: LayoutBlock, area: Area, scale: int) -> bool:
    """Whether a small block is a dot or a bar, a frame, or the ground of a label or an icon."""
    shorter, longer = sorted((block.width, block.height))
    if block.fill.is_uneven or (block.fill.kind != "flat" and shorter < SMALLEST_BUTTON * scale):
        return False
    if block.width >= 1.5 * block.height and shorter >= 12 * scale:
        return True
    corners = sum(min(radius, shorter / 2) ** 2 for radius in block.radii) * (1 - pi / 4)
    covered = area.density() / (1 - corners / box_area(block.box))
    if covered > 0.94:
        framed = all(block.borders) and shorter >= 10 * scale
        return framed or (
            longer >= SMALLEST_SOLID * scale and (shorter >= 6 * scale or longer >= 8 * shorter)
        )
    even = max(block.radii) - min(block.radii) <= 0.15 * shorter
    if shorter >= 24 * scale:
        return block.width >= 0.95 * block.height or covered > 0.85
    return even and covered > 0.6 and shorter >= 10 * scale and block.width >= 0.82 * block.height


def _stands_out(image: Image, block: LayoutBlock, surfaces: list[int], scale: int) -> bool:
    """Whether it differs from what surrounds it, by its fill or by a thin border on every side."""
    shorter = min(block.width, block.height)
    around = {
        point: color
        for point in outline_points(block.box, block.radii, -2.5)
        if (color := pixel(image, *point))
    }
    distances = sorted(distance(color, block.fill.color) for color in around.values())
    clear = sum(is_set(surfaces, *point) for point in around)
    if not around:
        return True
    if clear < (0.6 if shorter < 24 * scale else 0.4) * len(around):  # on a photo, or in an icon or a letter
        if block.width < 1.5 * block.height and commonest(around.values())[1] > len(around) / 2:
            return False
        return shorter >= SMALLEST_BUTTON * scale and distances[len(around) // 8] >= 24
    if distances[len(around) // 2] > 1:
        return True
    widths = [border.width for border in block.borders if border]
    return len(widths) >= (3 if shorter >= 24 * scale else 4) and max(widths) <= shorter / 9


def _is_beside_letter(image: Image, block: LayoutBlock, surfaces: list[int], scale: int) -> bool:
    """Whether ink of its own colour lies as near as the next letter of a word, or piece of an icon, would."""
    if block.width >= 1.5 * block.height and block.height >= 12 * scale:
        return False
    left, top, right, bottom = block.box
    reach = 2 + min(block.height // 4, 2 * block.width)
    flanks = span(left - reach, left - 1) | span(right + 1, min(image.width, right + reach))
    rows = [(y, flanks) for y in (top + block.height // 2, bottom - 1 - block.height // 5)]
    rows += [
        (y, span(left, right)) for y in (top - 2 * scale - 1, bottom + 2 * scale) if 0 <= y < image.height
    ]
    beside = {
        pixel(image, x, y)
        for y, window in rows
        if (ink := window & ~surfaces[y])
        for x in range(max(0, left - reach), right + reach)
        if ink >> x & 1
    }
    around = [
        color for point in outline_points(block.box, block.radii, -2.5) if (color := pixel(image, *point))
    ]
    if not (beside and around):
        return False
    color, ground = block.fill.color, median_color(around)
    if distance(color, ground) <= 24:  # it may be a letter's hole, with the letter for its border
        color = next((border.color for border in block.borders if border), color)
    contrast = distance(color, ground)
    return contrast > 24 and any(distance(each, color) <= min(16, contrast // 6) for each in beside)
