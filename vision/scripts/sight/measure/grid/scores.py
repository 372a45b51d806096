"""Scores the ways to divide a sheet. A score is log-odds: the weighted sum of the evidence."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from heapq import nlargest
from math import log, log1p, sqrt
from statistics import fmean, median

from sight.measure.grid.axis import Axis, Repetition
from sight.measure.grid.divisions import Division, fitted_division, regular_divisions, whole

SHORTLIST = 6

# Fitted by maximum likelihood with tests/measure/grid/fit_weights.py, on generated sheets and on real art
# that is not in the repository. The repository therefore cannot refit them. See docs/measuring.md.
WEIGHTS = {
    "divided": 1.4,
    "gutters_inside": -2.1,
    "seams_inside": -1.5,
    "single": 3.1,
    "single_length": 0.2,
    "single_grain": -0.4,
    "even": 0.9,
    "nearly_even": -0.1,
    "tiny": -1.6,
    "usual_size": 0.4,
    "gutters": 1.2,
    "narrows": 2.4,
    "severed": -0.8,
    "no_neighbours": -1.2,
    "seams": -0.9,
    "strong_seams": 1.9,
    "breaks": 2.2,
    "drift": -1.7,
    "zigzag": 0.4,
    "blank_between": -1.8,
    "blank_before": -2.9,
    "blank_after": -0.0,
    "ink_outside": -5.3,
    "shapes_repeat": 4.1,
    "shapes_off_beat": -2.7,
    "shapes_repeat_sooner": -5.6,
    "details_repeat": 2.5,
    "details_off_beat": -1.4,
    "details_repeat_sooner": -0.8,
    "fractional": -0.7,
    "centred": 0.2,
    "spare": -1.7,
    "fitted": -1.8,
    "lone": -0.3,
    "lone_long": -1.3,
    "square": 0.9,
    "splits_into_squares": -1.1,
    "square_tiles": 5.1,
    "grainy_tiles": -2.3,
    "unsupported": -0.8,
    "few_touching": -2.2,
    "stretch": -2.7,
    "same_origin": 0.7,
    "same_kind": 0.6,
}

_SHIFTS = sorted({round(1.07**power) for power in range(16, 180)})


def score(evidence: dict[str, float]) -> float:
    return sum(WEIGHTS[name] * value for name, value in evidence.items())


def propose(axis: Axis) -> list[Division]:
    """The candidate divisions of an axis, with their evidence and scores."""
    seams, breaks, gutters = _Profile(axis.seams), _Profile(axis.breaks), _Profile(_openness(axis))
    divisions = [whole(axis)]
    families: dict[str, list[Division]] = {}
    for division in regular_divisions(axis):
        (divisions if division.kind == "even" else families.setdefault(division.kind, [])).append(division)
    for family in families.values():
        best = (one for cue in (seams, breaks, gutters) for one in nlargest(SHORTLIST, family, key=cue.match))
        divisions += dict.fromkeys(best)
    fitted = fitted_division(axis, divisions)
    if fitted:
        divisions.append(fitted)
    for division in divisions:
        division.evidence = _insides(division, seams)
        if division.count == 1:
            division.evidence.update(single=1, single_length=log(axis.length / 64), single_grain=axis.grain)
        else:
            division.evidence.update(
                _size(division), **_cuts(division, seams, breaks, gutters), **_contents(division)
            )
        division.score = score(division.evidence)
    return divisions


def pair_evidence(across: Division, down: Division) -> dict[str, float]:
    stretch = abs(log(across.pitch / down.pitch))
    lone = across.count == down.count == 1
    square = not lone and abs(across.pitch - down.pitch) < 0.6
    touching = min(across.evidence.get("severed", 0), down.evidence.get("severed", 0)) > 0.3
    return {
        "lone": lone,
        "lone_long": lone and max(0, stretch - log(2.5)),
        "square": square,
        "splits_into_squares": across.splits_into(down.pitch) or down.splits_into(across.pitch),
        "square_tiles": square and touching,
        "grainy_tiles": touching and across.axis.grain * log(across.count * down.count),
        "unsupported": touching and not any(map(_supported, (across, down))),
        "few_touching": touching and max(0, log(30 / (across.count * down.count))),
        "stretch": 0 if lone else min(stretch, 2),
        "same_origin": not lone and across.origin == down.origin and across.pitch % 1 == down.pitch % 1 == 0,
        "same_kind": across.kind == down.kind and abs(across.origin - down.origin) < 0.6,
    }


def _supported(division: Division) -> bool:
    evidence = division.evidence
    return evidence["strong_seams"] > 0.3 or evidence["breaks"] > 1.5 or evidence["details_repeat"] > 0.35


class _Profile:
    """By how many standard errors a profile is higher at a division's cuts than elsewhere."""

    def __init__(self, profile: list[float]) -> None:
        self._sharp = self._standardised(profile)
        self._blurred = self._standardised(list(map(max, profile, [*profile[1:], 0], [0, *profile])))

    @staticmethod
    def _standardised(profile: list[float]) -> list[float]:
        mean = fmean(profile)
        deviation = sqrt(fmean([(value - mean) ** 2 for value in profile])) + 0.02
        return [(value - mean) / deviation for value in profile]

    def match(self, division: Division, skip_every: int = 0) -> float:
        cuts = division.cuts[:]
        if skip_every:
            del cuts[skip_every - 1 :: skip_every]
        profile = self._sharp if division.kind in ("even", "spare") else self._blurred
        return sum(map(profile.__getitem__, cuts)) / sqrt(len(cuts) or 1)


