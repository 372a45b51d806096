"""Reads a GIF's blocks without decoding pixels."""

from __future__ import annotations

import struct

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


class Gif:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.preamble_end = 13 + _palette_bytes(data[10])
        self.blocks: list[tuple[int, int]] = []  # where each starts and ends
        self.end = self._walk()  # 0 if it is cut short
        self.frames = [start for start, _ in self.blocks if data[start] == _FRAME]
        if not self.frames:
            raise damaged("gif", "it holds no picture" if self.end else CUT_SHORT)
        first = self.frames[0]
        fields: tuple[int, ...] = struct.unpack_from("<4HB", data, first + 1)
        self.left, self.top, self.frame_width, self.frame_height, flags = fields
        self.width = max(int.from_bytes(data[6:8], "little"), self.left + self.frame_width)
        self.height = max(int.from_bytes(data[8:10], "little"), self.top + self.frame_height)
        self.interlaced = bool(flags & _INTERLACED)
        self.pixels_start = first + 10 + _palette_bytes(flags)
        self.palette = data[first + 10 : self.pixels_start] or data[13 : self.preamble_end]
        self.clear_index: int | None = None
        for start, _ in self.blocks:
            if start < first and data.startswith(_FRAME_CONTROL, start) and data[start + 3] & 1:
                self.clear_index = data[start + 6]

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
        has_alpha=gif.clear_index is not None,
        frames=len(gif.frames),
        private=gif.end < len(data) or gif.picture_blocks() != gif.blocks,
        damage="" if gif.end else CUT_SHORT,
    )


def strip_private(data: bytes, exif: bytes) -> bytes:
    gif = Gif(data)
    kept = [data[start:end] for start, end in gif.picture_blocks()]
    return b"".join((data[: gif.preamble_end], *kept, bytes([_TRAILER])))
