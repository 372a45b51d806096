"""Objects in a photo: a choice among round outlines and patches that explains the picture once over."""

from __future__ import annotations

from itertools import combinations
from math import hypot, pi, sqrt
from typing import Union

from sight.measure.bitmap import Disc
from sight.measure.blobs import Count, box_area, shared_area
from sight.measure.count.circles import TRAY, Circle, find_rounds
from sight.measure.count.edges import EdgeMap
from sight.measure.count.regions import LEVELS, Region, Surface
from sight.raster.image import Box, Image

WORKING_SIDE = 640
GOOD = 0.42  # the crispness of an outline that is taken for an object's
DOUBTFUL = 0.3
CLEAR = 0.55
COARSE_GRAIN = 4.5
GLIMPSED = 0.15

Thing = Union[Circle, Region]


def count_in_photo(image: Image, min_area: float | None) -> Count:
    relief = EdgeMap.of(image)
    surface = Surface(relief)
    patches = [patch for patch in surface.patches() if patch.score > DOUBTFUL / 2]
    traces = find_rounds(relief, [disc for patch in patches for disc in _hint(patch)])
    rounds = [one for one in traces if one.score > DOUBTFUL and not surface.is_bare(one.disc)]
    rounds = [one for one in rounds if one.score > CLEAR or not surface.is_featureless(one.disc)]
    frame = (0, 0, *image.size)
    candidates = _choose(rounds, patches, frame)
    things, spurned = _sift(candidates, min_area, frame)
    doubt = _doubt(things, spurned, surface) or _glimpse(things, traces)
    other = len(things) + len(spurned) if spurned else sum(thing.score > CLEAR for thing in things)
    return Count([thing.box for thing in things], doubt, other)


def _hint(patch: Region) -> list[Disc]:
    left, top, right, bottom = patch.box
    compact = max(right - left, bottom - top) < 1.6 * min(right - left, bottom - top)
    radius = sqrt(box_area(patch.box)) / 2
    return [((left + right - 1) / 2, (top + bottom - 1) / 2, radius)] if compact and radius > 4 else []


def _choose(rounds: list[Circle], patches: list[Region], frame: Box) -> list[Thing]:
    """Candidates that do not overlap. Size counts, so that a coin beats its own markings."""
    good = [one for one in rounds if one.score > GOOD]
    discs: list[Circle] = []
    for one in sorted(rounds, key=lambda one: -one.score * one.radius ** (0.25 if one.score > GOOD else 0.1)):
        if all(one.overlap(other) < (0.45 if one.score > CLEAR else 0.2) for other in discs) and not _is_tray(
            one, good, frame
        ):
            discs.append(one)
    shapes: list[Region] = []
    for patch in sorted(patches, key=lambda patch: -patch.score * patch.area**0.2):
        sides = _sides_touched(patch.box, frame)
        corner = sides > 1 and patch.area > 0.02 * box_area(frame)
        if patch.score < (CLEAR if sides else DOUBTFUL) or corner or _is_tray(patch, good, frame):
            continue
        if any(_meet(patch, other) for other in shapes):
            continue
        rivals = [one for one in discs if _covers(patch, one) or _within(patch, one)]
        if _beats(patch, rivals) and not _falls_apart(patch, patches):
            shapes.append(patch)
            discs = [one for one in discs if one not in rivals]
    corners = [
        one
        for one in discs
        if one.score < CLEAR and any(shared_area(one.box, patch.box) > one.area / 2 for patch in shapes)
    ]
    return [*(one for one in discs if one not in corners), *shapes]


def _beats(patch: Region, rivals: list[Circle]) -> bool:
    """Whether this is one irregular object, rather than round ones that touch or cast shadows."""
    fair = [one for one in rivals if one.score > 0.55 * patch.score]
    if any(one.area > 0.55 * patch.area and one.score > 0.8 * patch.score for one in fair):
        return False
    if any(one.area > 2.5 * patch.area for one in fair):  # a marking on a round thing
        return False
    if sum(one.area for one in fair if one.score > 0.95 * patch.score) > 0.3 * patch.area:
        return False
    apart = all(a.overlap(b) < 0.15 for a, b in combinations(fair, 2))
    return not (apart and len(fair) > 1 and sum(one.area for one in fair) > 0.75 * patch.area)


def _falls_apart(patch: Region, patches: list[Region]) -> bool:
    """Whether a stricter mask shows it just as crisply as two objects, which blur or shadow had joined."""
    parts = [
        other
        for other in patches
        if 0.2 < other.area / patch.area < 0.6
        and other.score > max(GOOD, 0.85 * patch.score)
        and shared_area(other.box, patch.box) > 0.8 * box_area(other.box)
        and _meet(other, patch)
    ]
    return any(a.area + b.area > 0.6 * patch.area and not _meet(a, b) for a, b in combinations(parts, 2))


def _is_tray(thing: Thing, rounds: list[Circle], frame: Box) -> bool:
    """A plate or a sheet of paper: something large on which the objects lie."""
    if thing.area < TRAY * box_area(frame):
        return False
    carried: list[Circle] = []
    for one in rounds:
        inside = shared_area(one.box, thing.box) == box_area(one.box)
        if (
            inside
            and one.score > CLEAR
            and 0.004 < one.area / thing.area < 0.2
            and all(one.overlap(other) < 0.45 for other in carried)
        ):
            carried.append(one)
    return len(carried) >= 3


