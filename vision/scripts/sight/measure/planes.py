"""Arithmetic on planes: `bytes` with one value a pixel.

A plane is read as one big integer, so that a few integer operations act on every byte at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from sight.raster.image import Image


def split(image: Image) -> list[bytes]:
    """A plane for each channel, row after row."""
    pixels = b"".join(image.rows)
    return [pixels[channel :: image.channels] for channel in range(image.channels)]


def rows_of(plane: bytes, width: int) -> list[bytes]:
    return [plane[start : start + width] for start in range(0, len(plane), width)]


def table(function: Callable[[int], float]) -> bytes:
    """A table for `bytes.translate`, clamped to 0..255."""
    return bytes(min(255, max(0, round(function(value)))) for value in range(256))


@lru_cache(maxsize=256)
def _above(level: int) -> bytes:
    return bytes(level + 1) + b"\xff" * (255 - level)


def above(plane: bytes, level: int) -> bytes:
    """A mask: 255 where the plane exceeds `level`, else 0."""
    return plane.translate(_above(min(level, 255)))


def number(plane: bytes) -> int:
    return int.from_bytes(plane, "little")


@lru_cache(maxsize=2)
def _top_bits(length: int) -> int:
    return number(b"\x80" * length)


def _larger(a: int, b: int, length: int) -> int:
    """The larger of each pair of bytes.

    With its top bit forced on in `a` and off in `b`, a byte subtracts without borrowing from the
    next, and keeps that bit if its low seven bits are at least as large. Top bits that differ
    overrule this.
    """
    top, unlike = _top_bits(length), a ^ b
    low_wins = (a | top) - ((b | top) ^ top)
    wins = (low_wins ^ ((low_wins ^ a) & unlike)) & top
    return b ^ (unlike & ((wins << 1) - (wins >> 7)))


def maximum(planes: Sequence[bytes]) -> bytes:
    length, result = len(planes[0]), number(planes[0])
    for plane in planes[1:]:
        result = _larger(result, number(plane), length)
    return result.to_bytes(length, "little")


def distance(first: bytes, second: bytes) -> bytes:
    """|first - second|"""
    a, b = number(first), number(second)
    larger = _larger(a, b, len(first))
    return (larger - (a ^ b ^ larger)).to_bytes(len(first), "little")


def excess(first: bytes, second: bytes) -> bytes:
    """first - second, or 0 where that is negative."""
    b = number(second)
    return (_larger(number(first), b, len(first)) - b).to_bytes(len(first), "little")


def add(planes: Sequence[bytes]) -> bytes:
    """The sum of planes whose values are small enough never to pass 255 together."""
    return sum(map(number, planes)).to_bytes(len(planes[0]), "little")


def both(first: bytes, second: bytes) -> bytes:
    return (number(first) & number(second)).to_bytes(len(first), "little")


def either(planes: Iterable[bytes]) -> bytes:
    result = length = 0
    for plane in planes:
        result |= number(plane)
        length = len(plane)
    return result.to_bytes(length, "little")


def quantile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]
