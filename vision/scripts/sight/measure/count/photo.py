"""Counts objects in a photo by choosing, from candidate circles and regions, a set without overlaps."""

from __future__ import annotations

from itertools import combinations
from math import hypot, pi, sqrt
from typing import Union

from sight.measure.bitmap import Disc
from sight.measure.blobs import Count
from sight.measure.count.circles import TRAY, Circle, find_circles
from sight.measure.count.edges import EdgeMap
from sight.measure.count.regions import LEVELS, Region, Surface
from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Box, Image

WORKING_SIDE = 640
GOOD = 0.42  # these scores are outline sharpness, 0 to 1; above GOOD, an outline counts as an object
DOUBTFUL = 0.3
CLEAR = 0.55
COARSE_GRAIN = 4.5
BARELY_VISIBLE = 0.15

Detection = Union[Circle, Region]


def count_in_photo(image: Image, min_area: float | None) -> Count:
    edge_map = EdgeMap.of(image)
    surface = Surface(edge_map)
    regions = [region for region in surface.regions() if region.score > DOUBTFUL / 2]
    traces = find_circles(edge_map, [disc for region in regions for disc in _circle_seed(region)])
    circles = [one for one in traces if one.score > DOUBTFUL and not surface.is_background(one.disc)]
    circles = [one for one in circles if one.score > CLEAR or not surface.is_featureless(one.disc)]
    frame = (0, 0, *image.size)
    candidates = _choose(circles, regions, frame)
    objects, rejected = _filter(candidates, min_area, frame)
    reason = _uncertainty(objects, rejected, surface) or _missed_object(objects, traces)
    other = len(objects) + len(rejected) if rejected else sum(one.score > CLEAR for one in objects)
    return Count([candidate.box for candidate in objects], reason, other)


def _circle_seed(region: Region) -> list[Disc]:
    left, top, right, bottom = region.box
    compact = max(right - left, bottom - top) < 1.6 * min(right - left, bottom - top)
    radius = sqrt(box_area(region.box)) / 2
    return [((left + right - 1) / 2, (top + bottom - 1) / 2, radius)] if compact and radius > 4 else []


def _choose(circles: list[Circle], regions: list[Region], frame: Box) -> list[Detection]:
    """Picks candidates that do not overlap. Larger ones are favoured, so a coin wins over its markings."""
    good = [circle for circle in circles if circle.score > GOOD]
    discs: list[Circle] = []
    for circle in sorted(
        circles, key=lambda one: -one.score * one.radius ** (0.25 if one.score > GOOD else 0.1)
    ):
        apart = all(circle.overlap(other) < (0.45 if circle.score > CLEAR else 0.2) for other in discs)
        if apart and not _is_tray(circle, good, frame):
            discs.append(circle)
    shapes: list[Region] = []
    for region in sorted(regions, key=lambda region: -region.score * region.area**0.2):
        sides = _sides_touched(region.box, frame)
        corner = sides > 1 and region.area > 0.02 * box_area(frame)
        if region.score < (CLEAR if sides else DOUBTFUL) or corner or _is_tray(region, good, frame):
            continue
        if any(_overlaps(region, other) for other in shapes):
            continue
        competing = [circle for circle in discs if _covers(region, circle) or _within(region, circle)]
        if _beats(region, competing) and not _splits_in_two(region, regions):
            shapes.append(region)
            discs = [circle for circle in discs if circle not in competing]
    corners = [
        one
        for one in discs
        if one.score < CLEAR and any(shared_area(one.box, region.box) > one.area / 2 for region in shapes)
    ]
    return [*(circle for circle in discs if circle not in corners), *shapes]


def _beats(region: Region, competing: list[Circle]) -> bool:
    """Whether this is one irregular object, rather than round ones that touch or cast shadows."""
    fair = [circle for circle in competing if circle.score > 0.55 * region.score]
    if any(circle.area > 0.55 * region.area and circle.score > 0.8 * region.score for circle in fair):
        return False
    if any(circle.area > 2.5 * region.area for circle in fair):  # a marking on a round object
        return False
    if sum(circle.area for circle in fair if circle.score > 0.95 * region.score) > 0.3 * region.area:
        return False
    apart = all(a.overlap(b) < 0.15 for a, b in combinations(fair, 2))
    return not (apart and len(fair) > 1 and sum(circle.area for circle in fair) > 0.75 * region.area)


def _splits_in_two(region: Region, regions: list[Region]) -> bool:
    """Whether a higher threshold shows two equally sharp objects, which blur or shadow had joined."""
    parts = [
        other
        for other in regions
        if 0.2 < other.area / region.area < 0.6
        and other.score > max(GOOD, 0.85 * region.score)
        and shared_area(other.box, region.box) > 0.8 * box_area(other.box)
        and _overlaps(other, region)
    ]
    pairs = combinations(parts, 2)
    return any(a.area + b.area > 0.6 * region.area and not _overlaps(a, b) for a, b in pairs)


def _is_tray(candidate: Detection, circles: list[Circle], frame: Box) -> bool:
    """Whether this is a plate, a sheet of paper or something else large that the objects lie on."""
    if candidate.area < TRAY * box_area(frame):
        return False
    carried: list[Circle] = []
    for circle in circles:
        inside = shared_area(circle.box, candidate.box) == box_area(circle.box)
        small = 0.004 < circle.area / candidate.area < 0.2
        if inside and small and circle.score > CLEAR and all(circle.overlap(one) < 0.45 for one in carried):
            carried.append(circle)
    return len(carried) >= 3


def _covers(region: Region, circle: Circle) -> bool:
    return region.blob.contains(round(circle.x), round(circle.y))


