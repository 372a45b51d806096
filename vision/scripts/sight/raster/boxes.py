"""Box arithmetic. A box is (left, top, right, bottom), and the last two are exclusive."""

from __future__ import annotations

from collections.abc import Sequence

from sight.raster.image import Box


def enclosing(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes)
    return min(lefts), min(tops), max(rights), max(bottoms)


def box_area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def shared_area(a: Box, b: Box) -> int:
    width = min(a[2], b[2]) - max(a[0], b[0])
    return max(0, width * max(0, min(a[3], b[3]) - max(a[1], b[1])))


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / (box_area(first) + box_area(second) - shared) if shared else 0.0


def centre(box: Box) -> list[int]:
    return [(box[0] + box[2]) // 2, (box[1] + box[3]) // 2]


def clamp(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies inside a picture of this size."""
    return max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)


def rounded(edges: Sequence[float]) -> Box:
    return round(edges[0]), round(edges[1]), round(edges[2]), round(edges[3])


def padded(box: Box, across: int, down: int, bounds: Box) -> Box:
    """`box` with a margin on each side, as far as `bounds` allow."""
    return (
        max(bounds[0], box[0] - across),
        max(bounds[1], box[1] - down),
        min(bounds[2], box[2] + across),
        min(bounds[3], box[3] + down),
    )
