"""Finds round objects in a photo: a Hough transform proposes circles, and their outlines are traced."""

from __future__ import annotations

import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from functools import cache
from heapq import nlargest
from math import cos, hypot, log2, pi, sin, sqrt
from operator import mul

from sight.measure import planes
from sight.measure.bitmap import Disc
from sight.measure.count.edges import GRAIN, EdgeMap, sharpness
from sight.raster.image import Box
from sight.raster.lanes import number

RAYS = 32
MAX_SEEDS = 400
TRAY = 0.15  # the smallest share of a photo that a tray (a plate or paper under the objects) covers
_RADII = (7, 8, 9, 10, 11, 12, 13)  # one octave; larger circles are sought in a halved photo
_TRACED_RADIUS = 20  # a circle is traced in the smallest copy that leaves it this large
_FULL_VOTE = 7
_VOTE = planes.table(lambda gradient: min(_FULL_VOTE, (gradient - GRAIN / 2) * _FULL_VOTE / (2.5 * GRAIN)))
_MIN_VOTES = int(0.42 * RAYS * _FULL_VOTE)
_ANGLES = [2 * pi * ray / RAYS for ray in range(RAYS)]
_RAY_STEPS = [(cos(angle), sin(angle), round(angle / (pi / 4)) % 4) for angle in _ANGLES]
# An outline's distance from its centre is a sum of these: a size, a shift, and a squeeze into an ellipse.
_HARMONICS = [[1.0] * RAYS] + [[wave(k * angle) for angle in _ANGLES] for k in (1, 2) for wave in (cos, sin)]


class Circle:
    def __init__(self, outline: list[tuple[float, float]], score: float) -> None:
        xs, ys = zip(*outline)
        self.x: float = sum(xs) / RAYS
        self.y: float = sum(ys) / RAYS
        self.radius = sum(hypot(x - self.x, y - self.y) for x, y in outline) / RAYS
        self.disc = self.x, self.y, self.radius
        self.box: Box = (round(min(xs)), round(min(ys)), round(max(xs)) + 1, round(max(ys)) + 1)
        self.area = pi * self.radius**2
        self.score = score  # the outline's mean sharpness, raised if the colour differs from outside

    def overlap(self, other: Circle) -> float:
        """0 where the two just touch, 1 where the smaller lies just inside the larger."""
        reach = self.radius + other.radius - hypot(self.x - other.x, self.y - other.y)
        return reach / (2 * min(self.radius, other.radius))


def find_circles(edge_map: EdgeMap, hints: Iterable[Disc]) -> list[Circle]:
    """Every outline that could be traced, good or bad, overlapping or not."""
    pyramid = [edge_map]
    while min(pyramid[-1].width, pyramid[-1].height) > 4 * _RADII[0]:
        pyramid.append(pyramid[-1].halved())
    seeds = list(hints)
    for level, layer in enumerate(pyramid):
        voted = _distinct(
            (disc for _, disc in nlargest(10 * MAX_SEEDS, _vote(layer))), 10 + (MAX_SEEDS >> level)
        )
        seeds += [(x * 2**level, y * 2**level, radius * 2**level) for x, y, radius in voted]
    circles: list[Circle] = []
    objects: list[Disc] = []  # clear objects smaller than a tray; circles inside them are only markings
    for x, y, radius in sorted(_distinct(seeds, 5 * MAX_SEEDS), key=lambda disc: -disc[2]):
        if any(radius < 0.7 * r and hypot(x - a, y - b) < r - 0.5 * radius for a, b, r in objects):
            continue
        level = min(max(0, int(log2(radius / _TRACED_RADIUS))), len(pyramid) - 1)
        scale = 1 << level
        outline, score = _trace(pyramid[level], (x / scale, y / scale, radius / scale))
        if score > 0.12:
            found = Circle([(a * scale, b * scale) for a, b in outline], score)
            if found.radius > 4:
                found.score *= 0.95 + 0.6 * edge_map.distinctness(found.disc)
                circles.append(found)
                if found.score > 0.7 and found.area < TRAY * edge_map.width * edge_map.height:
                    objects.append(found.disc)
    return circles


