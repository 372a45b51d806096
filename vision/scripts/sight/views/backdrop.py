"""The background to put behind a transparent picture, so that none of its content vanishes."""

from __future__ import annotations

from collections import Counter
from itertools import compress

from sight.raster import ops
from sight.raster.image import Color, Image

BACKDROPS = {"white": 255, "black": 0, "grey": 128}
_CONTRAST = 70
_NEGLIGIBLE = 0.01
_SAMPLED_PIXELS = 200_000
_VISIBLE = bytes(32) + b"\1" * 224


def choose_backdrop(image: Image) -> tuple[str, Color]:
    """Return white, black or grey: the first that hides almost no content, or else the best of them."""
    shades = _visible_shades(image)
    total = max(1, sum(shades.values()))

    def hidden(name: str) -> float:
        close = sum(count for shade, count in shades.items() if abs(shade - BACKDROPS[name]) < _CONTRAST)
        return max(_NEGLIGIBLE, close / total)

    name = min(BACKDROPS, key=hidden)
    level = BACKDROPS[name]
    return name, (level, level, level)


def _visible_shades(image: Image) -> Counter[int]:
    rows = [row for row in image.rows if 1 in row[3::4].translate(_VISIBLE)]
    rows = rows[:: 1 + len(rows) * image.width // _SAMPLED_PIXELS]
    grey = ops.to_mode(Image(image.width, len(rows), image.mode, rows), "L")
    shades: Counter[int] = Counter()
    for row, grey_row in zip(rows, grey.rows):
        shades.update(compress(grey_row, row[3::4].translate(_VISIBLE)))
    return shades
