"""A GIF's frames to pixels."""

from __future__ import annotations

from functools import partial

from sight.raster.compose import CLEAR, KEEP, RESTORE, Patch
from sight.raster.gif.structure import Gif, GifFrame
from sight.raster.image import Image
from sight.raster.limits import check_frames, check_size, damaged
from sight.raster.rows import cut_rows, from_palette, separate

_MAX_CODE_BITS = 12
_INTERLACED_PASSES = ((0, 8), (4, 8), (2, 4), (1, 2))  # first row and step
_DISPOSALS = {2: CLEAR, 3: RESTORE, 4: RESTORE}  # some encoders write 4 for 3


def decode_gif(data: bytes) -> Image:
    """The first frame, on the whole canvas."""
    gif = Gif(data)
    frame = gif.first
    if not frame.width or not frame.height:
        raise damaged("gif", "its first frame has no pixels")
    blank = bytes([frame.clear_index or 0]) * gif.width
    rows = [blank] * gif.height
    for y, row in enumerate(_indexes(data, frame), frame.top):
        rows[y] = blank[: frame.left] + row + blank[frame.left + frame.width :]
    return _colored(rows, gif.width, frame)


def gif_patches(data: bytes) -> list[Patch]:
    gif = Gif(data)
    patches = []
    for frame in gif.frames():
        box = frame.left, frame.top, frame.left + frame.width, frame.top + frame.height
        if frame.width * frame.height > gif.width * gif.height:  # it would escape the limit on the canvas
            check_size(frame.width, frame.height)
            check_frames(gif.count, frame.width * frame.height, video=False)
        blends, disposal = frame.clear_index is not None, _DISPOSALS.get(frame.disposal, KEEP)
        patches.append(Patch(box, frame.centiseconds / 100, blends, disposal, partial(_decode, data, frame)))
    return patches


def _decode(data: bytes, frame: GifFrame) -> Image:
    return _colored(_indexes(data, frame) if frame.width and frame.height else [], frame.width, frame)


def _indexes(data: bytes, frame: GifFrame) -> list[bytes]:
    at, pieces = frame.pixels_start + 1, []
    while data[at]:
        pieces.append(data[at + 1 : at + 1 + data[at]])
        at += data[at] + 1
    flat = _expand(b"".join(pieces), data[frame.pixels_start], frame.width * frame.height)
    stored = cut_rows(flat, frame.width)
    if not frame.interlaced:
        return stored
    order = (y for first, step in _INTERLACED_PASSES for y in range(first, frame.height, step))
    return [row for _, row in sorted(zip(order, stored))]


def _colored(rows: list[bytes], width: int, frame: GifFrame) -> Image:
    channels = separate(frame.palette, 3) if frame.palette else [bytes(range(256))] * 3
    if frame.clear_index is not None:
        channels.append(b"\xff" * frame.clear_index + b"\0")
    return from_palette(rows, width, channels)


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
