"""Reads a GIF's blocks without decoding pixels."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from sight.raster import limits
from sight.raster.image import Header
from sight.raster.limits import CUT_SHORT, damaged

_EXTENSION, _FRAME, _TRAILER = 0x21, 0x2C, 0x3B
_FRAME_CONTROL = b"\x21\xf9"
_HAS_PALETTE, _INTERLACED = 0x80, 0x40
# A frame, its timing and transparency, looping, and a colour profile.
_PICTURE_BLOCKS = (b"\x2c", _FRAME_CONTROL, b"\x21\xff\x0bNETSCAPE2.0", b"\x21\xff\x0bICCRGBG1012")


def _palette_bytes(flags: int) -> int:
    return 3 * (2 << (flags & 7)) if flags & _HAS_PALETTE else 0


class GifFrame:
    """One stored picture. `control` is the block before it, which gives its timing and transparency."""

    def __init__(self, data: bytes, start: int, control: bytes, shared_palette: bytes) -> None:
        fields: tuple[int, ...] = struct.unpack_from("<4HB", data, start + 1)
        self.left, self.top, self.width, self.height, flags = fields
        self.interlaced = bool(flags & _INTERLACED)
        self.pixels_start = start + 10 + _palette_bytes(flags)
        self.palette = data[start + 10 : self.pixels_start] or shared_palette
        options, self.centiseconds, index = struct.unpack("<BHB", control.ljust(4, b"\0"))
        self.clear_index: int | None = index if options & 1 else None
        self.disposal = options >> 2 & 7


class Gif:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.preamble_end = 13 + _palette_bytes(data[10])
        self.blocks: list[tuple[int, int]] = []  # where each starts and ends
        self.end = self._walk()  # 0 if it is cut short
        self.count = sum(data[start] == _FRAME for start, _ in self.blocks)
        if not self.count:
            raise damaged("gif", "it holds no picture" if self.end else CUT_SHORT)
        self.first = first = next(self.frames())
        self.width = max(int.from_bytes(data[6:8], "little"), first.left + first.width)
        self.height = max(int.from_bytes(data[8:10], "little"), first.top + first.height)

    def frames(self) -> Iterator[GifFrame]:
        data, control, palette = self.data, b"", self.data[13 : self.preamble_end]
        for start, _ in self.blocks:
            if data.startswith(_FRAME_CONTROL, start):
                control = data[start + 3 : start + 7]
            elif data[start] == _FRAME:
                yield GifFrame(data, start, control, palette)
                control = b""

    def _walk(self) -> int:
        data, at = self.data, self.preamble_end
        try:
            while at != len(data):  # many encoders leave out the trailer
                start, kind = at, data[at]
                if kind == _TRAILER:
                    return at + 1
                if kind == 0:  # some encoders write an extra empty block
                    at += 1
                    continue
                if kind not in (_EXTENSION, _FRAME):
                    return 0
                at += 2 if kind == _EXTENSION else 11 + _palette_bytes(data[at + 9])
                while data[at]:
                    at += data[at] + 1
                at += 1
                self.blocks.append((start, at))
                if len(self.blocks) > limits.MAX_PARTS:
                    raise limits.too_many_parts("gif")
        except IndexError:
            return 0
        return at

    def picture_blocks(self) -> list[tuple[int, int]]:
        return [block for block in self.blocks if self.data.startswith(_PICTURE_BLOCKS, block[0])]


def read_header(data: bytes) -> Header:
    gif = Gif(data)
    return Header(
        "gif",
        gif.width,
        gif.height,
        has_alpha=gif.first.clear_index is not None,
        frames=gif.count,
        private=gif.end < len(data) or gif.picture_blocks() != gif.blocks,
        damage="" if gif.end else CUT_SHORT,
    )


def strip_private(data: bytes, exif: bytes) -> bytes:
    gif = Gif(data)
    kept = [data[start:end] for start, end in gif.picture_blocks()]
    return b"".join((data[: gif.preamble_end], *kept, bytes([_TRAILER])))
