"""Finds objects of any shape in a photo: regions that differ from the background or have an outline."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from operator import mul
from statistics import median

from sight.measure import planes
from sight.measure.bitmap import Canvas, Disc, isolate
from sight.measure.blobs import Blob
from sight.measure.count.edges import GRAIN, EdgeMap, sharpness
from sight.raster.image import Image
from sight.raster.resize import resize
from sight.raster.rows import cut_rows

LEVELS = (24, 36, 54, 80, 120, 180)  # contrast thresholds; the background itself varies by about GRAIN
MIN_AREA = 20
MAX_REGIONS = 400  # at each level; the largest are kept
_BLOCKS = 18
_MARGIN = 6


class Region:
    def __init__(self, blob: Blob, score: float) -> None:
        self.blob = blob
        self.box = blob.box
        self.area = blob.area
        self.score = score  # the sharpness of the outline


class Surface:
    """A model of the background: a quadratic surface for each channel, fitted from the border inwards."""

    def __init__(self, edge_map: EdgeMap) -> None:
        self.edge_map = edge_map
        self.canvas = Canvas(edge_map.width, edge_map.height)
        places = [(x, y) for y in range(_BLOCKS) for x in range(_BLOCKS)]
        width, height = edge_map.width, edge_map.height
        xs, ys = ([int((at + 0.5) * side / _BLOCKS) for at in range(_BLOCKS)] for side in (width, height))
        samples = [[channel[ys[y] * width + xs[x]] for x, y in places] for channel in edge_map.channels]
        background = [min(x, y) == 0 or max(x, y) == _BLOCKS - 1 for x, y in places]
        for terms in (1, 1, 3, 3, 6, 6, 6):
            basis = [_basis(x, y)[:terms] for x, y in places]
            fits = [_fit(basis, values, background) for values in samples]
            errors = [[abs(a - b) for a, b in zip(fit, values)] for fit, values in zip(fits, samples)]
            spreads = [
                max(least, 1.5 * median(compress(error, background)))
                for error, least in zip(errors, (2, 1, 1))
            ]
            background = [
                all(error <= 2.5 * spread for error, spread in zip(each, spreads)) for each in zip(*errors)
            ]
            if not any(background):
                break
        contrasts = []
        for channel, fit, spread in zip(edge_map.channels, fits, spreads):
            coarse = cut_rows(bytes(min(255, max(0, round(value))) for value in fit), _BLOCKS)
            smooth = resize(Image(_BLOCKS, _BLOCKS, "L", coarse), width, height)
            difference = planes.distance(channel, b"".join(smooth.rows))
            contrasts.append(difference.translate(planes.gain(GRAIN / spread)))
        self.contrast = planes.maximum(contrasts)
        self._edges = planes.maximum(edge_map.gradients)
        # A mask's outline may miss the strongest point of an edge by a pixel.
        near = [planes.moved(self._edges, step) for step in (1, -1, width, -width)]
        self._edge_rows = cut_rows(planes.maximum([self._edges, *near]), edge_map.width)

    def foreground(self, level: int) -> int:
        canvas = self.canvas
        return canvas.grow(canvas.shrink(canvas.from_mask(planes.above(self.contrast, level))))

    def is_background(self, disc: Disc) -> bool:
        """Whether the disc is background surrounded by objects, like the gap between touching coins."""
        core, inner, outer = (
            sum(value > LEVELS[1] for value in self.edge_map.around(disc, share, self.contrast))
            for share in (0.2, 0.45, 1.3)
        )
        return core + inner < outer

    def is_featureless(self, disc: Disc) -> bool:
        """Whether the disc looks like the background in both colour and texture."""
        contrast, edges = (
            [value for share in (0.3, 0.6) for value in self.edge_map.around(disc, share, plane)] or [0]
            for plane in (self.contrast, self._edges)
        )
        return median(contrast) < 2 * GRAIN and median(edges) < 2 * GRAIN

    def regions(self) -> Iterator[Region]:
        """Candidate regions from several thresholds, so the same object may appear more than once."""
        canvas = self.canvas
        masks = [canvas.fill_holes(self.foreground(level)) for level in LEVELS]
        for level in (3 * GRAIN, 6 * GRAIN):
            ringed = canvas.fill_holes(canvas.grow(canvas.from_mask(planes.above(self._edges, level))))
            masks.append(canvas.grow(canvas.shrink(ringed, 4), 2))
        for mask in masks:
            for blob in sorted(canvas.blobs(mask), key=lambda blob: -blob.area)[:MAX_REGIONS]:
                if MIN_AREA <= blob.area < 0.8 * canvas.width * canvas.height:
                    yield Region(blob, 0 if self._is_gap(blob) else self._sharpness(blob))

    def _is_gap(self, blob: Blob) -> bool:
        """Whether the blob is only background enclosed by objects that touch."""
        width = self.edge_map.width
        inside = b"".join(self.contrast[y * width + start : y * width + end] for y, start, end in blob.runs)
        left, top, right, bottom = blob.box
        disc = (left + right) / 2, (top + bottom) / 2, max(right - left, bottom - top) / 2 + 3
        around = self.edge_map.around(disc, 1, self.contrast)
        return bool(around) and median(around) > 2 * planes.quantile(inside[::3], 0.4) + GRAIN

    def _sharpness(self, blob: Blob) -> float:
        canvas, bits = isolate(blob, _MARGIN)
        left, top, right, bottom = blob.box
        blank = bytes(_MARGIN)
        rows = (
            self._edge_rows[y] if 0 <= y < self.edge_map.height else bytes(self.edge_map.width)
            for y in range(top - _MARGIN, bottom + _MARGIN)
        )
        edges = b"".join((blank + row + blank)[left : right + 2 * _MARGIN] for row in rows)
        outline = canvas.to_mask(bits ^ canvas.shrink(bits))
        near = canvas.grow(bits, 4)
        beyond = canvas.to_mask(canvas.grow(near) ^ near)
        return sharpness(planes.quantile(compress(edges, outline), 0.3), median(compress(edges, beyond)))


def _basis(column: int, row: int) -> list[float]:
    x, y = 2 * column / _BLOCKS - 1, 2 * row / _BLOCKS - 1
    return [1, x, y, x * x, x * y, y * y]


def _fit(basis: list[list[float]], values: list[int], used: list[bool]) -> list[float]:
    """The least-squares surface through the used values, at every place."""
    known = list(compress(values, used))
    columns = list(zip(*compress(basis, used)))
    if len(columns) == 1:
        return [median(known)] * len(values)
    system = [[sum(map(mul, column, other)) for other in (*columns, known)] for column in columns]
    for index, row in enumerate(system):
        row[index] += 0.01  # keeps the system solvable when few places are left
    for index, pivot in enumerate(system):
        pivot[:] = [value / pivot[index] for value in pivot]
        for row in system:
            if row is not pivot:
                row[:] = [value - row[index] * other for value, other in zip(row, pivot)]
    weights = [row[-1] for row in system]
    return [sum(map(mul, weights, terms)) for terms in basis]
