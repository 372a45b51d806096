"""Coefficients of a baseline JPEG. This loop is where most of the time of decoding goes."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from sight.raster.jpeg.bits import Bits
from sight.raster.jpeg.huffman import END_OF_BLOCK, SIXTEEN_ZEROS, Code, Packed, Symbol
from sight.raster.jpeg.scans import Scan, divide_up
from sight.raster.jpeg.structure import Jpeg
from sight.raster.limits import damaged

BLOCK_BYTES = 128  # 64 coefficients as int16, in zigzag order

_ZEROS_FROM = [bytes(2 * (64 - index)) for index in range(65)]
_int16 = struct.Struct("<h").pack
_Step = tuple[int, bytearray, list["Symbol | None"], list[Packed], Code, Code]


def sequential_bands(jpeg: Jpeg, scans: list[Scan]) -> Iterator[list[bytearray]]:
    """For each row of units, each component's blocks in reading order."""
    if sum(len(scan.definitions) for scan in scans) != len(jpeg.components):
        raise damaged("jpeg", "a colour channel is stored twice")
    units = divide_up(jpeg.width, 8 * jpeg.across)
    last_dc = [0] * len(jpeg.components)
    for band in range(divide_up(jpeg.height, 8 * jpeg.down)):
        rows = [[bytearray() for _ in range(component.down)] for component in jpeg.components]
        for scan in scans:
            for count, slots in scan.lines(band):
                steps: list[_Step] = []
                for index, row, _ in slots:
                    dc, ac = scan.code(index, ac=False), scan.code(index, ac=True)
                    steps.append((index, rows[index][row], dc.symbols, ac.packed, dc, ac))
                for stretch, restarted in scan.bits.stretches(count):
                    for index in scan.definitions if restarted else ():
                        last_dc[index] = 0
                    _read_units(scan.bits, stretch, steps, last_dc)
        yield [
            bytearray().join(row.ljust(units * component.across * BLOCK_BYTES, b"\0") for row in blocks)
            for component, blocks in zip(jpeg.components, rows)
        ]


def _read_units(bits: Bits, units: range, steps: list[_Step], last_dc: list[int]) -> None:
    windows, at, limit = bits.windows, bits.position, bits.limit
    int16, zeros_from, ended, ended_too_late = _int16, _ZEROS_FROM, END_OF_BLOCK, END_OF_BLOCK + 64
    for _ in units:
        if at > limit:
            windows, at, limit = bits.slide(at)
        for index, out, dc_symbols, packed, dc, ac in steps:
            used, run, value = dc_symbols[windows[at]] or dc.read(windows, at)
            at += used
            last_dc[index] = value = last_dc[index] + value
            out += int16(value)
            filled = 1
            while True:
                used, advance, coefficients = packed[windows[at]]
                filled += advance
                if filled < 64:
                    at += used
                    out += coefficients
                elif ended < filled < ended_too_late:
                    at += used
                    out += coefficients
                    out += zeros_from[filled - ended]
                    break
                else:  # a long symbol, or an entry that runs on into the next block: take one symbol
                    filled -= advance
                    used, run, value = ac.read(windows, at)
                    at += used
                    if not value and run != SIXTEEN_ZEROS:
                        out += zeros_from[filled]
                        break
                    out += zeros_from[64 - run]
                    out += int16(value)
                    filled += run + 1
                    if filled == 64:
                        break
                    if filled > 64:
                        raise damaged("jpeg", "its pixel data is not valid")
    bits.position = at
