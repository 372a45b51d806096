"""Objects in a photo: a choice among round outlines and patches that explains the picture once over."""

from __future__ import annotations

from math import pi, sqrt
from typing import Union

from sight.measure.bitmap import Disc
from sight.measure.blobs import Tally, box_area, shared_area
from sight.measure.patches import LEVELS, Patch, Surface
from sight.measure.relief import Relief
from sight.measure.rounds import Round, find_rounds
from sight.raster.image import Box, Image

WORKING_SIDE = 640
GOOD = 0.42  # the crispness of an outline that is taken for an object's
DOUBTFUL = 0.3
CLEAR = 0.55

Thing = Union[Round, Patch]


def count_in_photo(image: Image, min_area: float | None) -> Tally:
    relief = Relief.of(image)
    surface = Surface(relief)
    patches = [patch for patch in surface.patches() if patch.score > DOUBTFUL / 2]
    rounds = find_rounds(relief, [disc for patch in patches for disc in _hint(patch)])
    rounds = [
        one for one in rounds if one.score > DOUBTFUL and not surface.is_bare((one.x, one.y, one.radius))
    ]
    frame = (0, 0, *image.size)
    candidates = _choose(rounds, patches, frame)
    things, spurned = _sift(candidates, min_area)
    doubt = _doubt(things, spurned, surface)
    other = len(things) + len(spurned) if spurned else sum(thing.score > CLEAR for thing in things)
    return Tally([thing.box for thing in things], doubt, other)


def _hint(patch: Patch) -> list[Disc]:
    left, top, right, bottom = patch.box
    compact = max(right - left, bottom - top) < 1.6 * min(right - left, bottom - top)
    radius = sqrt(box_area(patch.box)) / 2
    return [((left + right - 1) / 2, (top + bottom - 1) / 2, radius)] if compact and radius > 4 else []


def _choose(rounds: list[Round], patches: list[Patch], frame: Box) -> list[Thing]:
    """Candidates that do not overlap. Size counts in their favour, so that a coin beats its own markings."""
    good = [one for one in rounds if one.score > GOOD]
    discs: list[Round] = []
    for one in sorted(rounds, key=lambda one: (one.score <= GOOD, -one.score * one.radius**0.25)):
        if all(one.overlap(other) < 0.45 for other in discs) and not _is_tray(one, good, frame):
            discs.append(one)
    shapes: list[Patch] = []
    for patch in sorted(patches, key=lambda patch: -patch.score * patch.area**0.2):
        if patch.score < DOUBTFUL or _sides_touched(patch.box, frame) > 1 or _is_tray(patch, good, frame):
            continue
        if any(_meet(patch, other) for other in shapes):
            continue
        held = [one for one in discs if _covers(patch, one)]
        if sum(one.area for one in held if one.score > GOOD) > 0.4 * patch.area:
            continue
        if any(_within(patch, one) for one in discs if one not in held or one.area > patch.area):
            continue
        if all(patch.score > 0.8 * one.score for one in held):
            shapes.append(patch)
            discs = [one for one in discs if one not in held]
    return [*discs, *shapes]


def _is_tray(thing: Thing, rounds: list[Round], frame: Box) -> bool:
    """A plate or a sheet of paper: something large on which the objects lie."""
    if thing.area < 0.15 * box_area(frame):
        return False
    carried: list[Round] = []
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


def _covers(patch: Patch, one: Round) -> bool:
    return patch.blob.holds(round(one.x), round(one.y))


def _within(patch: Patch, one: Round) -> bool:
    """Whether the patch is a marking on the round thing, or the shadow that hugs it."""
    return shared_area(patch.box, one.box) > 0.4 * min(box_area(patch.box), box_area(one.box))


def _meet(a: Patch, b: Patch) -> bool:
    if not shared_area(a.box, b.box):
        return False
    small, large = (a.blob, b.blob) if a.area < b.area else (b.blob, a.blob)
    probes = small.runs[:: 1 + len(small.runs) // 12]
    return any(large.holds((start + end) // 2, y) for y, start, end in probes)


def _sides_touched(box: Box, frame: Box) -> int:
    return (box[0] <= 1) + (box[1] <= 1) + (box[2] >= frame[2] - 1) + (box[3] >= frame[3] - 1)


def _sift(candidates: list[Thing], min_area: float | None) -> tuple[list[Thing], list[Thing]]:
    """The objects, and the near misses. Specks and stains are far smaller or fainter than the rest."""
    candidates = [thing for thing in candidates if thing.area >= (min_area or 0)]
    if not candidates:
        return [], []
    ranked = sorted(candidates, key=lambda thing: thing.area)
    weights = [thing.score**4 * sqrt(thing.area) for thing in ranked]
    half, typical = sum(weights) / 2, ranked[0]
    for thing, weight in zip(ranked, weights):
        if half > 0:
            half, typical = half - weight, thing
    peers = sorted(thing.score for thing in ranked if 0.4 < thing.area / typical.area < 2.5)
    usual = peers[len(peers) * 3 // 4]
    things, spurned = [], []
    for thing in candidates:
        size = thing.area / typical.area
        alike = isinstance(thing, Round) and isinstance(typical, Round) and 0.35 < size < 2.8
        needed = max(DOUBTFUL, 0.55 * usual) if alike else max(GOOD, 0.75 * usual)
        if thing.score >= needed and (min_area or size > 0.12):
            things.append(thing)
        elif size > 0.12 or (size > 0.03 and thing.score > CLEAR):
            spurned.append(thing)
    return things, spurned


def _doubt(things: list[Thing], spurned: list[Thing], surface: Surface) -> str | None:
    canvas = surface.canvas
    rounds = [thing for thing in things if isinstance(thing, Round)]
    if not things:
        return "nothing stands out clearly from the background"
    if spurned:
        return f"{len(spurned)} more may be faint or small objects, or only marks"
    if len(rounds) < len(things):
        return "in a photo, an irregular outline may be one object, several that touch, or a shadow"
    if min(thing.score for thing in things) < CLEAR:
        return "some outlines are faint against the background"
    if any(_sides_touched(thing.box, (0, 0, canvas.width, canvas.height)) for thing in things):
        return "some objects are cut off by the edge"
    if any(a.overlap(b) > 0.12 for index, a in enumerate(rounds) for b in rounds[:index]):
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
