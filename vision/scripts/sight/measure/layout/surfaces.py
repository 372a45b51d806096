"""Cuts a picture into its smooth areas, from which the blocks are then chosen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from operator import and_

from sight.measure.layout.edges import color_rows, edge_rows
from sight.measure.layout.fills import sample_area
from sight.measure.layout.masks import Area, connected_areas, horizontal_runs, run_starts, vertical_runs
from sight.measure.layout.outlines import corner_radii, outline_share
from sight.measure.layout.paint import distance, median_color, pixel
from sight.raster.boxes import box_area, clamp, shared_area
from sight.raster.image import Image

DITHER = 2  # levels between neighbouring pixels of a gradient or a soft shadow
SEED_LENGTH = 8
NARROWEST, SHORTEST = 6, 12
THICKEST_HAIRLINE = 3
RINGING = (56, 24, 8)  # levels by which a JPEG moves a colour beside a strong edge, and beside a weak one
PIXELS_PER_TRY = 12_000
REGROWTH = 48  # pixels
PLATEAU = 8  # a colour that holds this far in every direction is no step of a shadow


def smooth_areas(image: Image, noise: int) -> Iterator[Area]:
    everything = (1 << image.width) - 1
    smooth = [everything ^ row for row in edge_rows(image, DITHER + noise)]
    cores = connected_areas(smooth, run_starts(smooth, SEED_LENGTH))
    areas = (_with_own_edge(core) for core in cores if _is_large_enough(core, 1 + noise))
    for whole in _without_ringing(image, areas) if noise else areas:
        for area in _without_hairlines(whole):
            yield from [area] if noise else _split_by_color(image, area)


def _without_ringing(image: Image, areas: Iterable[Area]) -> Iterator[Area]:
    """Compression rings along edges, which frays an area or breaks it up. Its colour shows its extent."""
    taken = [0] * image.height
    tries = 100 + image.width * image.height // PIXELS_PER_TRY  # a photo has far more areas than a screen
    for area in sorted(areas, key=lambda area: -box_area(area.box)):
        if any(row & other for row, other in zip(area.rows, taken[area.top : area.box[3]])):
            continue
        tries -= 1
        if whole := _by_color(image, area) if tries > 0 else None:
            whole.add_to(taken)
        if _is_large_enough(whole or area):
            yield whole or area


def _by_color(image: Image, area: Area) -> Area | None:
    """The pixels of about the area's colour that connect to it, unless they run on into the surroundings."""
    left, top, right, bottom = area.box
    if box_area(area.box) > image.width * image.height / 4:
        return None
    window = clamp(
        (left - 3 * REGROWTH, top - REGROWTH, right + 3 * REGROWTH, bottom + REGROWTH), *image.size
    )
    color = median_color(color for _, _, color in sample_area(image, area, 5))
    inner_sides = [side for side, edge in enumerate((0, 0, *image.size)) if window[side] != edge]
    for tolerance in RINGING:
        seeds = [0] * (top - window[1]) + area.rows
        parts = connected_areas(color_rows(image, window, color, tolerance), seeds)
        if part := max(parts, key=lambda part: box_area(part.box), default=None):
            whole = Area(window[1] + part.top, part.rows)
            if all(whole.box[side] != window[side] for side in inner_sides):
                return whole if shared_area(whole.box, area.box) > 0.9 * box_area(area.box) else None
    return None


def _is_large_enough(area: Area, margin: int = 0) -> bool:
    shorter, longer = sorted((area.box[2] - area.box[0] + margin, len(area.rows) + margin))
    return shorter >= NARROWEST and longer >= SHORTEST


def _with_own_edge(core: Area) -> Area:
    """An area's top row and left column are edges, since they differ from what lies before them."""
    rows = [row | row >> 1 for row in core.rows]
    return Area(core.top - 1, [row | below for row, below in zip([0, *rows], [*rows, 0])])


def _parts(area: Area, rows: list[int]) -> list[Area]:
    """The connected parts of a mask that has the same rows as `area`."""
    parts = connected_areas(rows, run_starts(rows, SEED_LENGTH))
    return [Area(area.top + part.top, part.rows) for part in parts if _is_large_enough(part)]


def _without_hairlines(area: Area) -> list[Area]:
    """A border is smooth too, and joins whatever it touches that has its colour. This keeps the latter."""
    left, top, right, bottom = area.box
    depth = THICKEST_HAIRLINE
    if min(right - left, bottom - top) < 40:
        return [area]
    probes = []
    for share in (0.15, 0.5, 0.85):
        x, y = int(left + share * (right - left)), int(top + share * (bottom - top))
        probes += [(left, y, 1, 0), (right - 1, y, -1, 0), (x, top, 0, 1), (x, bottom - 1, 0, -1)]
    if sum(area.has(x, y) and not area.has(x + depth * dx, y + depth * dy) for x, y, dx, dy in probes) < 2:
        return [area]
    return _parts(area, vertical_runs(horizontal_runs(area.rows, depth + 1), depth + 1))


def _split_by_color(image: Image, area: Area) -> list[Area]:
    """Parts boxes whose edge is too faint, or too well hidden by a shadow, to count as one."""
    left, top, right, bottom = area.box
    if min(right - left, bottom - top) < 8 * PLATEAU:
        return [area]
    around = ((PLATEAU, PLATEAU), (PLATEAU, -PLATEAU), (-PLATEAU, PLATEAU), (-PLATEAU, -PLATEAU))
    samples = sample_area(image, area, 16)
    if len({color for _, _, color in samples}) == 1:
        return [area]
    plateaus = Counter(
        color for x, y, color in samples if all(pixel(image, x + dx, y + dy) == color for dx, dy in around)
    )
    ranked = plateaus.most_common()
    # A browser rounds a translucent colour by one level differently from one tile to the next.
    others = [color for color, count in ranked if count >= 3 and distance(color, ranked[0][0]) > 1]
    if not others or len(others) > 3:  # more are the bands of a gradient
        return [area]
    rest = [0] * top + area.rows
    found: list[Area] = []
    for color in (*others, ranked[0][0]):
        for part in _parts(area, list(map(and_, area.rows, color_rows(image, area.box, color)))):
            wide = min(part.box[2] - part.box[0], len(part.rows)) > 2 * PLATEAU
            # The commonest colour is the ground of the others, unless it is only a side of the area.
            apart = color in others or (not found and 2 * box_area(part.box) < box_area(area.box))
            if wide and apart and outline_share(part, corner_radii(image, part), 1.5) >= 0.85:
                found.append(part)
                part.remove_from(rest)
    return [*found, *_parts(area, rest[top:])] if found else [area]
