"""Reads single colours from an RGB picture, and compares them. A colour is three bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from sight.raster.image import Image


def pixel(image: Image, x: int, y: int) -> bytes:
    """The colour at a point, or nothing if that lies outside the picture."""
    return image.rows[y][3 * x : 3 * x + 3] if x >= 0 and 0 <= y < image.height else b""


def distance(a: bytes, b: bytes) -> int:
    """The largest difference in any channel."""
    return 0 if a == b else max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2]))


def commonest(colors: Iterable[bytes]) -> tuple[bytes, int]:
    return Counter(colors).most_common(1)[0]


def median_color(colors: Iterable[bytes]) -> bytes:
    return bytes(sorted(channel)[len(channel) // 2] for channel in zip(*colors))


def contrast_ratio(a: bytes, b: bytes) -> float:
    """As WCAG 2 defines it: from 1 for equal colours to 21 for black on white."""
    darker, lighter = sorted((_luminance(a), _luminance(b)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(color: bytes) -> float:
    red, green, blue = (
        level / 255 / 12.92 if level <= 10 else ((level / 255 + 0.055) / 1.055) ** 2.4 for level in color
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
