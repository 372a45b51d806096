"""Names what happened to words and icons: changed, resized, added, removed or recoloured."""

from __future__ import annotations

from math import hypot

from sight.measure import planes
from sight.measure.explain.changes import NamedChange
from sight.measure.explain.geometry import BoxIndex, extent, grown, is_empty, share_inside, shifted
from sight.measure.explain.marks import OTHER_RENDERING, Alignment, MarkMatch
from sight.measure.explain.patches import fit, visible_part
from sight.measure.explain.scale import reduced
from sight.measure.explain.scene import Scene, color_gap, commonest, pixels_in
from sight.raster.boxes import clamp, enclosing
from sight.raster.image import Box, Image
from sight.raster.ops import crop
from sight.raster.rows import cut_rows, separate


def unmatched_marks(alignment: Alignment) -> list[NamedChange]:
    """A mark with other ink in its place has changed. With none, it was added or removed."""
    changes = []
    lost = [BoxIndex(boxes) for boxes in alignment.lost]
    for side, boxes in enumerate(alignment.lost):
        here, there = alignment.scenes[side], alignment.scenes[1 - side]
        for box in boxes:
            shifts = alignment.shifts_near(side, box)
            if is_out_of_view(shifted(box, shifts[0]), there):
                continue
            rivals = [
                lost[1 - side].boxes[at]
                for by in shifts[:1] + [by for by in shifts[1:] if abs(by[1] - shifts[0][1]) < 3]
                for at in lost[1 - side].touching(grown(shifted(box, by), 0, -(box[3] - box[1]) // 4))
            ]
            # "100" is found inside "1000", which leaves the longer word without a rival.
            rivals = rivals or [
                alignment.indexes[1 - side].boxes[at]
                for at in alignment.indexes[side].touching(box)
                if share_inside(alignment.indexes[side].boxes[at], box) > 0.8
            ]
            other = clamp(enclosing(rivals), *there.size) if rivals else None
            kind = "changed" if other else ("removed", "added")[side]
            box = clamp(box, *here.size)
            changes.append(NamedChange(kind, "mark", *((other, box) if side else (box, other))))
    return changes


def is_resized(alignment: Alignment, a: Box, b: Box) -> bool:
    """Whether one box holds a larger copy of the other, as after a change of font size."""
    sides = sorted(zip(alignment.scenes, (a, b)), key=lambda side: extent(side[1]))
    (width, height), (wider, higher) = (extent(box) for _, box in sides)
    factor = (wider - 1) / max(1, width - 1)
    if not 1.04 < factor < 4 or abs(higher - height * factor) > 2 + 0.15 * higher or min(width, height) < 6:
        return False
    patches = []
    for (scene, box), scale in zip(sides, (1, factor)):
        around = grown(box, round(3 * scale))
        if around != clamp(around, *scene.size):
            return False
        patches.append(Scene(reduced(crop(scene.image, around), scale), False, 1))
    by = (patches[1].size[0] - patches[0].size[0]) // 2, (patches[1].size[1] - patches[0].size[1]) // 2
    return fit(patches[0], (3, 3, width + 3, height + 3), patches[1], by).score <= OTHER_RENDERING[1]


def is_out_of_view(box: Box, scene: Scene) -> bool:
    """Whether most of the box is past the right or the bottom edge."""
    return (box[0] + box[2]) / 2 > scene.size[0] or (box[1] + box[3]) / 2 > scene.size[1]


def recolored_mark(alignment: Alignment, match: MarkMatch, tolerance: int) -> NamedChange | None:
    """Compares the colours of two marks of one shape."""
    a, b = alignment.scenes
    box = visible_part(a, match.box, b, match.shift)
    if not match.score or is_empty(box):
        return None
    boxes = box, shifted(box, match.shift)
    first, second = InkColors(a.image, boxes[0]), InkColors(b.image, boxes[1])
    peaks = color_gap(first.ink, second.ink)
    if color_gap(first.ground, second.ground) > 3:
        differs = peaks > 24 + color_gap(first.ground, second.ground) / 2 + (0 if alignment.alike else 30)
    else:
        # The total ink survives a change of anti-aliasing, which the darkest pixel of a thin letter does not.
        lengths = hypot(*first.total), hypot(*second.total)
        amount = abs(lengths[0] - lengths[1]) / max(*lengths, 1)
        hue = hypot(
            *(x / max(1, lengths[0]) - y / max(1, lengths[1]) for x, y in zip(first.total, second.total))
        )
        in_place = match.by == match.shift and match.score < 0.03
        limits = (0.3, 0.15, 24) if not alignment.alike else (0.02, 0.02, 3) if in_place else (0.1, 0.06, 12)
        differs = (amount > limits[0] or hue > limits[1]) and peaks > limits[2]
    if differs and peaks > tolerance:
        return NamedChange("recolored", "mark", *boxes, colors=(first.ink, second.ink))
    return None


class InkColors:
    """A mark's background, its strongest colour, and the sum of its differences from the background."""

    def __init__(self, image: Image, box: Box) -> None:
        around = clamp(grown(box, 1), *image.size)
        pixels, wide, row = pixels_in(image, box), pixels_in(image, around), 3 * extent(around)[0]
        self.ground = commonest(cut_rows(wide[:row] + wide[-row:], 3))[0]
        self.total = [sum(one) - level * len(one) for one, level in zip(separate(wide, 3), self.ground)]
        distances = planes.maximum(separate(planes.distance(pixels, self.ground * (len(pixels) // 3)), 3))
        at = distances.index(max(distances))
        self.ink = pixels[3 * at : 3 * at + 3]