def _covers(patch: Region, one: Circle) -> bool:
    return patch.blob.holds(round(one.x), round(one.y))


def _within(patch: Region, one: Circle) -> bool:
    """Whether the patch is a marking on the round thing, or the shadow that hugs it."""
    runs = patch.blob.runs if shared_area(patch.box, one.box) else []
    near = sum(hypot((start + end) / 2 - one.x, y - one.y) < 1.25 * one.radius for y, start, end in runs)
    return near > 0.4 * len(patch.blob.runs)


def _meet(a: Region, b: Region) -> bool:
    if not shared_area(a.box, b.box):
        return False
    small, large = (a.blob, b.blob) if a.area < b.area else (b.blob, a.blob)
    probes = small.runs[:: 1 + len(small.runs) // 12]
    return any(large.holds((start + end) // 2, y) for y, start, end in probes)


def _sides_touched(box: Box, frame: Box) -> int:
    return (box[0] <= 1) + (box[1] <= 1) + (box[2] >= frame[2] - 1) + (box[3] >= frame[3] - 1)


def _sift(candidates: list[Thing], min_area: float | None, frame: Box) -> tuple[list[Thing], list[Thing]]:
    """The objects, and the near misses. Specks and stains are far smaller or fainter than the rest."""
    candidates = [thing for thing in candidates if thing.area >= (min_area or 0)]
    if not candidates:
        return [], []
    ranked = sorted(candidates, key=lambda thing: thing.area)
    weights = [thing.score**4 * min(thing.area, 0.02 * box_area(frame)) for thing in ranked]
    half, typical = sum(weights) / 2, ranked[0]
    for thing, weight in zip(ranked, weights):
        if half > 0:
            half, typical = half - weight, thing
    peers = sorted(thing.score for thing in ranked if 0.4 < thing.area / typical.area < 2.5)
    usual = min(peers[len(peers) * 3 // 4], 0.72)
    firm = [thing for thing in ranked if thing.score > 0.8 * usual and thing.area > 0.2 * typical.area]
    rounds = sum(isinstance(thing, Circle) for thing in firm)
    mostly_round = (
        rounds >= max(3, 0.6 * len(firm))
        or sum(one.score > 0.8 for one in firm if isinstance(one, Circle)) >= 5
    )
    things, spurned = [], []
    for thing in candidates:
        size = thing.area / typical.area
        alike = 0.35 < size < 2.8
        if isinstance(thing, Circle) and isinstance(typical, Circle) and alike:
            needed, least = max(DOUBTFUL, 0.4 * peers[len(peers) // 2]), 0.0
        elif not mostly_round:
            needed, least = max(GOOD, 0.65 * usual), 0.06
        elif isinstance(thing, Circle):
            needed, least = max(GOOD, 0.75 * usual), 0.14
        elif _sides_touched(thing.box, frame) and not _hint(thing):
            needed, least = 1, 0.25
        else:
            needed, least = GOOD if alike and _hint(thing) else max(0.5, 0.68 * usual), 0.25
        if thing.score >= needed and (min_area or size > least):
            things.append(thing)
        elif size > 0.12 or (size > 0.03 and thing.score > CLEAR):
            spurned.append(thing)
    return things, spurned


def _doubt(things: list[Thing], spurned: list[Thing], surface: Surface) -> str | None:
    canvas = surface.canvas
    rounds = [thing for thing in things if isinstance(thing, Circle)]
    if not things:
        return "nothing stands out clearly from the background"
    if spurned:
        return "faint or small marks were left out, and may be objects"
    if len(rounds) < len(things):
        return "in a photo, an irregular outline may be one object, several that touch, or a shadow"
    if min(thing.score for thing in things) < CLEAR:
        return "some outlines are faint against the background"
    if surface.relief.grain > COARSE_GRAIN:
        return "the background is textured enough to hide an object"
    if any(_sides_touched(thing.box, (0, 0, canvas.width, canvas.height)) for thing in things):
        return "some objects are cut off by the edge"
    if any(a.overlap(b) > 0.12 for a, b in combinations(rounds, 2)):
        return "some objects overlap, and may hide others"
    if len(things) < 3 or max(one.area for one in rounds) > 6 * min(one.area for one in rounds):
        return "the objects are too few or too unlike to tell from other things in a photo"
    rows = [0] * canvas.height
    for one in rounds:
        reach = 1.15 * one.radius + 2
        for y in range(max(0, int(one.y - reach) + 1), min(canvas.height, int(one.y + reach))):
            half = sqrt(max(0, reach**2 - (y - one.y) ** 2))
            rows[y] |= (1 << min(canvas.width, int(one.x + half) + 1)) - (1 << max(0, int(one.x - half)))
    rest = surface.standing_out(LEVELS[1]) & ~canvas.join(rows)
    if canvas.shrink(rest, max(1, int(0.3 * sqrt(min(one.area for one in rounds) / pi)))):
        return "something else stands out from the background: a shadow, a glare or another object"
    return None


def _glimpse(things: list[Thing], traces: list[Circle]) -> str | None:
    """An object of the table's own colour leaves only a trace: of the right size, and where one has room."""
    rounds = [thing for thing in things if isinstance(thing, Circle)]
    radii = [one.radius for one in rounds]
    for trace in traces:
        sized = 0.65 * min(radii) < trace.radius < 1.5 * max(radii)
        if sized and trace.score > GLIMPSED and all(trace.overlap(one) < -0.05 for one in rounds):
            return "a very faint outline may be one more object"
    return None
