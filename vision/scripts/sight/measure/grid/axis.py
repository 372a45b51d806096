"""Measurements of a sprite sheet along one axis: gutters, seams and repetition.

Position x is the line of pixels across the axis at x. Cut x runs between lines x - 1 and x.
Ink is any pixel that is not background. A band is a run of lines with ink, and a gutter a run of
empty ones. A seam is a visible edge between tiles that touch.
"""

from __future__ import annotations

from functools import reduce
from itertools import accumulate
from math import gcd

from sight.measure import planes
from sight.measure.blobs import count_bits, pack, spans
from sight.raster.image import Image
from sight.raster.rows import cut_rows

SAMPLED_LINES = 160
MAX_LINE_WIDTH = 4  # the thickest drawn grid line, in pixels
_CONTRAST = planes.table(lambda step: max(0, step - 4) ** 0.5 * 2)


class Repetition:
    """How well a mask matches itself when moved along the axis, from 0 to 1."""

    def __init__(self, mask: bytes, length: int) -> None:
        self._depth = len(mask) // length
        self._bits = pack(mask)
        self._before = [0, *accumulate(line.count(255) for line in cut_rows(mask, self._depth))]
        self._known: dict[int, float] = {}

    def at(self, shift: int) -> float:
        if shift not in self._known:
            compared = self._before[-1 - shift] + self._before[-1] - self._before[shift]
            matched = count_bits(self._bits & self._bits >> shift * self._depth)
            self._known[shift] = 2 * matched / compared if compared else 0.0
        return self._known[shift]


class Axis:
    def __init__(self, lines: list[bytes], sample: list[bytes]) -> None:
        """`lines` is the ink mask. `sample` has a few pixels of each line: colour planes, then the mask."""
        self.length = len(lines)
        self.breadth = len(lines[0])
        self.ink = [line.count(255) for line in lines]
        self.moments = [0, *accumulate(x * ink for x, ink in enumerate(self.ink))]
        self.bands = spans(pack(bytes(map(bool, self.ink))))
        bits = [pack(line) for line in lines]
        self.crossing = [0, *(count_bits(a & b) for a, b in zip(bits, bits[1:])), 0]

        depth = len(sample[0]) // self.length
        steps = planes.maximum([planes.distance(plane, plane[:depth] + plane[:-depth]) for plane in sample])
        edges = [sum(line) for line in cut_rows(steps.translate(_CONTRAST), depth)]
        self.unit = _pixel_size(edges)
        self.seams = _seams(edges, self.unit, floor=depth / 4)
        self.breaks = _breaks(steps, depth, self.unit)
        self.grain = 1 - (steps.count(0) + planes.above(steps, 8).count(255)) / len(steps)  # high in photos
        self.detail = planes.above(steps, 8).count(255) / depth  # edges on a line along the axis
        self.shapes = Repetition(sample[-1], self.length)
        self.details = Repetition(planes.above(steps, 20), self.length)


def read_axes(image: Image, mask: bytes) -> tuple[Axis, Axis]:
    """The horizontal axis, then the vertical."""
    width, height, step = image.width, image.height, image.channels
    colors = range(min(step, 3))
    rows = cut_rows(mask, width)
    columns = [mask[x::width] for x in range(width)]

    def axis(lines: list[bytes], sample: list[bytes]) -> Axis:
        sample = [planes.transposed(plane, len(lines)) for plane in sample]
        return Axis(lines, [*(planes.both(plane, sample[-1]) for plane in sample[:-1]), sample[-1]])

    ys, xs = planes.spread(height, SAMPLED_LINES), planes.spread(width, SAMPLED_LINES)
    pixels = b"".join(image.rows)
    across = [b"".join(image.rows[y][color::step] for y in ys) for color in colors]
    down = [b"".join(pixels[x * step + color :: width * step] for x in xs) for color in colors]
    return (
        axis(columns, [*across, b"".join(rows[y] for y in ys)]),
        axis(rows, [*down, b"".join(columns[x] for x in xs)]),
    )


def without_grid_lines(mask: bytes, width: int) -> bytes:
    """Erases thin grid lines that span the mask, so that they separate cells as gutters do."""
    height = len(mask) // width
    rows = _grid_lines([row.count(255) for row in cut_rows(mask, width)], width)
    columns = _grid_lines([mask[x::width].count(255) for x in range(width)], height)
    if not (rows and columns):
        return mask
    cleared = bytearray(mask)
    for y in rows:
        cleared[y * width : (y + 1) * width] = bytes(width)
    for x in columns:
        cleared[x::width] = bytes(height)
    return bytes(cleared) if 255 in cleared else mask


def _grid_lines(ink: list[int], breadth: int) -> list[int]:
    full = spans(pack(bytes(count == breadth for count in ink)))
    # A drawn line has much emptier neighbours, unlike the widest line through a row of diamonds.
    beside = [0, *ink, 0]
    return [
        x
        for start, end in full
        if end - start <= MAX_LINE_WIDTH and max(beside[start], beside[end + 1]) < 0.8 * breadth
        for x in range(start, end)
    ]


def _pixel_size(edges: list[int]) -> int:
    """The factor by which pixel art was enlarged, or 1."""
    unit = reduce(gcd, (x for x, edge in enumerate(edges) if edge), 0)
    return unit if 1 < unit <= 12 else 1


def _seams(edges: list[int], unit: int, floor: float) -> list[float]:
    """How far the edge at each cut stands out from those near it, from 0 to 1."""
    usual = unit * sum(edges) / len(edges) + floor
    seams = [0.0] * (len(edges) + 1)
    for x in range(unit, len(edges), unit):
        if edges[x]:
            near = edges[x % unit if x < 3 * unit else x - 3 * unit : x + 4 * unit : unit]
            # The third largest, as a thin gutter or rule has an edge on each side.
            rival = sorted(near)[-min(3, len(near))]
            seams[x] = max(0, edges[x] - rival) / (edges[x] + usual)
    return seams


def _breaks(steps: bytes, depth: int, unit: int) -> list[float]:
    """At each cut, the share of pixels on a straight, isolated edge. Texture rarely has such edges."""
    straight = planes.minimum([steps, planes.moved(steps, 1), planes.moved(steps, -1)])
    beside = planes.minimum([planes.moved(steps, unit * depth), planes.moved(steps, -unit * depth)])
    alone = planes.above(planes.excess(straight, beside), 8)
    return [*((line.count(255) / depth) ** 0.75 for line in cut_rows(alone, depth)), 0.0]