def _within(region: Region, circle: Circle) -> bool:
    """Whether the region is a marking on the circle, or the shadow next to it."""
    runs = region.blob.runs if shared_area(region.box, circle.box) else []
    near = sum(
        hypot((start + end) / 2 - circle.x, y - circle.y) < 1.25 * circle.radius for y, start, end in runs
    )
    return near > 0.4 * len(region.blob.runs)


def _overlaps(a: Region, b: Region) -> bool:
    if not shared_area(a.box, b.box):
        return False
    small, large = (a.blob, b.blob) if a.area < b.area else (b.blob, a.blob)
    probes = small.runs[:: 1 + len(small.runs) // 12]
    return any(large.contains((start + end) // 2, y) for y, start, end in probes)


def _sides_touched(box: Box, frame: Box) -> int:
    return (box[0] <= 1) + (box[1] <= 1) + (box[2] >= frame[2] - 1) + (box[3] >= frame[3] - 1)


def _filter(
    candidates: list[Detection], min_area: float | None, frame: Box
) -> tuple[list[Detection], list[Detection]]:
    """Returns the objects and the borderline rejects. Far smaller or fainter candidates are dropped."""
    candidates = [candidate for candidate in candidates if candidate.area >= (min_area or 0)]
    if not candidates:
        return [], []
    ranked = sorted(candidates, key=lambda candidate: candidate.area)
    weights = [candidate.score**4 * min(candidate.area, 0.02 * box_area(frame)) for candidate in ranked]
    half, typical = sum(weights) / 2, ranked[0]
    for candidate, weight in zip(ranked, weights):
        if half > 0:
            half, typical = half - weight, candidate
    peers = sorted(candidate.score for candidate in ranked if 0.4 < candidate.area / typical.area < 2.5)
    usual = min(peers[len(peers) * 3 // 4], 0.72)
    strong = [one for one in ranked if one.score > 0.8 * usual and one.area > 0.2 * typical.area]
    circles = sum(isinstance(candidate, Circle) for candidate in strong)
    mostly_round = (
        circles >= max(3, 0.6 * len(strong))
        or sum(one.score > 0.8 for one in strong if isinstance(one, Circle)) >= 5
    )
    objects, rejected = [], []
    for candidate in candidates:
        size = candidate.area / typical.area
        similar = 0.35 < size < 2.8
        if isinstance(candidate, Circle) and isinstance(typical, Circle) and similar:
            needed, least = max(DOUBTFUL, 0.4 * peers[len(peers) // 2]), 0.0
        elif not mostly_round:
            needed, least = max(GOOD, 0.65 * usual), 0.06
        elif isinstance(candidate, Circle):
            needed, least = max(GOOD, 0.75 * usual), 0.14
        elif _sides_touched(candidate.box, frame) and not _circle_seed(candidate):
            needed, least = 1, 0.25
        else:
            needed, least = GOOD if similar and _circle_seed(candidate) else max(0.5, 0.68 * usual), 0.25
        if candidate.score >= needed and (min_area or size > least):
            objects.append(candidate)
        elif size > 0.12 or (size > 0.03 and candidate.score > CLEAR):
            rejected.append(candidate)
    return objects, rejected


def _uncertainty(objects: list[Detection], rejected: list[Detection], surface: Surface) -> str | None:
    canvas = surface.canvas
    circles = [candidate for candidate in objects if isinstance(candidate, Circle)]
    if not objects:
        return "nothing stands out clearly from the background"
    if rejected:
        return "faint or small marks were left out, and may be objects"
    if len(circles) < len(objects):
        return "in a photo, an irregular outline may be one object, several that touch, or a shadow"
    if min(candidate.score for candidate in objects) < CLEAR:
        return "some outlines are faint against the background"
    if surface.edge_map.grain > COARSE_GRAIN:
        return "the background is textured enough to hide an object"
    if any(_sides_touched(candidate.box, (0, 0, canvas.width, canvas.height)) for candidate in objects):
        return "some objects are cut off by the edge"
    if any(a.overlap(b) > 0.12 for a, b in combinations(circles, 2)):
        return "some objects overlap, and may hide others"
    if len(objects) < 3 or max(one.area for one in circles) > 6 * min(one.area for one in circles):
        return "the objects are too few, or too different in size, to tell from clutter in a photo"
    rows = [0] * canvas.height
    for circle in circles:
        reach = 1.15 * circle.radius + 2
        for y in range(max(0, int(circle.y - reach) + 1), min(canvas.height, int(circle.y + reach))):
            half = sqrt(max(0, reach**2 - (y - circle.y) ** 2))
            left, right = max(0, int(circle.x - half)), min(canvas.width, int(circle.x + half) + 1)
            rows[y] |= (1 << right) - (1 << left)
    rest = surface.foreground(LEVELS[1]) & ~canvas.join(rows)
    if canvas.shrink(rest, max(1, int(0.3 * sqrt(min(circle.area for circle in circles) / pi)))):
        return "something else stands out from the background: a shadow, a glare or another object"
    return None


def _missed_object(objects: list[Detection], traces: list[Circle]) -> str | None:
    """Looks for a missed object of the background's colour: a faint circle of similar size in a gap."""
    circles = [candidate for candidate in objects if isinstance(candidate, Circle)]
    radii = [circle.radius for circle in circles]
    for trace in traces:
        sized = 0.65 * min(radii) < trace.radius < 1.5 * max(radii)
        if sized and trace.score > BARELY_VISIBLE and all(trace.overlap(one) < -0.05 for one in circles):
            return "a very faint outline may be one more object"
    return None
