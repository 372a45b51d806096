"""The edges of a photo. They depend little on how evenly it is lit."""

from __future__ import annotations

from sight.measure import planes
from sight.raster.image import Image
from sight.raster.rows import cut_rows

GRAIN = 8  # the strength of edge that the background's own texture has, by definition
DIRECTIONS = ((1, 0), (1, 1), (0, 1), (-1, 1))

_LEAST_GRAIN = (2.5, 1.2, 1.2)  # in levels, for each channel: JPEG leaves this much on any surface


class Relief:
    """`channels`: smoothed brightness, then for a colour photo red against blue and green against both.
    `slopes`: for each of DIRECTIONS, the strength of the edge met in going that way."""

    def __init__(self, channels: list[bytes], width: int) -> None:
        self.width = width
        self.height = len(channels[0]) // width
        self.channels = [self._smoothed(channel) for channel in channels]
        scaled = []
        for channel, least in zip(self.channels, _LEAST_GRAIN):
            steps = [self._step(channel, dx + dy * width) for dx, dy in DIRECTIONS]
            grain = max(least, sum(planes.quantile(step[::37], 0.5) for step in steps) / 4 * 1.5)
            straight, diagonal = (planes.gain(GRAIN / grain / length) for length in (1, 1.3))
            scaled.append([step.translate(diagonal if at % 2 else straight) for at, step in enumerate(steps)])
        self.slopes = [planes.maximum(steps) for steps in zip(*scaled)]

    @classmethod
    def of(cls, image: Image) -> Relief:
        if image.mode == "L":
            return cls(planes.split(image), image.width)
        red, green, blue = planes.split(image)
        purple = planes.average(red, blue)
        warmth = planes.average(red, blue.translate(planes.NEGATIVE))
        greenness = planes.average(green, purple.translate(planes.NEGATIVE))
        return cls([planes.average(green, purple), warmth, greenness], image.width)

    def halved(self) -> Relief:
        end = self.width // 2 * 2
        return Relief(
            [
                b"".join(row[:end:2] for row in cut_rows(channel, self.width)[::2])
                for channel in self.channels
            ],
            self.width // 2,
        )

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


def crispness(edge: float, beyond: float) -> float:
    """From 0 to 1: how well an edge stands out from the texture just outside it."""
    return max(0, edge - beyond) / (edge + beyond + GRAIN)
