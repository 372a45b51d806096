"""Measures the outline of a smooth area: its corners, its borders and its shadow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from math import cos, pi, sin, sqrt

from sight.measure.layout.masks import Area, is_set, lowest_bit, span
from sight.measure.layout.paint import distance, pixel
from sight.measure.layout.parts import BOTTOM, LEFT, RIGHT, TOP, Border, LayoutBlock
from sight.raster.image import Box, Image

WIDEST_BORDER = 12
# A corner of radius r begins r * CORNER_INSET pixels along the diagonal, on each axis.
CORNER_INSET = 1 - sqrt(0.5)
CORNER_SIDES = ((LEFT, TOP), (RIGHT, TOP), (RIGHT, BOTTOM), (LEFT, BOTTOM))
OUTWARDS = ((-1, 0), (0, -1), (1, 0), (0, 1))


def corner_radii(image: Image, area: Area) -> list[float]:
    """From where each diagonal enters the area. A covered corner is taken to match the others."""
    largest = min(area.box[RIGHT] - area.box[LEFT], len(area.rows)) / 2
    radii = [
        _diagonal_inset(image, area, *start, int(largest)) / CORNER_INSET for start in _corners(area.box)
    ]
    seen = sorted(radius for radius in radii if radius <= 1.15 * largest + 3)
    usual = seen[len(seen) // 2] if seen else 0.0
    return [min(radius if radius in seen else usual, largest) for radius in radii]


def _corners(box: Box) -> list[tuple[int, int, int, int]]:
    """Each corner's pixel, and the step from it along the diagonal."""
    left, top, right, bottom = box[LEFT], box[TOP], box[RIGHT] - 1, box[BOTTOM] - 1
    return [(left, top, 1, 1), (right, top, -1, 1), (right, bottom, -1, -1), (left, bottom, 1, -1)]


def _depth_in_pixel(bare: float) -> float:
    """Where the curve crosses a pixel's diagonal. It cuts off a triangle, whose area grows as a square."""
    return sqrt(bare / 2) if bare < 0.5 else 1 - sqrt((1 - bare) / 2)


def _border_inset(image: Image, border: Border, x: int, y: int, dx: int, dy: int, limit: int) -> float | None:
    """Where the diagonal meets the outside of a border, if that shows clearly within `limit` steps."""
    outside = pixel(image, x - dx, y - dy)
    # A border of one pixel never quite fills a pixel on the curve.
    contrast = distance(outside, border.color) * (0.8 if border.width == 1 else 1) if outside else 0
    for step in range(limit if contrast > 16 else 0):
        color = pixel(image, x + step * dx, y + step * dy) or outside
        if distance(color, outside) > 0.03 * contrast + 1:
            return step + _depth_in_pixel(max(0, 1 - distance(color, outside) / contrast))
    return None


def _diagonal_inset(image: Image, area: Area, x: int, y: int, dx: int, dy: int, limit: int) -> float:
    """To a fraction of a pixel, since the pixel on the curve is a blend of both sides."""
    steps = next((step for step in range(limit) if area.has(x + step * dx, y + step * dy)), limit)
    if dx == dy == 1 and area.has(x + steps + 1, y + steps + 1):
        # An area takes in the pixel above and left of its core, which on a curve may be a blend.
        steps += distance(pixel(image, x + steps, y + steps), pixel(image, x + steps + 1, y + steps + 1)) > 2
    beyond, outer, edge, first = (pixel(image, x + i * dx, y + i * dy) for i in range(steps - 3, steps + 1))
    if not steps or not edge:
        return 0.0
    contrast = max(distance(other, first) for other in (edge, outer or edge, beyond or edge))
    if not contrast:
        return steps - 1.0
    bare = distance(edge, first) / contrast
    if outer and distance(outer, first) < distance(edge, first):  # a thin border lies on the curve
        bare = 1
    return steps - 1 + _depth_in_pixel(bare)


