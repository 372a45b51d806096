"""Round things in a photo, touching or not: a Hough vote proposes circles, and their outlines are traced."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from math import cos, hypot, pi, sin
from operator import mul

from sight.measure import planes
from sight.measure.bitmap import Disc
from sight.measure.relief import GRAIN, Relief, crispness
from sight.raster.image import Box
from sight.raster.lanes import number

RAYS = 32
MAX_SEEDS = 400
_RADII = (7, 8, 9, 10, 11, 12, 13)  # one octave; larger circles are sought in a halved photo
_FULL_VOTE = 7
_VOTE = planes.table(lambda slope: min(_FULL_VOTE, (slope - GRAIN / 2) * _FULL_VOTE / (2.5 * GRAIN)))
_QUORUM = int(0.5 * RAYS * _FULL_VOTE)
_ANGLES = [2 * pi * ray / RAYS for ray in range(RAYS)]
_WAYS = [(cos(angle), sin(angle), round(angle / (pi / 4)) % 4) for angle in _ANGLES]
# An outline's distance from its centre is a sum of these: a size, a shift, and a squeeze into an ellipse.
_HARMONICS = [[1.0] * RAYS] + [[wave(k * angle) for angle in _ANGLES] for k in (1, 2) for wave in (cos, sin)]


class Round:
    def __init__(self, outline: list[tuple[float, float]], score: float) -> None:
        xs, ys = zip(*outline)
        self.x: float = sum(xs) / RAYS
        self.y: float = sum(ys) / RAYS
        self.radius = sum(hypot(x - self.x, y - self.y) for x, y in outline) / RAYS
        self.box: Box = (round(min(xs)), round(min(ys)), round(max(xs)) + 1, round(max(ys)) + 1)
        self.area = pi * self.radius**2
        self.score = score  # the mean crispness of the outline

    def overlap(self, other: Round) -> float:
        """0 where the two just touch, 1 where the smaller lies just inside the larger."""
        reach = self.radius + other.radius - hypot(self.x - other.x, self.y - other.y)
        return reach / (2 * min(self.radius, other.radius))


def find_rounds(relief: Relief, hints: Iterable[Disc]) -> list[Round]:
    """Every outline that could be traced, good or bad, overlapping or not."""
    traced = (_trace(relief, seed) for seed in _distinct([*hints, *_seeds(relief)]))
    return [found for found in traced if found]


def _seeds(relief: Relief) -> list[Disc]:
    seeds: list[Disc] = []
    scale = 1
    while min(relief.width, relief.height) > 2 * _RADII[0]:
        voted = (disc for _, disc in sorted(_vote(relief), reverse=True))
        seeds += [
            (x * scale, y * scale, radius * scale) for x, y, radius in _distinct(voted, MAX_SEEDS // scale)
        ]
        relief, scale = relief.halved(), scale * 2
    return seeds


def _vote(relief: Relief) -> Iterator[tuple[int, Disc]]:
    """Shifting the plane of edges by each ray and adding sums the votes for every centre at once."""
    width, size = relief.width, relief.width * relief.height
    slopes = relief.slopes
    # An outline has a slope across it and little along it; mere texture has both.
    votes = [number(planes.excess(slopes[way], slopes[way - 2]).translate(_VOTE)) for way in range(4)]
    for radius in _RADII:
        total = 0
        for dx, dy, way in _WAYS:
            shift = 8 * (round(dy * radius) * width + round(dx * radius))
            total += votes[way] >> shift if shift > 0 else votes[way] << -shift
        tally = total.to_bytes(size + (radius + 1) * width, "little")[:size]
        for match in re.finditer(b"\xff+", planes.above(tally, _QUORUM)):
            best = max(tally[match.start() : match.end()])
            y, x = divmod(tally.index(best, match.start()), width)
            yield best, (x, y, radius)


def _distinct(discs: Iterable[Disc], limit: int = 5 * MAX_SEEDS) -> list[Disc]:
    kept: list[Disc] = []
    for x, y, radius in discs:
        near = 0.25 * radius
        if not any(
            abs(x - a) < near and abs(y - b) < near and abs(radius - r) < 0.6 * near for a, b, r in kept
        ):
            kept.append((x, y, radius))
            if len(kept) == limit:
                break
    return kept


def _trace(relief: Relief, seed: Disc) -> Round | None:
    """Fits an ellipse to the strongest edge along each ray, looking ever closer to the last fit."""
    x, y, radius = seed
    step = max(1.0, radius / 30)
    reach = int(0.3 * radius / step) + 8
    start = max(0.0, radius - reach * step)
    distances = [start + index * step for index in range(2 * reach + 1)]
    width, height = relief.width, relief.height
    profiles = []
    for dx, dy, way in _WAYS:
        inside = 0 <= x + dx * (radius + 2) < width and 0 <= y + dy * (radius + 2) < height
        slope = relief.slopes[way]
        points = ((int(x + dx * at + 0.5), int(y + dy * at + 0.5)) for at in distances if inside)
        profiles.append([slope[b * width + a] for a, b in points if 0 <= a < width and 0 <= b < height])
    if sum(map(bool, profiles)) < 0.6 * RAYS:
        return None
    fit = [(radius - start) / step] * RAYS
    for window in (0.2, 0.1, 0.05):
        found = [
            _peak(profile, at, max(1.2, window * radius / step))[1] for profile, at in zip(profiles, fit)
        ]
        terms = [sum(map(mul, found, wave)) / RAYS * (2 if k else 1) for k, wave in enumerate(_HARMONICS)]
        fit = [sum(map(mul, terms, waves)) for waves in zip(*_HARMONICS)]
    total = 0.0
    for profile, at in zip(profiles, fit):
        beyond = sorted(profile[max(0, int(at) + 3) : max(0, int(at) + 9)])
        if beyond:
            # The flank of a strong edge nearby is no edge of this outline.
            edge, crest = _peak(profile, at, 1)[0], _peak(profile, at, 3)[0]
            total += crispness(edge, beyond[len(beyond) // 2]) * edge / (crest or 1)
    outline = [
        (x + dx * (start + at * step), y + dy * (start + at * step)) for (dx, dy, _), at in zip(_WAYS, fit)
    ]
    traced = Round(outline, total / (sum(map(bool, profiles)) * 0.7 + RAYS * 0.3))
    return traced if traced.radius > 3 else None


def _peak(profile: list[int], at: float, window: float) -> tuple[int, float]:
    """The strongest edge within `window` of `at`, and its place; `at` itself where there is no edge."""
    first = max(0, round(at - window))
    near = profile[first : max(0, round(at + window) + 1)]
    best = max(near, default=0)
    return best, first + near.index(best) if best > 1.5 * GRAIN else at
