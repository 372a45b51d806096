"""Rearranging the bytes of rows, by strided slices and translation tables in place of loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from sight.raster.image import Image

INVERTED = bytes(range(255, -1, -1))
_TRANSPOSE_BAND = 256  # rows at a time: strided reads then stay in the processor's cache


def map_rows(change: Callable[[bytes], bytes], rows: Iterable[bytes]) -> list[bytes]:
    """Apply `change` to each row. A run of equal rows, common in screenshots, is computed only once."""
    changed = []
    last, result = None, b""
    for row in rows:
        if row != last:
            last, result = row, change(row)
        changed.append(result)
    return changed


def cut_rows(flat: bytes, size: int) -> list[bytes]:
    return [flat[at : at + size] for at in range(0, len(flat), size)]


def interleave(channels: Sequence[bytes]) -> bytes:
    count = len(channels)
    if count == 1:
        return channels[0]
    row = bytearray(len(channels[0]) * count)
    for index, channel in enumerate(channels):
        row[index::count] = channel
    return bytes(row)


def separate(row: bytes, count: int) -> list[bytes]:
    return [row[index::count] for index in range(count)]


def columns(rows: Sequence[bytes]) -> list[bytes]:
    """The transpose of a matrix of bytes."""
    size = len(rows[0])
    found = [bytearray() for _ in range(size)]
    for top in range(0, len(rows), _TRANSPOSE_BAND):
        band = b"".join(rows[top : top + _TRANSPOSE_BAND])
        for x, column in enumerate(found):
            column += band[x::size]
    found.reverse()
    return [bytes(found.pop()) for _ in range(size)]  # frees each as it is copied


@lru_cache(8)
def _field_tables(depth: int, low_first: bool) -> list[bytes]:
    shifts = sorted(range(0, 8, depth), reverse=not low_first)
    return [bytes(byte >> shift & (1 << depth) - 1 for byte in range(256)) for shift in shifts]


def unpack_bits(row: bytes, depth: int, width: int, low_first: bool = False) -> bytes:
    """Unpack `width` values of 1, 2, 4 or 8 bits into one byte each."""
    if depth == 8:
        return row[:width]
    return interleave([row.translate(table) for table in _field_tables(depth, low_first)])[:width]


def from_palette(indexes: Iterable[bytes], width: int, channels: Sequence[bytes]) -> Image:
    """Look up colours in `channels`: reds, greens, blues and optional alphas. Missing ones are black."""
    tables = [
        channel[:256].ljust(256, filler) for channel, filler in zip(channels, (b"\0",) * 3 + (b"\xff",))
    ]
    rows = map_rows(lambda row: interleave([row.translate(table) for table in tables]), indexes)
    return Image(width, len(rows), "RGBA"[: len(tables)], rows)
