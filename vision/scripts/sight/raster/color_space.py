"""Converts colours between sRGB and a space given by three primaries and their tone curves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

from sight.raster.image import Color

Curve = Callable[[float], float]  # a stored value to linear light, both from 0 to 1
Matrix = Sequence[Sequence[float]]
Primaries = tuple[tuple[float, float], ...]  # the x and y of red, green and blue

SRGB_PRIMARIES = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06)
_D65, _D50 = (0.95046, 1.0, 1.08906), (0.9642, 1.0, 0.8249)  # the whites of screens and of ICC profiles
_BRADFORD = (0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296)
_GAMUT_SLACK = 0.01  # of linear light; rounding to 8 bits moves a colour this far


def srgb_curve(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else float(((value + 0.055) / 1.055) ** 2.4)


def to_xyz(primaries: Primaries) -> Matrix:
    """The matrix from linear RGB with a D65 white to the D50 XYZ that ICC profiles use."""
    unscaled = list(zip(*((x / y, 1, (1 - x - y) / y) for x, y in primaries)))
    matrix = _product(unscaled, _diagonal(_apply(_inverse(unscaled), _D65)))
    gains = [new / old for new, old in zip(_apply(_BRADFORD, _D50), _apply(_BRADFORD, _D65))]
    return _product(_inverse(_BRADFORD), _product(_diagonal(gains), _product(_BRADFORD, matrix)))


class ColorSpace:
    def __init__(self, matrix: Matrix, curves: Sequence[Curve]) -> None:
        self._to_srgb = _product(_inverse(to_xyz(SRGB_PRIMARIES)), matrix)
        self._from_srgb = _inverse(self._to_srgb)
        self._light = [[min(1.0, max(0.0, curve(level / 255))) for level in range(256)] for curve in curves]

    def to_srgb(self, color: Sequence[int]) -> Color:
        """The sRGB colour that looks the same, or if there is none, the nearest in each channel."""
        red, green, blue = map(_srgb_level, self._linear_srgb(color))
        return red, green, blue

    def from_srgb(self, color: Sequence[int]) -> Color:
        """The values that a file in this space stores for an sRGB colour."""
        wanted = _apply(self._from_srgb, [srgb_curve(level / 255) for level in color[:3]])
        red, green, blue = map(_nearest, self._light, wanted)
        return red, green, blue

    def fits_srgb(self, color: Sequence[int]) -> bool:
        return all(-_GAMUT_SLACK <= light <= 1 + _GAMUT_SLACK for light in self._linear_srgb(color))

    def is_srgb(self) -> bool:
        """Whether it is one of the many profiles that describe sRGB, to within rounding."""
        samples = product((16, 64, 128, 240), repeat=3)
        return all(abs(a - b) <= 1 for color in samples for a, b in zip(color, self.to_srgb(color)))

    def _linear_srgb(self, color: Sequence[int]) -> list[float]:
        return _apply(self._to_srgb, [table[level] for table, level in zip(self._light, color)])


def _srgb_level(light: float) -> int:
    light = min(1.0, max(0.0, light))
    return round(255 * (12.92 * light if light <= 0.0031308 else 1.055 * float(light ** (1 / 2.4)) - 0.055))


def _nearest(table: list[float], light: float) -> int:
    return min(range(256), key=lambda level: abs(table[level] - light))


def _apply(matrix: Matrix, vector: Sequence[float]) -> list[float]:
    return [sum(a * b for a, b in zip(row, vector)) for row in matrix]


def _product(left: Matrix, right: Matrix) -> Matrix:
    return [_apply(list(zip(*right)), row) for row in left]


def _diagonal(values: Sequence[float]) -> Matrix:
    return [[value * (row == column) for column in range(3)] for row, value in enumerate(values)]


def _inverse(matrix: Matrix) -> Matrix:
    (a, b, c), (d, e, f), (g, h, i) = matrix
    adjugate = (
        (e * i - f * h, c * h - b * i, b * f - c * e),
        (f * g - d * i, a * i - c * g, c * d - a * f),
        (d * h - e * g, b * g - a * h, a * e - b * d),
    )
    determinant = a * adjugate[0][0] + b * adjugate[1][0] + c * adjugate[2][0]
    return [[value / determinant for value in row] for row in adjugate]
