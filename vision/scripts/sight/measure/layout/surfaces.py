"""Cuts a picture into its smooth areas, from which the blocks are then chosen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from operator import and_

from sight.measure.layout.edges import color_rows, edge_rows
from sight.measure.layout.fills import sample_area
from sight.measure.layout.masks import Area, connected_areas, horizontal_runs, run_starts, vertical_runs
from sight.measure.layout.outlines import corner_radii, outline_share
from sight.measure.layout.paint import pixel
from sight.raster.image import Image

DITHER = 2  # levels between neighbouring pixels of a gradient or a soft shadow
SEED_LENGTH = 8
NARROWEST, SHORTEST = 6, 12
THICKEST_HAIRLINE = 3
PLATEAU = 8  # a colour that holds this far in every direction is no step of a shadow


def smooth_areas(image: Image, noise: int) -> Iterator[Area]:
    everything = (1 << image.width) - 1
    smooth = [everything ^ row for row in edge_rows(image, DITHER, noise)]
    for core in connected_areas(smooth, run_starts(smooth, SEED_LENGTH)):
        if _is_large_enough(core, 1):
            for area in _without_hairlines(_with_own_edge(core)):
                yield from [area] if noise else _split_by_color(image, area)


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
    for share in (0.3, 0.5, 0.7):
        x, y = int(left + share * (right - left)), int(top + share * (bottom - top))
        probes = ((left, y, 1, 0), (right - 1, y, -1, 0), (x, top, 0, 1), (x, bottom - 1, 0, -1))
        if (
            sum(area.has(x, y) and not area.has(x + depth * dx, y + depth * dy) for x, y, dx, dy in probes)
            >= 2
        ):
            return _parts(area, vertical_runs(horizontal_runs(area.rows, depth + 1), depth + 1))
    return [area]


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
    others = [color for color, count in plateaus.most_common()[1:] if count >= 3]
    if not others or len(others) > 3:  # more are the bands of a gradient
        return [area]
    rest, found = [0] * top + area.rows, []
    for color in others:
        for part in _parts(area, list(map(and_, area.rows, color_rows(image, top, bottom, color)))):
            wide = min(part.box[2] - part.box[0], len(part.rows)) > 2 * PLATEAU
            if wide and outline_share(part, corner_radii(image, part), 1.5) >= 0.85:
                found.append(part)
                part.remove_from(rest)
    return [*found, *_parts(area, rest[top:])] if found else [area]
