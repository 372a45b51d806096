"""The frames of an animated PNG. Each is rewritten as a still PNG, for the ordinary decoder."""

from __future__ import annotations

import struct
from functools import partial

from sight.raster.compose import CLEAR, RESTORE, Patch
from sight.raster.image import Image
from sight.raster.limits import damaged
from sight.raster.png.decoder import decode_png
from sight.raster.png.structure import SIGNATURE, Png, chunk

POSTER_SECONDS = -1.0  # marks the fallback picture, which only programs that cannot animate show


def png_patches(data: bytes) -> list[Patch]:
    png = Png(data)
    png.check_chunks()
    palette = b"".join(chunk(name, found) for name in (b"PLTE", b"tRNS") if (found := png.find(name)))
    patches: list[Patch] = []
    spans: list[tuple[int, int]] = []  # of the latest frame's compressed data, filled as its chunks follow

    def decode(size: tuple[int, int], spans: list[tuple[int, int]]) -> Image:
        header = chunk(b"IHDR", struct.pack(">II", *size) + data[24:29])
        pixels = chunk(b"IDAT", b"".join(data[start:end] for start, end in spans))
        return decode_png(b"".join((SIGNATURE, header, palette, pixels, chunk(b"IEND", b""))))

    for name, start, end in png.chunks:
        if name == b"fcTL":
            width, height, left, top, delay, rate, disposal, blends = struct.unpack(
                ">4x4I2H2B", data[start:end]
            )
            if not (0 < width <= png.width - left and 0 < height <= png.height - top) or disposal > RESTORE:
                raise damaged("png", f"the header of frame {len(patches) + 1} is not valid")
            spans, box = [], (left, top, left + width, top + height)
            pixels = partial(decode, (width, height), spans)
            patches.append(Patch(box, delay / (rate or 100), bool(blends), disposal, pixels))
        elif name in (b"IDAT", b"fdAT"):
            if not patches:
                size = png.width, png.height
                patches.append(
                    Patch((0, 0, *size), POSTER_SECONDS, False, CLEAR, partial(decode, size, spans))
                )
            spans.append((start + 4 * (name == b"fdAT"), end))
    return patches
