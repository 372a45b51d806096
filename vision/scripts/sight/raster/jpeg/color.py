"""Converts between JPEG's colour planes and RGB."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from sight.raster.image import Image
from sight.raster.lanes import CLAMP_BIAS, Lanes, number
from sight.raster.ops import luma
from sight.raster.rows import INVERTED, interleave, separate


def is_interpolated(width: int, across: int, down: int) -> bool:
    """Whether libjpeg would interpolate this plane: only when doubling one that is not very narrow."""
    return max(across, down) == 2 and (across == 1 or width > 2)


def upsample(rows: list[bytes], across: int, down: int, interpolated: bool) -> Iterator[bytes]:
    """Enlarges a plane by whole factors. Empties `rows` as it goes, to free them."""
    size = len(rows[0])
    rows.reverse()
    if not interpolated:
        while rows:
            yield from [interleave([rows.pop()] * across)] * down
        return
    lanes, spread = Lanes(2 * size), bytearray(2 * size)
    first, last = 0xFFFF, 16 * (size - 1)

    def widen(row: bytes) -> int:
        spread[::2] = row
        return number(spread)

    # libjpeg rounds alternate pixels up and down, in sixteenths.
    round_even, round_odd = (lanes.one * n for n in ((8, 7) if across == down else (4, 8)))
    above = here = widen(rows[-1])
    while rows:
        rows.pop()
        below = widen(rows[-1]) if rows else here
        near = here * 3
        for sums, rounding in ((near + above, round_even), (near + below, round_odd))[:down]:
            if across == 1:
                yield ((((sums << 2) + rounding) >> 4) & lanes.low_byte).to_bytes(2 * size, "little")[::2]
                continue
            sums = here << 2 if down == 1 else sums
            near_sums = sums * 3
            even = near_sums + (sums << 16 | sums & first) + round_even
            odd = near_sums + (sums >> 16 | sums >> last << last) + round_odd
            yield lanes.join((even >> 4) & lanes.low_byte, (odd >> 4) & lanes.low_byte)
        above, here = here, below


def row_converter(colors: str, width: int) -> Callable[[Sequence[bytes]], bytes]:
    """Turns one full-size row of each plane into a row of grey or RGB."""
    lanes = Lanes(width)
    one, low_byte, clamp = lanes.one, lanes.low_byte, lanes.clamp
    # Each offset removes the 128 added to stored chroma, and adds the bias that `clamp` expects.
    red_offset, green_offset, blue_offset = (one * (CLAMP_BIAS + n) for n in (-179, 135, -227))
    half, green_half, nine_bits = one * 128, one * 64, one * 0x1FF

    def from_ycc(planes: Sequence[bytes]) -> list[bytes]:
        halves = []
        for y, cb, cr in zip(*map(lanes.split, planes[:3])):
            red = y + cr + (((cr * 103) >> 8) & low_byte) + red_offset  # 1.402
            green = y + green_offset - (((cb * 44 + cr * 91 + green_half) >> 7) & nine_bits)  # 0.344, 0.714
            blue = y + cb + (((cb * 198 + half) >> 8) & low_byte) + blue_offset  # 1.772
            halves.append((clamp(red), clamp(green), clamp(blue)))
        return [lanes.join(even, odd) for even, odd in zip(*halves)]

    def convert(planes: Sequence[bytes]) -> bytes:
        channels = from_ycc(planes) if colors in ("ycc", "ycck") else planes[:3]
        if colors == "ycck":
            channels = [channel.translate(INVERTED) for channel in channels]
        if len(planes) == 4:  # inks are stored inverted, so each colour is its product with the black plane
            channels = [lanes.blend(channel, bytes(width), planes[3]) for channel in channels]
        return interleave(channels)

    return convert


def to_planes(image: Image) -> list[list[bytes]]:
    """Convert an RGB image to a Y plane, and Cb and Cr planes of half its width and height."""
    lanes = Lanes(image.width + image.width % 2)
    low_byte, middle = lanes.low_byte, lanes.one * (128 * 256 + 127)
    planes: list[list[bytes]] = [[], [], []]
    for top in range(0, image.height, 2):
        sums = [lanes.one * 2] * 3
        for y in (top, min(top + 1, image.height - 1)):
            row = image.rows[y] + image.rows[y][-3:] * (image.width % 2)
            even, odd = zip(*map(lanes.split, separate(row, 3)))
            planes[0].append(lanes.join(luma(lanes, *even), luma(lanes, *odd))[: image.width])
            sums = [total + left + right for total, left, right in zip(sums, even, odd)]
        red, green, blue = ((total >> 2) & low_byte for total in sums)
        planes[1].append((middle + blue * 128 - red * 43 - green * 85).to_bytes(lanes.size, "little")[1::2])
        planes[2].append((middle + red * 128 - green * 107 - blue * 21).to_bytes(lanes.size, "little")[1::2])
    del planes[0][image.height :]
    return planes
