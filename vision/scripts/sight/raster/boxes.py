"""Box arithmetic. A box is (left, top, right, bottom), and the last two are exclusive."""

from __future__ import annotations

from sight.raster.image import Box

Edges = tuple[float, float, float, float]  # a box that has not been rounded to pixels


def overlap(first: Box | Edges, second: Box | Edges) -> float:
    """Intersection over union."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    shared = max(0, width) * max(0, height)
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return shared / (areas - shared) if shared else 0.0


def centre(box: Box) -> list[int]:
    return [(box[0] + box[2]) // 2, (box[1] + box[3]) // 2]


def clamp(box: Box, width: int, height: int) -> Box:
    """The part of `box` that lies inside a picture of this size."""
    return max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
