"""Tells what fills a smooth area: one colour, or a gradient."""

from __future__ import annotations

from collections import Counter
from math import atan2, degrees, hypot

from sight.measure.layout.masks import Area, lowest_bit
from sight.measure.layout.paint import commonest, distance, median_color, pixel
from sight.measure.layout.parts import Fill
from sight.measure.planes import spread
from sight.raster.image import Box, Image

FLAT_SHARE = 0.7
SHADED_SHARE = 0.12
DEEPEST_SHADOW = 48  # levels
FAINTEST_GRADIENT = 5
RINGING_SIZE = 120  # pixels

Sample = tuple[int, int, bytes]  # x, y, colour


def read_fill(image: Image, area: Area, noise: int) -> Fill:
    """`noise` is how many levels the pixels of one flat colour may differ by."""
    samples = sample_area(image, area, 5)
    color, count = commonest(color for _, _, color in samples)
    if count >= 0.9 * len(samples):
        return Fill("flat", color)
    samples = sample_area(image, area, 16)
    colors = [color for _, _, color in samples]
    counts, middle = Counter(colors), median_color(colors)
    color, count = counts.most_common(1)[0]
    if count >= FLAT_SHARE * len(colors):
        return Fill("flat", color)
    distances = sorted(distance(each, middle) for each in colors)
    # In a JPEG, no part of a small area is far enough from an edge to be still.
    small = min(area.box[2] - area.box[0], len(area.rows)) < RINGING_SIZE
    if noise and small and distances[int(FLAT_SHARE * len(colors))] <= 7 * noise:
        return Fill("flat", color if count >= 0.2 * len(colors) else middle)
    gradient = _linear_gradient(samples, area.box, middle, noise)
    if gradient:
        return gradient
    if distances[int(FLAT_SHARE * len(colors))] <= noise:
        return Fill("flat", color if count >= 0.3 * len(colors) else middle)
    if count >= SHADED_SHARE * len(colors) and distances[int(0.95 * len(colors))] <= DEEPEST_SHADOW:
        return Fill("shaded", max((each for each in counts if 2 * counts[each] >= count), key=sum))
    return Fill("gradient", middle, (min(colors, key=sum), max(colors, key=sum)))


def sample_area(image: Image, area: Area, count: int) -> list[Sample]:
    """A grid of points, each moved right to the area's next pixel so that thin areas are hit too."""
    left, top, right, _ = area.box
    columns = [left + x for x in spread(right - left, count)]
    samples = []
    for y in spread(len(area.rows), count):
        row = area.rows[y]
        row = row & row >> 1 & row << 1 or row  # the outermost pixels may be blended
        places = {x + lowest_bit(rest) for x in columns if (rest := row >> x)} or {lowest_bit(row)}
        samples += [(x, top + y, pixel(image, x, top + y)) for x in sorted(places)]
    return samples


def _linear_gradient(samples: list[Sample], box: Box, middle: bytes, noise: int) -> Fill | None:
    """Fits a plane to each channel by least squares, and accepts the result if it explains the colours."""
    count = len(samples)
    mean_x, mean_y = (sum(sample[axis] for sample in samples) / count for axis in (0, 1))  # type: ignore[misc]
    points = [(x - mean_x, y - mean_y) for x, y, _ in samples]
    xx, xy, yy = (sum(point[a] * point[b] for point in points) for a, b in ((0, 0), (0, 1), (1, 1)))
    determinant = xx * yy - xy * xy
    if determinant < 1:
        return None
    planes, error = [], 0.0
    for levels in zip(*(color for _, _, color in samples)):
        along_x, along_y = (sum(p[axis] * level for p, level in zip(points, levels)) for axis in (0, 1))
        dx, dy = (along_x * yy - along_y * xy) / determinant, (along_y * xx - along_x * xy) / determinant
        mean = sum(levels) / count
        planes.append((mean, dx, dy))
        misses = sum(abs(mean + dx * x + dy * y - level) for (x, y), level in zip(points, levels))
        error = max(error, misses / count)
    _, dx, dy = max(planes, key=lambda plane: hypot(plane[1], plane[2]))
    if dx + dy < 0:
        dx, dy = -dx, -dy
    left, top, right, bottom = box[0] - mean_x, box[1] - mean_y, box[2] - mean_x, box[3] - mean_y
    xs, ys = ((left, right) if dx >= 0 else (right, left)), ((top, bottom) if dy >= 0 else (bottom, top))
    first, last = (
        bytes(min(255, max(0, round(mean + a * x + b * y))) for mean, a, b in planes) for x, y in zip(xs, ys)
    )
    change = distance(first, last)
    if change < FAINTEST_GRADIENT + 2 * noise or error > 0.4 + noise / 2 + 0.05 * change:
        return None
    return Fill("gradient", middle, (first, last), 5 * round(degrees(atan2(dx, -dy)) / 5) % 360)