def _vote(edge_map: EdgeMap) -> Iterator[tuple[int, Disc]]:
    """Hough voting. Adding copies of the edge plane, shifted along each ray, scores all centres at once."""
    width, size = edge_map.width, edge_map.width * edge_map.height
    gradients = edge_map.gradients
    # An outline has a gradient across it and little along it, while texture has both.
    votes = [number(planes.excess(gradients[at], gradients[at - 2]).translate(_VOTE)) for at in range(4)]
    for radius in _RADII:
        total = 0
        for dx, dy, direction in _RAY_STEPS:
            shift = 8 * (round(dy * radius) * width + round(dx * radius))
            total += votes[direction] >> shift if shift > 0 else votes[direction] << -shift
        totals = total.to_bytes(size + (radius + 1) * width, "little")[:size]
        for match in re.finditer(b"\xff+", planes.above(totals, _MIN_VOTES)):
            best = max(totals[match.start() : match.end()])
            y, x = divmod(totals.index(best, match.start()), width)
            yield best, (x, y, radius)


def _distinct(discs: Iterable[Disc], limit: int) -> list[Disc]:
    """The first `limit` discs that are not near copies of earlier ones."""
    kept: list[Disc] = []
    by_x: list[Disc] = []
    for x, y, radius in discs:
        near = 0.25 * radius
        beside = by_x[bisect_left(by_x, (x - near,)) : bisect_left(by_x, (x + near,))]
        if not any(abs(y - b) < near and abs(radius - r) < 0.6 * near for _, b, r in beside):
            kept.append((x, y, radius))
            insort(by_x, kept[-1])
            if len(kept) == limit:
                break
    return kept


@cache
def _rays(radius: int) -> tuple[int, list[list[tuple[int, int]]]]:
    """Where the rays start, and the pixels on each, from well inside the radius to well outside."""
    along = range(max(0, int(0.7 * radius) - 3), int(1.3 * radius) + 8)
    return along[0], [[(round(dx * at), round(dy * at)) for at in along] for dx, dy, _ in _RAY_STEPS]


def _trace(edge_map: EdgeMap, seed: Disc) -> tuple[list[tuple[float, float]], float]:
    """Fits an ellipse to the strongest edge on each ray, narrowing the search in three passes."""
    x, y, radius = map(round, seed)
    start, rays = _rays(radius)
    width, height = edge_map.width, edge_map.height
    profiles = []
    for (_, _, direction), ray in zip(_RAY_STEPS, rays):
        points, (end_x, end_y) = ray, ray[-1]
        if not (0 <= x + end_x < width and 0 <= y + end_y < height and 0 <= x < width and 0 <= y < height):
            points = [(dx, dy) for dx, dy in ray if 0 <= x + dx < width and 0 <= y + dy < height]
        gradient, centre = edge_map.gradients[direction], y * width + x
        reaches = len(points) > radius - start + 2
        profiles.append([gradient[centre + dy * width + dx] for dx, dy in points] if reaches else [])
    seen = sum(map(bool, profiles))
    if seen < 0.6 * RAYS:
        return [], 0
    fit = [float(radius - start)] * RAYS
    # A coin's design may have stronger edges than its rim, so penalise edges with more edges outside.
    rims = [[edge - min(near, far) for edge, near, far in zip(line, line[3:], line[5:])] for line in profiles]
    for window, lines in ((0.2, rims), (0.1, rims), (0.05, profiles)):
        found = [_peak(line, at, max(1.2, window * radius))[1] for line, at in zip(lines, fit)]
        terms = [sum(map(mul, found, wave)) / RAYS * (2 if k else 1) for k, wave in enumerate(_HARMONICS)]
        fit = [sum(map(mul, terms, waves)) for waves in zip(*_HARMONICS)]
    total, tolerance = 0.0, 0.5 + 0.04 * radius
    for profile, at in zip(profiles, fit):
        beyond = sorted(profile[max(0, int(at) + 3) : max(0, int(at) + 9)])
        if beyond:
            edge, place = _peak(profile, at, 2)
            total += sqrt(sharpness(edge, beyond[len(beyond) // 3]) / (1 + ((place - at) / tolerance) ** 2))
    squeeze = hypot(*terms[3:]) / radius
    outline = [(x + dx * (start + at), y + dy * (start + at)) for (dx, dy, _), at in zip(_RAY_STEPS, fit)]
    # Averaging square roots favours a faint, complete outline over one that is strong on one side.
    return outline, (total / (0.85 * seen + 0.15 * RAYS)) ** 2 * (1 - squeeze)


def _peak(profile: list[int], at: float, window: float) -> tuple[int, float]:
    """The strongest edge within `window` of `at`, and its place; `at` itself where there is no edge."""
    first = max(0, round(at - window))
    near = profile[first : max(0, round(at + window) + 1)]
    best = max(near, default=0)
    if best <= 1.5 * GRAIN:
        return best, at
    return best, first + near.index(best) + (near.count(best) - 1) / 2  # a strong edge has a flat top
