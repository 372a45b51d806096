"""Sorts the ink of a screen into dividing lines, pictures, and the small marks that text is made of."""

from __future__ import annotations

from sight.measure.layout.masks import Area, connected_areas, horizontal_runs, span, vertical_runs, widened
from sight.measure.layout.outlines import corner_radii, outline_share
from sight.measure.layout.paint import commonest, distance, median_color, pixel
from sight.measure.layout.parts import Fill, LayoutBlock, Stroke
from sight.measure.planes import spread
from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Box, Image

# In CSS pixels.
SHORTEST_LINE, THICKEST_LINE = 28, 4
SMALLEST_PHOTO = 24
TALLEST_LETTER = 110


def take_lines(image: Image, ink: list[int], scale: int, noise: int) -> list[Stroke]:
    """Finds the long, thin runs of one colour, and takes them out of the ink."""
    lines = []
    for runs in (horizontal_runs, vertical_runs):
        for area in connected_areas(runs(ink, SHORTEST_LINE * scale)):
            left, top, right, bottom = area.box
            thickness, length = sorted((right - left, bottom - top))
            if thickness > THICKEST_LINE * scale + noise or length < 14 * (thickness - noise):
                continue
            if runs is horizontal_runs:
                points = [(left + x, (top + bottom) // 2) for x in spread(length, 9)]
                beside = pixel(image, points[4][0], bottom + 1)
            else:
                points = [((left + right) // 2, top + y) for y in spread(length, 9)]
                beside = pixel(image, right + 1, points[4][1])
            colors = [pixel(image, *point) for point in points]
            color = median_color(colors)
            even = sum(distance(each, color) <= 4 + 4 * noise for each in colors) >= 8
            if (even or length > 4 * SHORTEST_LINE * scale) and not _is_stem(area, ink, scale):
                area.remove_from(ink)
                if not beside or distance(color, beside) > 5 + noise:
                    lines.append(Stroke(area.box, color))
    return lines


def _is_stem(area: Area, ink: list[int], scale: int) -> bool:
    """Whether an upright line has ink close beside it, as the stem of a large letter has."""
    left, top, right, bottom = area.box
    reach = (bottom - top) // 4
    beside = span(left - reach, right + reach) ^ span(left - 1, right + 1)
    rows = ink[top + reach : bottom - reach]
    return right - left < bottom - top < TALLEST_LETTER * scale and 2 * sum(
        bool(row & beside) for row in rows
    ) > len(rows)


def ink_areas(ink: list[int], gap: int) -> list[Area]:
    """The connected parts of the ink, where gaps of up to `gap` pixels in a row do not part it."""
    return [
        Area(area.top, [row & wide for row, wide in zip(ink[area.top : area.box[3]], area.rows)])
        for area in connected_areas(widened(ink, gap + 1))
    ]


def split_pictures(image: Image, areas: list[Area], scale: int) -> tuple[dict[LayoutBlock, Area], list[Box]]:
    """The photos and drawings among the areas of ink, and the boxes of the rest."""
    pictures: dict[LayoutBlock, Area] = {}
    photos: list[Box] = []
    marks = []
    for area in sorted(areas, key=lambda area: -box_area(area.box)):
        if any(shared_area(area.box, photo) == box_area(area.box) for photo in photos):
            continue
        if picture := _as_picture(image, area, scale):
            pictures[picture] = area
            photos += [area.box] if picture.fill.kind == "photo" else []
        else:
            marks.append(area.box)
    return pictures, marks


def _as_picture(image: Image, area: Area, scale: int) -> LayoutBlock | None:
    left, top, right, bottom = area.box
    if min(right - left, bottom - top) < SMALLEST_PHOTO * scale:
        return None
    points = [(left + x, top + y) for y in spread(bottom - top, 14) for x in spread(right - left, 14)]
    colors = [pixel(image, *point) for point in points if area.has(*point)]
    if not colors:
        return LayoutBlock(area.box, Fill("graphic", pixel(image, left, top)))
    # A letter or an icon has two colours: its own, and the ground's in its holes.
    color, _ = commonest(colors)
    others = [each for each in colors if distance(each, color) > 8]
    second = commonest(others)[0] if others else color
    varied = sum(distance(each, second) > 8 for each in others) / len(colors)
    density = len(colors) / len(points)
    radii = corner_radii(image, area)
    boxlike = density > 0.6 and outline_share(area, radii, 1.5) >= 0.85
    if density > 0.6 and len(set(colors)) > 0.4 * len(colors) and varied > (0.35 if boxlike else 0.55):
        picture = LayoutBlock(area.box, Fill("photo", median_color(colors)))
    elif bottom - top > TALLEST_LETTER * scale or (boxlike and varied > 0.35):
        picture = LayoutBlock(area.box, Fill("graphic", color))
    else:
        return None
    if boxlike:
        picture.radii = radii
    return picture
