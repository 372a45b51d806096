"""Smooth resizing: a triangle filter to shrink, Catmull-Rom to enlarge.

Each new row is a weighted sum of whole rows. Columns get the same treatment after a transpose.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from sight.raster.image import Image
from sight.raster.lanes import CLAMP_BIAS, Lanes
from sight.raster.limits import check_size
from sight.raster.rows import columns

# Weights are fractions of 2**bits. Catmull-Rom overshoots, so it leaves a bit of each lane as headroom.
_SHRINK_BITS, _ENLARGE_BITS = 8, 7
_UNDERSHOOT = 64
_LARGEST_STEP = 16  # beyond it, weights of 8 bits are too coarse, and shrinking takes two steps

Span = tuple[float, float]  # from and to, in lines


def resize(image: Image, width: int, height: int) -> Image:
    """Resize each channel separately. Flatten first, or the colour of transparent pixels will bleed."""
    check_size(width, height)
    rows, count = image.rows, image.channels
    if height < image.height:  # the transposes run at the smaller height
        rows = resample(rows, height)
    if width != image.width:
        distinct = list(dict.fromkeys(rows))  # a screenshot repeats many of its rows
        lines = columns(distinct)
        channels = [resample(lines[index::count], width) for index in range(count)]
        del lines
        resized = dict(zip(distinct, columns([line for pixel in zip(*channels) for line in pixel])))
        rows = [resized[row] for row in rows]
    return Image(width, height, image.mode, resample(rows, height))


def resample(lines: Sequence[bytes], count: int, span: Span | None = None) -> list[bytes]:
    """Resample the `span` of `lines` (by default all of them) to `count` lines."""
    start, end = span = span or (0, len(lines))
    if span == (0, count) and count <= len(lines):
        return list(lines[:count])
    if end - start > count * _LARGEST_STEP:
        return resample(resample(lines, count * _LARGEST_STEP // 2, span), count)
    return list(_weighted_sums(lines, count, span))


def _weighted_sums(lines: Sequence[bytes], count: int, span: Span) -> Iterator[bytes]:
    lanes = Lanes(len(lines[0]))
    enlarging = count > span[1] - span[0]
    bits = _ENLARGE_BITS if enlarging else _SHRINK_BITS
    start = lanes.one * ((1 << bits - 1) + (_UNDERSHOOT << bits if enlarging else 0))
    nine_bits, to_bias = lanes.one * 0x1FF, lanes.one * (CLAMP_BIAS - _UNDERSHOOT)
    # Runs of equal lines are weighed as one. `heads` gives each line the index of the first in its run.
    heads = [0]
    for at in range(1, len(lines)):
        heads.append(heads[-1] if lines[at] == lines[at - 1] else at)
    halves: dict[int, tuple[int, int]] = {}
    for first, weights in _taps(len(lines), count, span):
        if heads[first] == heads[first + len(weights) - 1]:
            yield lines[first]
            continue
        merged: dict[int, int] = {}
        for head, weight in zip(heads[first : first + len(weights)], weights):
            merged[head] = merged.get(head, 0) + weight
        halves = {head: halves.get(head) or lanes.split(lines[head]) for head in merged}
        even = odd = start
        for (even_bytes, odd_bytes), weight in zip(halves.values(), merged.values()):
            if weight:
                even += even_bytes * weight
                odd += odd_bytes * weight
        if enlarging:
            yield lanes.join(*(lanes.clamp(((half >> bits) & nine_bits) + to_bias) for half in (even, odd)))
        else:
            yield lanes.join((even >> bits) & lanes.low_byte, (odd >> bits) & lanes.low_byte)


@lru_cache(4)
def _taps(before: int, after: int, span: Span) -> list[tuple[int, list[int]]]:
    """For each new line, return its first source line and integer weights that sum to a power of 2."""
    scale = (span[1] - span[0]) / after
    enlarging = after > span[1] - span[0]
    reach, unit = (2.0, 1 << _ENLARGE_BITS) if enlarging else (scale, 1 << _SHRINK_BITS)
    taps = []
    for index in range(after):
        middle = min(max(span[0] + (index + 0.5) * scale, 0), before)
        first, end = max(0, int(middle - reach + 0.5)), min(before, int(middle + reach + 0.5))
        distances = [abs(old + 0.5 - middle) for old in range(first, end)]
        sums = list(accumulate(map(_catmull_rom, distances) if enlarging else [reach - d for d in distances]))
        edges = [round(partial * unit / sums[-1]) for partial in sums]
        taps.append((first, [high - low for low, high in zip([0, *edges], edges)]))
    return taps


def _catmull_rom(distance: float) -> float:
    if distance < 1:
        return (1.5 * distance - 2.5) * distance * distance + 1
    return ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
