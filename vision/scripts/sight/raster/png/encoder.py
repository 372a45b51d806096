"""Pixels to PNG, with one filter for the whole image: none for flat art and text, Up for photos."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator

from sight.raster.image import Image
from sight.raster.lanes import Bytewise, number
from sight.raster.png.structure import GREY, RGB, RGBA, SIGNATURE, chunk

_KINDS = {"L": GREY, "RGB": RGB, "RGBA": RGBA}
_LEVEL = 3  # level 6 takes twice as long for a file only a fifth smaller
_TRIAL_STRIPS, _TRIAL_ROWS = 6, 8


def encode_png(image: Image) -> bytes:
    rows = image.rows
    tops = range(0, image.height, max(_TRIAL_ROWS, image.height // _TRIAL_STRIPS))
    trial = [row for top in tops for row in rows[top : top + _TRIAL_ROWS]]
    compress = min(_compress_plain, _compress_differences, key=lambda method: len(method(trial)))
    header = struct.pack(">IIBBBBB", image.width, image.height, 8, _KINDS[image.mode], 0, 0, 0)
    return b"".join((SIGNATURE, chunk(b"IHDR", header), chunk(b"IDAT", compress(rows)), chunk(b"IEND", b"")))


def _compress_plain(rows: list[bytes]) -> bytes:
    repeat = b"\2" + bytes(len(rows[0]))
    lines = (repeat if row == above else b"\0" + row for above, row in zip([b"", *rows], rows))
    return _deflate(lines, zlib.Z_DEFAULT_STRATEGY)


def _compress_differences(rows: list[bytes]) -> bytes:
    return _deflate(_minus_above(rows), zlib.Z_RLE)


def _minus_above(rows: list[bytes]) -> Iterator[bytes]:
    bytewise, above = Bytewise(len(rows[0])), 0
    for row in map(number, rows):
        yield b"\2" + bytewise.subtract(row, above).to_bytes(bytewise.size, "little")
        above = row


def _deflate(lines: Iterable[bytes], strategy: int) -> bytes:
    engine = zlib.compressobj(_LEVEL, strategy=strategy)
    return b"".join([*map(engine.compress, lines), engine.flush()])
