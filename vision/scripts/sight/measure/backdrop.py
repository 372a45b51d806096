"""Detects the background: transparency, a flat colour, or neither."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from sight.measure import planes
from sight.measure.colors import to_hex
from sight.raster.image import Image
from sight.raster.ops import alpha_plane
from sight.raster.rows import map_rows, separate

FAINT_ALPHA = 7
NOISE_TOLERANCE = 24  # how many levels a pixel of a noisy background may differ from its colour
_KEYS = (b"\xff\x00\xff", b"\x00\xff\x00", b"\x00\xff\xff")


class Backdrop:
    def __init__(self, image: Image, color: bytes | None, noise: int, border_share: float) -> None:
        self.image = image
        self.color = color  # None for transparency
        self.name = to_hex(color) if color else "transparent"
        self.noise = noise  # distances up to this still count as background
        self.noisy = noise >= NOISE_TOLERANCE
        self.border_share = border_share  # the share of the border pixels that are background

    @cached_property
    def distance(self) -> list[bytes]:
        """Rows holding how far each pixel is from the background."""
        return distance_from(self.image, self.color) if self.color else alpha_plane(self.image).rows

    @property
    def uniform(self) -> bool:
        """Whether the background is one colour all round, as in a drawing and unlike a lit surface."""
        return self.color is None or _share(_border(self.image), self.color, 3) > 0.8 * self.border_share

    def mask(self) -> bytes:
        return planes.above(b"".join(self.distance), self.noise)


def silhouette(alpha: Image) -> Image | None:
    """A black image with this alpha plane, or None if almost nothing in it is transparent."""
    rows = []
    for row in alpha.rows:
        pixels = bytearray(4 * alpha.width)
        pixels[3::4] = row
        rows.append(bytes(pixels))
    image = Image(alpha.width, alpha.height, "RGBA", rows)
    return image if on_transparency(image) else None


def on_transparency(image: Image) -> Backdrop | None:
    if image.mode != "RGBA":
        return None
    alpha = alpha_plane(image).rows
    if sum(planes.above(row, FAINT_ALPHA).count(0) for row in alpha) < 0.002 * image.width * image.height:
        return None
    border = alpha[0] + alpha[-1] + bytes(row[0] for row in alpha) + bytes(row[-1] for row in alpha)
    return Backdrop(image, None, FAINT_ALPHA, planes.above(border, FAINT_ALPHA).count(0) / len(border))


def on_color(image: Image) -> Backdrop | None:
    """The border's colour, unless it is only a frame; else that of grid lines, a key or most pixels."""
    border, inside = _border(image), _sample_colors(image)
    edge, common = _typical(border), _typical(inside)
    key = next((key for key in _KEYS if inside[key] >= 0.03 * sum(inside.values())), None)
    framed = _share(inside, edge) < 0.2 and _share(inside, common, 6) > 0.4
    if _share(border, edge) >= 0.5 and not framed:
        color = edge
    elif not framed and (lines := _line_color(image)):
        color = lines
    elif key:
        color = key
    elif _share(inside, common) > 0.4:
        color = common
    elif border[edge] >= 0.3 * sum(border.values()):
        color = edge
    else:
        return None
    return Backdrop(image, color, _noise(image, border, color), _share(border, color))


def distance_from(image: Image, color: Sequence[int]) -> list[bytes]:
    """Rows holding each pixel's largest difference from `color` in any channel."""
    tables = [bytes(abs(value - level) for value in range(256)) for level in color]

    def measure(row: bytes) -> bytes:
        channels = [row] * 3 if image.mode == "L" else separate(row, image.channels)
        return planes.maximum(list(map(bytes.translate, channels, tables)))

    return map_rows(measure, image.rows)


def _line_color(image: Image) -> bytes | None:
    """The colour of lines that span the whole width and height, as in a tile set with no margin."""
    step = image.channels
    plain = Counter(row[:step] for row in image.rows[1:-1] if row == row[:step] * image.width)
    for pixel, _ in plain.most_common(1):
        rows = [image.rows[y] for y in planes.spread(image.height, 48)]
        if any(all(row[at : at + step] == pixel for row in rows) for at in range(0, len(rows[0]), step)):
            return pixel[:3]
    return None


def _pixels(image: Image, row: bytes, columns: Sequence[int]) -> list[bytes]:
    step = image.channels
    return [row[x * step : x * step + min(step, 3)] for x in columns]


def _border(image: Image) -> Counter[bytes]:
    step = 1 + (image.width + image.height) // 1000
    counts: Counter[bytes] = Counter()
    for row in (image.rows[0], image.rows[-1]):
        counts.update(_pixels(image, row, range(0, image.width, step)))
    for row in image.rows[::step]:
        counts.update(_pixels(image, row, (0, image.width - 1)))
    return counts


def _sample_colors(image: Image) -> Counter[bytes]:
    columns = planes.spread(image.width, 48)
    return Counter(
        pixel for y in planes.spread(image.height, 48) for pixel in _pixels(image, image.rows[y], columns)
    )


def _gap(a: bytes, b: bytes) -> int:
    return max(abs(x - y) for x, y in zip(a, b))


def _share(counts: Counter[bytes], color: bytes, within: int = NOISE_TOLERANCE) -> float:
    near = sum(count for other, count in counts.items() if _gap(other, color) <= within)
    return near / sum(counts.values())


def _typical(counts: Counter[bytes]) -> bytes:
    """The commonest colour, or the median if noise leaves no colour common."""
    color, count = counts.most_common(1)[0]
    if count >= 0.15 * sum(counts.values()):
        return color
    return bytes(int(planes.quantile(channel, 0.5)) for channel in zip(*counts.elements()))


def _noise(image: Image, border: Counter[bytes], color: bytes) -> int:
    """The background's tolerance. Many small differences from its colour mean grain or JPEG noise."""
    rows = [image.rows[y] for y in planes.spread(image.height, 128)]
    sample = b"".join(distance_from(Image(image.width, len(rows), image.mode, rows), color))
    exact, faint = sample.count(0), planes.above(sample, 6).count(0)
    levels = sum(level in sample for level in range(1, 7))
    if 2 * exact > faint and (levels < 4 or faint - exact <= 0.02 * (len(sample) - faint)):
        return 2
    deviations = [
        gap for other, count in border.items() if (gap := _gap(other, color)) <= 40 for _ in range(count)
    ]
    return max(NOISE_TOLERANCE, min(60, 2 * int(planes.quantile(deviations or [0], 0.9))))
