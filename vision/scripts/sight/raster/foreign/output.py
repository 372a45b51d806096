"""Reads what a converter wrote: PNG, or the uncompressed Netpbm formats, which are much quicker."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from sight.errors import ImageError
from sight.raster.image import Image
from sight.raster.png.decoder import decode_png
from sight.raster.png.structure import SIGNATURE, Png
from sight.raster.rows import interleave, map_rows

_PPM = re.compile(rb"P6\s(\d+)\s(\d+)\s()(255)\s")
_PAM = re.compile(
    rb"P7\nWIDTH (\d+)\nHEIGHT (\d+)\nDEPTH ([1-4])\nMAXVAL (255|1|65535)\n.*?ENDHDR\n", re.DOTALL
)
_PARTLY_CLEAR = re.compile(rb"[\x01-\xfe]")
_ONE_TO_FULL = b"\0".ljust(256, b"\xff")


def read_output(path: Path, sizes: Collection[tuple[int, int]]) -> Image:
    """Any orientation in it is ignored. Raises ImageError unless it has one of `sizes`."""
    with path.open("rb") as file:
        start = file.read(256)
        if start.startswith(SIGNATURE):
            png = Png(start)
            _check_size(png.width, png.height, sizes)
            return decode_png(start + file.read())
        header = _PPM.match(start) or _PAM.match(start)
        if not header:
            raise ImageError("it wrote no picture")
        width, height, channels = int(header[1]), int(header[2]), int(header[3] or 3)
        _check_size(width, height, sizes)
        file.seek(header.end())
        sample_bytes = 2 if header[4] == b"65535" else 1
        rows = [file.read(width * channels * sample_bytes)[::sample_bytes] for _ in range(height)]
    if len(rows[-1]) < width * channels:
        raise ImageError("it wrote part of a picture")
    if header[4] == b"1":
        rows = [row.translate(_ONE_TO_FULL) for row in rows]
    if channels == 2:
        rows = [interleave([row[0::2]] * 3 + [row[1::2]]) for row in rows]
    return Image(width, height, {1: "L", 3: "RGB"}.get(channels, "RGBA"), rows)


def unpremultiplied(image: Image) -> Image:
    """Undo premultiplied alpha, which ffmpeg produces when it draws an SVG."""

    def restore(row: bytes) -> bytes:
        restored = bytearray(row)
        for found in _PARTLY_CLEAR.finditer(row[3::4]):
            at, alpha = 4 * found.start(), found[0][0]
            restored[at : at + 3] = [min(255, value * 255 // alpha) for value in row[at : at + 3]]
        return bytes(restored)

    return Image(image.width, image.height, image.mode, map_rows(restore, image.rows))


def _check_size(width: int, height: int, sizes: Collection[tuple[int, int]]) -> None:
    if (width, height) not in sizes:
        raise ImageError(f"it gave {width}x{height}, which is not the size that the file declares")
