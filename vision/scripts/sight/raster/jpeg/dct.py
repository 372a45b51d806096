"""The cosine transform of many blocks at once.

Each of the 64 positions of a block becomes one integer, with a 32-bit lane for every block. The transform
is linear, so borrows between negative lanes cancel out: nothing is masked until a bias has made every lane
positive again.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from functools import cache

from sight.raster.jpeg.standard import ZIGZAG
from sight.raster.lanes import CLAMP_BIAS, Lanes, number, repeated

ZERO = 2048  # `forward` gives each coefficient c as the character chr(ZERO + c)
BLOCK_END = "\u2000"

_INVERSE_SCALE, _INVERSE_BITS = 512, 21  # two passes at that scale, and the transform's own factor of 8
_FORWARD_SCALE, _FORWARD_BITS = 256, 19


@cache
def _cosines(size: int, scale: int) -> list[list[int]]:
    return [
        [round(scale * math.sqrt(2) * math.cos((2 * x + 1) * u * math.pi / (2 * size))) for u in range(size)]
        for x in range(size // 2)
    ]


def _inverse_line(frequencies: list[int]) -> list[int]:
    """The inverse DCT of 1, 2, 4 or 8 points. The even frequencies are solved recursively."""
    size = len(frequencies)
    if size == 1:
        return [frequencies[0] * _INVERSE_SCALE]
    even, points = _inverse_line(frequencies[::2]), [0] * size
    present = [u for u in range(1, size, 2) if frequencies[u]]
    if not present:
        return even + even[::-1]
    for x, cosines in enumerate(_cosines(size, _INVERSE_SCALE)):
        odd = frequencies[present[0]] * cosines[present[0]]
        for u in present[1:]:
            odd += frequencies[u] * cosines[u]
        points[x], points[~x] = even[x] + odd, even[x] - odd
    return points


def _forward_line(points: list[int]) -> list[int]:
    size = len(points)
    if size == 1:
        return [points[0] * _FORWARD_SCALE]
    half, cosines, frequencies = size // 2, _cosines(size, _FORWARD_SCALE), [0] * size
    frequencies[::2] = _forward_line([points[x] + points[~x] for x in range(half)])
    differences = [points[x] - points[~x] for x in range(half)]
    for u in range(1, size, 2):
        total = differences[0] * cosines[0][u]
        for x in range(1, half):
            total += differences[x] * cosines[x][u]
        frequencies[u] = total
    return frequencies


def inverse(blocks: bytearray, quantiser: Sequence[int], size: int, per_row: int) -> list[bytes]:
    """Rows of pixels from rows of `per_row` blocks. A `size` below 8 uses only the lowest frequencies."""
    count = len(blocks) // 128
    sign, zeros, lane_bytes = repeated(0x8000, count, 4), bytes(count), bytearray(4 * count)
    grid = [[0] * size for _ in range(size)]
    for index, (down, across) in enumerate(ZIGZAG):
        if down < size and across < size:
            low, high = blocks[2 * index :: 128], blocks[2 * index + 1 :: 128]
            if low != zeros or high != zeros:
                lane_bytes[0::4], lane_bytes[1::4] = low, high
                grid[across][down] = ((number(lane_bytes) ^ sign) - sign) * quantiser[index]
    grid[0][0] += repeated((128 + CLAMP_BIAS) * 8 + 4, count, 4)  # mid grey, the bias, and a half to round
    columns = [_inverse_line(column) for column in grid]
    lanes = Lanes(4 * count)
    lines = [_to_bytes(_inverse_line(list(row)), lanes, count) for row in zip(*columns)]
    step = per_row * size
    return [line[at : at + step] for at in range(0, count * size, step) for line in lines]


def _to_bytes(pixels: list[int], lanes: Lanes, count: int) -> bytes:
    """Return one pixel row across all blocks. Four pixels share a lane, and are clamped together."""
    size = len(pixels)
    lower, upper = repeated(0x7FF, count, 4), repeated(0x7FF0000, count, 4)
    pixels = pixels * (4 // size or 1)
    even_and_odd = [
        lanes.clamp((pixels[x] >> _INVERSE_BITS) & lower | (pixels[x + 2] >> _INVERSE_BITS - 16) & upper)
        for x in (0, 1, 4, 5)[: len(pixels) // 2]
    ]
    quad = lanes.join(*even_and_odd[:2])
    if size == 4:
        return quad
    if size < 4:
        return array("BH"[size - 1], quad)[:: 4 // size].tobytes()
    line = array("I", bytes(8 * count))
    line[0::2], line[1::2] = array("I", quad), array("I", lanes.join(*even_and_odd[2:]))
    return line.tobytes()


def forward(rows: list[bytes], quantiser: bytes) -> tuple[Sequence[int], str]:
    """Transform and quantise `rows`, which must fill whole blocks.

    Return each block's DC + ZERO, and a string with each block's 63 AC coefficients and a BLOCK_END.
    """
    count = len(rows) * len(rows[0]) // 64
    one = repeated(1, count, 4)
    low_byte, sixteen_bits, twelve_bits = one * 0xFF, one * 0xFFFF, one * 0xFFF
    across = []
    for y in range(8):
        line = array("I", b"".join(rows[y::8]))
        quads = [number(line[half::2].tobytes()) for half in (0, 1)]
        across.append(
            _forward_line([(quad >> shift) & low_byte for quad in quads for shift in (0, 8, 16, 24)])
        )
    grid = [_forward_line(list(column)) for column in zip(*across)]
    grid[0][0] -= one * (8 * 128 << _FORWARD_BITS)  # mid grey
    bias, quantised = one * ((ZERO << _FORWARD_BITS) + (1 << _FORWARD_BITS - 5)), []
    for (down, u), step in zip(ZIGZAG, quantiser):
        # Divides by multiplying: 4 bits of fraction from the transform, and 16 from the reciprocal.
        reciprocal = round(65536 / step)
        scaled = (((grid[u][down] + bias) >> _FORWARD_BITS - 4) & sixteen_bits) * reciprocal
        recentre = (ZERO << 20) + (1 << 19) - (ZERO << 4) * reciprocal
        quantised.append(((scaled + repeated(recentre, count, 4)) >> 20) & twelve_bits)
    characters = [*quantised[1:], one * ord(BLOCK_END)]
    text = array("I", bytes(128 * count))
    for pair in range(32):
        both = characters[2 * pair] | characters[2 * pair + 1] << 16
        text[pair::32] = array("I", both.to_bytes(4 * count, "little"))
    return array("I", quantised[0].to_bytes(4 * count, "little")), text.tobytes().decode("utf-16-le")
