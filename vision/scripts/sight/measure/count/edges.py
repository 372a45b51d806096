"""Edge detection for photos. Edges depend little on how evenly a photo is lit."""

from __future__ import annotations

from math import cos, sin
from statistics import median

from sight.measure import planes
from sight.measure.bitmap import Disc
from sight.raster.image import Image
from sight.raster.rows import cut_rows

GRAIN = 8  # edge strengths are scaled so that the background's texture has this value
DIRECTIONS = ((1, 0), (1, 1), (0, 1), (-1, 1))

_CIRCLE = [(cos(turn), sin(turn)) for turn in range(19)]  # 19 radians is three turns, evenly covered
_MIN_GRAIN = (2.5, 1.2, 1.2)  # in levels, for each channel: JPEG leaves this much on any surface


class EdgeMap:
    """`channels`: smoothed brightness, then for a colour photo red against blue and green against both.
    `gradients`: for each of DIRECTIONS, the size of the gradient in that direction."""

    def __init__(self, channels: list[bytes], width: int) -> None:
        self.width = width
        self.height = len(channels[0]) // width
        self.channels = [self._smoothed(channel) for channel in channels]
        scaled, grains = [], []
        for channel, least in zip(self.channels, _MIN_GRAIN):
            steps = [self._step(channel, dx + dy * width) for dx, dy in DIRECTIONS]
            grain = max(least, sum(planes.quantile(step[::37], 0.5) for step in steps) / 4 * 1.5)
            grains.append(grain)
            straight, diagonal = (planes.gain(GRAIN / grain / length) for length in (1, 1.3))
            scaled.append([step.translate(diagonal if at % 2 else straight) for at, step in enumerate(steps)])
        self.grain = grains[0]  # of brightness, in levels
        self.gradients = [planes.maximum(steps) for steps in zip(*scaled)]

    @classmethod
    def of(cls, image: Image) -> EdgeMap:
        if image.mode == "L":
            return cls(planes.split(image), image.width)
        red, green, blue = planes.split(image)
        purple = planes.average(red, blue)
        warmth = planes.average(red, blue.translate(planes.NEGATIVE))
        greenness = planes.average(green, purple.translate(planes.NEGATIVE))
        return cls([planes.average(green, purple), warmth, greenness], image.width)

    def halved(self) -> EdgeMap:
        end = self.width // 2 * 2
        even_rows = (cut_rows(channel, self.width)[::2] for channel in self.channels)
        return EdgeMap([b"".join(row[:end:2] for row in rows) for rows in even_rows], self.width // 2)

    def around(self, disc: Disc, share: float, plane: bytes) -> list[int]:
        """Values of `plane` on a circle at this share of the disc's radius."""
        x, y, radius = disc
        points = ((round(x + share * radius * dx), round(y + share * radius * dy)) for dx, dy in _CIRCLE)
        return [plane[b * self.width + a] for a, b in points if 0 <= a < self.width and 0 <= b < self.height]

    def distinctness(self, disc: Disc) -> float:
        """From 0 to 1: how much the disc's colour differs from its surroundings, relative to their noise."""
        best = 0.0
        for channel, least in zip(self.channels, _MIN_GRAIN):
            inside = self.around(disc, 0.55, channel) + self.around(disc, 0.8, channel)
            outside = self.around(disc, 1.2 + 2 / disc[2], channel)
            if inside and outside:
                surround = median(outside)
                step = abs(median(inside) - surround)
                best = max(
                    best, step / (step + 3 * median(abs(value - surround) for value in outside) + 3 * least)
                )
        return best

    def _smoothed(self, plane: bytes) -> bytes:
        width = self.width
        tall = planes.average(plane, planes.average(planes.moved(plane, width), planes.moved(plane, -width)))
        wide = bytearray(planes.average(tall, planes.average(planes.moved(tall, 1), planes.moved(tall, -1))))
        wide[::width], wide[width - 1 :: width] = wide[1::width], wide[width - 2 :: width]  # rows do not wrap
        return bytes(wide)

    def _step(self, plane: bytes, offset: int) -> bytes:
        step = bytearray(planes.distance(planes.moved(plane, offset), planes.moved(plane, -offset)))
        step[:: self.width] = step[self.width - 1 :: self.width] = bytes(self.height)
        return bytes(step)


def sharpness(edge: float, beyond: float) -> float:
    """From 0 to 1: how well an edge stands out from the texture just outside it."""
    return max(0, edge - beyond) / (edge + beyond + GRAIN)
