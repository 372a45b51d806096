"""A GIF's first frame to pixels."""

from __future__ import annotations

from sight.raster.gif.structure import Gif
from sight.raster.image import Image
from sight.raster.limits import damaged
from sight.raster.rows import cut_rows, from_palette, separate

_MAX_CODE_BITS = 12
_INTERLACED_PASSES = ((0, 8), (4, 8), (2, 4), (1, 2))  # first row and step


def decode_gif(data: bytes) -> Image:
    gif = Gif(data)
    width, height = gif.frame_width, gif.frame_height
    if not width or not height:
        raise damaged("gif", "its first frame has no pixels")
    at, pieces = gif.pixels_start + 1, []
    while data[at]:
        pieces.append(data[at + 1 : at + 1 + data[at]])
        at += data[at] + 1
    stored = cut_rows(_expand(b"".join(pieces), data[gif.pixels_start], width * height), width)
    passes = _INTERLACED_PASSES if gif.interlaced else ((0, 1),)
    blank = bytes([gif.clear_index or 0]) * gif.width
    rows = [blank] * gif.height
    for y, row in zip((y for first, step in passes for y in range(first, height, step)), stored):
        rows[gif.top + y] = blank[: gif.left] + row + blank[gif.left + width :]
    channels = separate(gif.palette, 3) if gif.palette else [bytes(range(256))] * 3
    if gif.clear_index is not None:
        channels.append(b"\xff" * gif.clear_index + b"\0")
    return from_palette(rows, gif.width, channels)


def _expand(coded: bytes, symbol_bits: int, size: int) -> bytes:
    """The first `size` bytes of an LZW stream."""
    if not 1 <= symbol_bits <= 8:
        raise damaged("gif", "its pixel data is not valid")
    clear = 1 << symbol_bits
    table = [bytes([value]) for value in range(clear)] + [b"", b""]
    out, previous = bytearray(), b""
    width, buffer, held, at = symbol_bits + 1, 0, 0, 0
    while len(out) < size:
        if held < width:
            more = coded[at : at + 6]
            buffer |= int.from_bytes(more, "little") << held
            held += 8 * len(more)
            at += 6
            if held < width:
                break
        code = buffer & (1 << width) - 1
        buffer >>= width
        held -= width
        known = len(table)
        if code == clear:
            del table[clear + 2 :]
            width, previous = symbol_bits + 1, b""
            continue
        entry = table[code] if code < known else previous + previous[:1] if code == known else b""
        if not entry:  # the end code, or one that is not yet defined
            break
        if previous and known < 1 << _MAX_CODE_BITS:
            table.append(previous + entry[:1])
            if known + 1 >= 1 << width and width < _MAX_CODE_BITS:
                width += 1
        out += entry
        previous = entry
    if len(out) < size:
        raise damaged("gif", "its pixel data ends before the picture does")
    del out[size:]
    return bytes(out)