def outline_points(box: Box, radii: Sequence[float], inset: float) -> Iterator[tuple[int, int]]:
    """Points along a rounded rectangle, `inset` pixels inside it."""
    left, top, right, bottom = box
    ends = []
    for corner, (radius, (side_x, side_y)) in enumerate(zip(radii, CORNER_SIDES)):
        radius = max(radius, inset)
        x = left + radius if side_x == LEFT else right - radius
        y = top + radius if side_y == TOP else bottom - radius
        angles = [pi * (1 + (corner + turn) / 2) for turn in (0, 0.25, 0.75, 1)]
        arc = [(x + (radius - inset) * cos(angle), y + (radius - inset) * sin(angle)) for angle in angles]
        yield from ((int(x // 1), int(y // 1)) for x, y in arc[1:3])
        ends.append((arc[0], arc[3]))
    for (_, (x1, y1)), ((x2, y2), _) in zip(ends, ends[1:] + ends[:1]):
        for share in (0.05, 0.23, 0.41, 0.59, 0.77, 0.95):
            yield int((x1 + share * (x2 - x1)) // 1), int((y1 + share * (y2 - y1)) // 1)


def outline_share(area: Area, radii: Sequence[float], slack: float) -> float:
    """How much of the rounded rectangle's outline the area reaches, to within `slack` pixels."""
    near, far = (outline_points(area.box, radii, inset) for inset in (0.5, slack))
    hits = [area.has(*first) or area.has(*second) for first, second in zip(near, far)]
    return sum(hits) / len(hits)


def has_straight_sides(area: Area) -> bool:
    """True for a rectangle with others cut from it, such as a page beside a sidebar and under a bar."""
    ends = [(lowest_bit(row), row.bit_length()) for row in area.rows]
    return sum(row != above for row, above in zip(ends, ends[1:])) <= 0.15 * len(ends)


def measure_sides(image: Image, block: LayoutBlock, area: Area, surfaces: list[int], noise: int) -> list[int]:
    """Grows a block from its area's box by its borders. Returns how far its edge blurs on each side."""
    edges, blur = list(area.box), []
    for side, (dx, dy) in enumerate(OUTWARDS):
        readings: Counter[tuple[int, Border | None, int]] = Counter()
        shadows = 0
        for x, y in _side_points(area, side, block.radii):
            places = [(x + step * dx, y + step * dy) for step in range(1, WIDEST_BORDER + 4)]
            colors = [color for place in places if (color := pixel(image, *place))]
            reach = next((i for i, place in enumerate(places) if is_set(surfaces, *place)), len(colors))
            reading = _read_side(pixel(image, x, y), colors, reach, noise)
            readings[reading] += 1
            width = reading[0] + (reading[1].width if reading[1] else 0)
            shadows += side == BOTTOM and _fades(colors[width:], noise)
            if readings[reading] == 2:
                break
        (blend, border, reach), _ = readings.most_common(1)[0] if readings else ((0, None, 0), 0)
        block.borders[side] = border
        block.shadow = shadows >= 2
        growth = blend + (border.width if border else 0)
        edges[side] += (dx + dy) * growth
        blur.append(max(0, reach - growth))
    block.box = edges[0], edges[1], edges[2], edges[3]
    for side in (LEFT, RIGHT):  # the round end of a pill has only blended pixels to read
        radii = [radius for radius, sides in zip(block.radii, CORNER_SIDES) if side in sides]
        if sum(radii) >= len(area.rows) - 3 and block.borders[BOTTOM]:
            block.borders[side] = block.borders[BOTTOM] if block.borders[TOP] else block.borders[side]
    for corner, (sides, start) in enumerate(zip(CORNER_SIDES, _corners(block.box))):
        border, inner = block.borders[sides[0]], block.radii[corner]
        if inner >= 0.8:
            block.radii[corner] += min(abs(edges[side] - area.box[side]) for side in sides)
        # Inside a border little is left of a small radius, and a thin border blends with the fill.
        if border and border == block.borders[sides[1]] and not noise:
            expected = block.radii[corner] * CORNER_INSET
            inset = _border_inset(image, border, *start, int(expected) + 4)
            if inset is not None and (inner < 3 or abs(inset - expected) <= 1):
                block.radii[corner] = min(inset / CORNER_INSET, block.width / 2, block.height / 2)
    return blur


def _side_points(area: Area, side: int, radii: Sequence[float]) -> Iterator[tuple[int, int]]:
    """Pixels of the area on the straight part of one side of its box."""
    across = area.box[side] - (side in (RIGHT, BOTTOM))
    start, end = area.box[1 - side % 2], area.box[3 - side % 2]
    straight = max(0, end - start - 2 * max(radii) - 2)
    for share in (0, -0.3, 0.3, -0.45, 0.45):
        along = int((start + end) / 2 + share * straight)
        point = (along, across) if side % 2 else (across, along)
        if area.has(*point):
            yield point


def _read_side(fill: bytes, colors: list[bytes], reach: int, noise: int) -> tuple[int, Border | None, int]:
    """Reads the colours outside a side, of which `reach` lie before the next surface.

    Returns how many of them are mostly the fill; the border, if any; and `reach`, if a surface is near.
    """
    near = reach if reach < len(colors) else 0
    if not reach:
        return 0, None, 0
    if near:
        outside = colors[reach]
        between = colors[:reach]
        whole = distance(fill, outside)
        blended = all(
            distance(fill, each) + distance(each, outside) <= whole + 2 + 3 * noise for each in between
        )
        if blended and reach <= 2 + noise and len(set(between)) == reach:
            return sum(distance(fill, each) < distance(each, outside) for each in between), None, near
    # The border is the first run of one colour, after any blend or inner shadow that leads up to it.
    blend = 0
    while blend + 1 < reach and blend < (WIDEST_BORDER // 2 if near else 1):
        if distance(colors[blend], colors[blend + 1]) <= noise or not _is_between(
            colors[blend], fill, colors[blend + 1]
        ):
            break
        blend += 1
    color = colors[blend]
    end = next((i for i in range(blend, len(colors)) if distance(colors[i], color) > 1 + noise), len(colors))
    if end == len(colors) or end - blend > WIDEST_BORDER or end > reach:
        return 0, None, near
    step = distance(color, colors[end])
    following = distance(colors[end], colors[end + 1]) if end + 1 < min(len(colors), reach + 2) else 0
    if end - blend == 1 and step <= 2 * following + 2:  # the start of a shadow
        return 0, None, near
    return blend, Border(end - blend, color), near


def _is_between(color: bytes, first: bytes, last: bytes) -> bool:
    return distance(first, color) + distance(color, last) <= distance(first, last) + 2


def _fades(colors: list[bytes], noise: int) -> bool:
    """Whether the colours grow lighter in several steps, as a shadow does."""
    sums = [sum(color) for color in colors[:10]]
    steps = [after - before for before, after in zip(sums, sums[1:])]
    return len(steps) > 2 and min(steps) >= -1 and sum(step > 0 for step in steps) >= 2 + noise


def erase_outline(ink: list[int], block: LayoutBlock, blur: Sequence[int]) -> None:
    """Takes the block's border, the blended pixels of its edge and its near shadow out of the mask."""
    left, top, right, bottom = block.box
    outer = (left - blur[LEFT] - 1, top - blur[TOP] - 1, right + blur[RIGHT] + 1, bottom + blur[BOTTOM] + 1)
    left, top, right, bottom = block.inner
    inner = (left + 1, top + 1, right - 1, bottom - 1)
    if not block.boxlike:  # its box runs through other things
        outer, inner = block.box, block.inner
    outer_radii = [max(0, radius - 3) for radius in block.radii]
    inner_radii = [radius + 2 if radius else 0 for radius in block.radii]
    curved = int(max(inner_radii)) + 1
    straight = span(outer[LEFT], outer[RIGHT]) ^ span(inner[LEFT], inner[RIGHT])
    for y in range(max(0, outer[TOP]), min(len(ink), outer[BOTTOM])):
        if row := ink[y]:
            if inner[TOP] + curved <= y < inner[BOTTOM] - curved:
                ink[y] = row ^ row & straight
            else:
                ring = _row_of(outer, outer_radii, y) & ~_row_of(inner, inner_radii, y)
                ink[y] = row ^ row & ring


def _row_of(box: Box, radii: Sequence[float], y: int) -> int:
    """Row `y` of a rounded rectangle, as bits."""
    above, below = y + 0.5 - box[TOP], box[BOTTOM] - y - 0.5
    depth, left, right = (above, radii[0], radii[1]) if above < below else (below, radii[3], radii[2])
    if depth < 0:
        return 0
    first, last = (round(r - sqrt(depth * (2 * r - depth))) if depth < r else 0 for r in (left, right))
    return span(box[LEFT] + first, box[RIGHT] - last)
