"""Decodes PNG. An animation gives its first picture, and 16-bit samples keep their upper 8 bits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import groupby

from sight.raster.image import Image
from sight.raster.lanes import number
from sight.raster.png.filters import Unfilter
from sight.raster.png.structure import CHANNELS, GREY, GREY_ALPHA, PALETTE, RGB, RGBA, Pass, Png
from sight.raster.rows import from_palette, interleave, map_rows, separate, unpack_bits


def decode_png(data: bytes) -> Image:
    png = Png(data)
    png.check_chunks()
    rows, transparency = _samples(png), png.find(b"tRNS")
    if png.kind == PALETTE:
        alphas = [transparency] if transparency else []
        return from_palette(rows, png.width, separate(png.find(b"PLTE"), 3) + alphas)
    count, sample_bytes = CHANNELS[png.kind], 2 if png.depth == 16 else 1
    keyed = png.kind in (GREY, RGB) and len(transparency) == 2 * count
    mode = "RGBA" if keyed or png.kind in (GREY_ALPHA, RGBA) else "L" if png.kind == GREY else "RGB"
    if png.depth == 8 and not keyed and png.kind != GREY_ALPHA:
        return Image(png.width, png.height, mode, rows)
    top = min(255, (1 << png.depth) - 1)
    to_full_range = bytes((value & top) * 255 // top for value in range(256))
    key = transparency if png.depth == 16 else bytes(value & top for value in transparency[1::2])
    alpha_of = _alpha_by_key(key) if keyed else None

    def convert(row: bytes) -> bytes:
        samples = row[::sample_bytes].translate(to_full_range)
        if alpha_of is None and png.kind != GREY_ALPHA:
            return samples
        channels = separate(samples, count) + ([alpha_of(row)] if alpha_of else [])
        return interleave(channels if len(channels) == 4 else channels[:1] * 2 + channels)

    return Image(png.width, png.height, mode, map_rows(convert, rows))


def _samples(png: Png) -> list[bytes]:
    """Rows with at least a byte for each sample."""
    pixel_bytes = max(1, png.depth // 8 * CHANNELS[png.kind])
    passes = []
    for part, bands in groupby(png.bands(), lambda item: item[0]):
        unfilter = Unfilter(part.row_bytes, pixel_bytes)
        for _, band in bands:
            unfilter.feed(band)
        rows = unfilter.finish()
        if png.depth < 8:
            rows = map_rows(partial(unpack_bits, depth=png.depth, width=len(part.columns)), rows)
        passes.append((part, rows))
    return _weave(passes, png, pixel_bytes) if png.interlaced else passes[0][1]


def _weave(passes: list[tuple[Pass, list[bytes]]], png: Png, pixel_bytes: int) -> list[bytes]:
    woven = []
    for y in reversed(range(png.height)):  # from the bottom, so that each pass's rows are freed as it goes
        row = bytearray(png.width * pixel_bytes)
        for part, rows in passes:
            if y in part.rows:
                start, step = part.columns.start * pixel_bytes, part.columns.step * pixel_bytes
                for index, samples in enumerate(separate(rows.pop(), pixel_bytes)):
                    row[start + index :: step] = samples
        woven.append(bytes(row))
    return woven[::-1]


def _alpha_by_key(key: bytes) -> Callable[[bytes], bytes]:
    """Return a function that gives a row's alpha: transparent where a pixel equals the colour key."""
    tables = [bytes(0 if value == wanted else 255 for value in range(256)) for wanted in key]

    def alpha_of(row: bytes) -> bytes:
        differs = 0
        for samples, table in zip(separate(row, len(key)), tables):
            differs |= number(samples.translate(table))
        return differs.to_bytes(len(row) // len(key), "little")

    return alpha_of
