"""Ways to divide one axis of a sheet into cells."""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt
from statistics import fmean, median

from sight.measure.grid.axis import Axis

MIN_PITCH = 6
MAX_UNEVEN_PITCH = 1024
PHOTO_GRAIN = 0.45

Layout = tuple[float, float, float]  # cell size, margin, spacing


class Division:
    """`count` cells, `pitch` apart, from `origin`. Its `kind` says how they fill the axis:

    even        exactly, in whole pixels
    fractional  exactly, with a fractional cell size
    centred     with spacing, or equal margins at both ends
    spare       with pixels left at the far end
    fitted      centred on the bands of ink, whatever the margins
    """

    def __init__(self, axis: Axis, kind: str, count: int, pitch: float, origin: float = 0) -> None:
        self.axis = axis
        self.kind = kind
        self.count = count
        self.pitch = pitch
        self.origin = origin
        self.edges = [int(origin + index * pitch + 0.5) for index in range(count + 1)]
        if self.edges[0] < 0 or self.edges[-1] > axis.length:
            self.edges = [min(max(edge, 0), axis.length) for edge in self.edges]
        self.cuts = self.edges[1:-1]
        self.evidence: dict[str, float] = {}
        self.score = 0.0

    def cells(self) -> list[tuple[int, int]]:
        return list(zip(self.edges, self.edges[1:]))

    def divided(self, parts: int) -> Division:
        kind = self.kind if self.pitch % parts == 0 else "fractional"
        return Division(self.axis, kind, self.count * parts, self.pitch / parts, self.origin)

    def depths(self) -> dict[int, float]:
        """How much ink each cut between non-empty cells crosses: 0 in a gutter, 1 at a frame's widest."""
        crossing, slack = self.axis.crossing, self.kind in ("fractional", "fitted")
        peaks = [max(crossing[start + 1 : end], default=0) for start, end in self.cells()]
        return {
            number: min(1.0, min(crossing[cut - slack : cut + slack + 1]) / min(before, after))
            for number, (cut, before, after) in enumerate(zip(self.cuts, peaks, peaks[1:]), 1)
            if before and after
        }

    def splits_into(self, pitch: float) -> bool:
        """Whether each cell splits into two or three of about `pitch` without cutting through ink."""
        parts = round(self.pitch / pitch)
        if parts not in (2, 3) or abs(self.pitch / pitch - parts) > 0.2:
            return False
        return not any(self.axis.crossing[cut] for cut in self.divided(parts).cuts)

    def severed(self) -> float:
        return fmean([sqrt(depth) for depth in self.depths().values()] or [0])

    def tile_spacing(self) -> tuple[int, int]:
        """Margin and spacing, if the tiles fill their cells right up to a gap. Otherwise (0, 0)."""
        if self.count == 1 or self.pitch % 1 or self.kind == "fitted":
            return 0, 0
        step, first = int(self.pitch), max(0, int(self.origin))
        ink = [sum(self.axis.ink[first + at : self.edges[-1] : step]) for at in range(step)]
        most = max(ink)
        drawn = [at for at, amount in enumerate(ink) if amount > 0.05 * most]
        if not drawn or min(ink[drawn[0]], ink[drawn[-1]]) < 0.5 * most:
            return 0, 0
        margin, spacing = first + drawn[0], step - 1 - drawn[-1] + drawn[0]
        padded = self.kind == "even" and margin > 0
        return (0, 0) if padded or spacing > max(2, step / 4) else (margin, spacing)

    def layout(self) -> Layout:
        """Cell size, margin and spacing. Padding looks like spacing, so spacing needs clear evidence."""
        margin, spacing = self.tile_spacing()
        if spacing:
            return self.pitch - spacing, margin, spacing
        if self.kind == "centred":
            left = abs(2 * self.origin)
            if self.origin < 0:
                return self.pitch - left, 0, left
            if left < self.pitch / 3 and (left % 2 or ((self.pitch - left) % 8 == 0 and self.pitch % 8)):
                return self.pitch - left, left, left
        return self.pitch, max(0, self.origin), 0


Grid = tuple[Division, Division]  # columns, rows


def whole(axis: Axis) -> Division:
    return Division(axis, "even", 1, axis.length)


def regular_divisions(axis: Axis) -> Iterator[Division]:
    length, smallest = axis.length, max(MIN_PITCH, 4 * axis.unit)
    if axis.grain > PHOTO_GRAIN and min(axis.ink) == axis.breadth:
        smallest = max(smallest, 17, length // 48)  # a JPEG's own blocks make a grid of 8 or 16 pixels
    for count in range(2, length // smallest + 1):
        if length % count == 0:
            yield Division(axis, "even", count, length // count)
        elif count <= 64 and length >= 12 * count:
            yield Division(axis, "fractional", count, length / count)
    for pitch in range(smallest, min(MAX_UNEVEN_PITCH, length * 2 // 3) + 1):
        count, left = divmod(length, pitch)
        if left and count > 1:
            yield Division(axis, "centred", count, pitch, left / 2)
            for origin in range(min(left, 3)):
                yield Division(axis, "spare", count, pitch, origin)
        if 2 * left > pitch:  # spacing between the cells, and none after the last
            yield Division(axis, "centred", count + 1, pitch, (left - pitch) / 2)


def fitted_division(axis: Axis, regular: list[Division]) -> Division | None:
    """Cells centred on the bands of ink, or None if a regular division already separates the bands."""
    centres = [(start + end) / 2 for start, end in axis.bands]
    if len(centres) < 2:
        return None
    extent = centres[-1] - centres[0]
    steps = round(extent / median(b - a for a, b in zip(centres, centres[1:])))
    pitch = extent / steps
    margins = axis.bands[0][0], axis.length - axis.bands[-1][1]
    framed = min(margins) > pitch and abs(margins[0] - margins[1]) < pitch / 2
    explained = any(
        other.kind in ("even", "fractional")
        and other.count > 1
        and min(abs(times * other.pitch - pitch) for times in (1, 2)) * steps < 0.15 * pitch + 1
        and not other.severed()
        for other in regular
    )
    if pitch < MIN_PITCH or (explained and not framed):
        return None
    return Division(axis, "fitted", steps + 1, pitch, centres[0] - pitch / 2)