def _openness(axis: Axis) -> list[float]:
    """For each cut: 1 in a gutter, down to 0 where it crosses as much ink as any cut nearby."""
    reach = max(8, axis.length // 16)
    peaks = [
        max(axis.crossing[max(0, x - reach) : x + 2 * reach]) + 1 for x in range(0, axis.length + 1, reach)
    ]
    return [1 - sqrt(value / peaks[x // reach]) for x, value in enumerate(axis.crossing)]


def _size(division: Division) -> dict[str, float]:
    pitch = division.pitch
    return {
        division.kind: 1,
        "nearly_even": division.kind != "fitted"
        and 0.5 < abs(division.axis.length - division.count * pitch) <= 2,
        "tiny": max(0, log(16 / pitch)),
        "usual_size": pitch in (8, 16, 32, 64, 128, 256),
    }


def _cuts(division: Division, seams: _Profile, breaks: _Profile, gutters: _Profile) -> dict[str, float]:
    """Whether the cuts look like the borders of cells."""
    depths = list(division.depths().values())
    clean, seam = depths.count(0), seams.match(division)
    return {
        "gutters": log1p(clean) * clean / max(1, len(depths)),
        # Skip every second cut: a grid with double the true cell count gets those right too.
        "narrows": log1p(max(0, gutters.match(division, skip_every=2))),
        "severed": division.severed(),
        "no_neighbours": not depths,
        "seams": log1p(max(0, seam)),
        "strong_seams": log1p(max(0, seam - 4)),
        "breaks": log1p(max(0, breaks.match(division) - 1)),
    }


def _insides(division: Division, seams: _Profile) -> dict[str, float]:
    """Whether the cells look as if they held a finer grid."""
    axis, starts = division.axis, [start for start, _ in division.axis.bands]
    divided = [
        bisect_left(starts, end) - bisect_right(starts, start) + bool(axis.ink[start]) > 1
        for start, end in division.cells()
        if any(axis.ink[start:end])
    ]
    finer = {parts: division.divided(parts) for parts in (2, 3, 5) if division.pitch >= 5 * parts}
    gutters = (
        _mean([depth == 0 for number, depth in fine.depths().items() if number % parts])
        for parts, fine in finer.items()
    )
    seam = max((seams.match(fine, skip_every=parts) for parts, fine in finer.items()), default=0)
    return {
        "divided": _mean(divided),
        "gutters_inside": max(gutters, default=0),
        "seams_inside": log1p(max(0, seam - 2)),
    }


def _contents(division: Division) -> dict[str, float]:
    """Whether the cells have similar content in similar positions."""
    axis = division.axis
    places = {
        index: (axis.moments[end] - axis.moments[start]) / ink / division.pitch - index
        for index, (start, end) in enumerate(division.cells())
        if (ink := sum(axis.ink[start:end]))
    } or {0: 0.0}
    first, last, centres = min(places), max(places), list(places.values())
    half = len(centres) // 2
    outside = sum(axis.ink[: division.edges[0]]) + sum(axis.ink[division.edges[-1] :])
    return {
        "drift": abs(median(centres[:half]) - median(centres[-half:])) if half else 0,
        "zigzag": max(0, _mean_step(centres, 1) - _mean_step(centres, 2)) if len(centres) > 2 else 0,
        "blank_between": 1 - len(places) / (last - first + 1),
        "blank_before": first > 0,
        "blank_after": 1 - (last + 1) / division.count,
        "ink_outside": sqrt(outside * division.count / (sum(axis.ink) or 1)),
        **_repeats("shapes", axis.shapes, division),
        **_repeats("details", axis.details, division),
    }


def _repeats(name: str, repetition: Repetition, division: Division) -> dict[str, float]:
    pitch, length = division.pitch, division.axis.length
    own = max(repetition.at(int(pitch)), repetition.at(min(length, int(pitch + 0.99))))
    limit = min(1.45 * pitch, length - 0.3 * pitch)
    near = [repetition.at(shift) for shift in _SHIFTS if 0.6 * pitch <= shift <= limit] or [own]
    sooner = max(
        repetition.at(round(pitch / parts)) - repetition.at(round(0.6 * pitch / parts)) for parts in (2, 3)
    )
    return {
        f"{name}_repeat": sqrt(max(0, own - fmean(near))),
        f"{name}_off_beat": sqrt(max(0, max(near) - own)),
        f"{name}_repeat_sooner": sqrt(max(0, sooner)),
    }


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else 0.0


def _mean_step(values: list[float], apart: int) -> float:
    return _mean([abs(a - b) for a, b in zip(values, values[apart:])])
