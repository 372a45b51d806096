"""Reads a JPEG's scans, each with the tables that apply to it."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from sight.errors import ImageError
from sight.raster.jpeg import structure
from sight.raster.jpeg.bits import Bits
from sight.raster.jpeg.huffman import AC, Code, split_tables
from sight.raster.jpeg.standard import HUFFMAN_SEGMENT
from sight.raster.jpeg.structure import Jpeg, Segment
from sight.raster.limits import damaged

MAX_SCANS = 64  # encoders write about ten
_MAX_UNIT_BLOCKS = 10

Slot = tuple[int, int, int]  # a block of a unit: its component, and its row and column in the unit


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


class Scan:
    def __init__(self, jpeg: Jpeg, segment: Segment, tables: dict[int, bytes], restart_interval: int) -> None:
        self.jpeg = jpeg
        body, count = segment.body, segment.body[0]
        self.first, self.last, precision = struct.unpack_from("BBB", body, 1 + 2 * count)
        self.previous_shift, self.shift = divmod(precision, 16)
        unused = dict(enumerate(jpeg.components))  # some cameras give two components the same id
        self.definitions: dict[int, tuple[bytes, bytes]] = {}  # DC and AC, by component
        for id, numbers in zip(body[1 : 1 + 2 * count : 2], body[2::2]):
            index = next((index for index, component in unused.items() if component.id == id), None)
            if index is None:
                raise _not_valid()
            del unused[index]
            self.definitions[index] = tables.get(numbers >> 4, b""), tables.get(AC + (numbers & 15), b"")
        self.slots: list[Slot] = [
            (index, row, column)
            for index in self.definitions
            for row in range(jpeg.components[index].down)
            for column in range(jpeg.components[index].across)
        ]
        if not count or (count > 1 and len(self.slots) > _MAX_UNIT_BLOCKS):
            raise _not_valid()
        self.bits = Bits(jpeg.data[segment.end : segment.data_end], restart_interval)
        self._reach = min(14, max(8, (segment.data_end - segment.end).bit_length() - 7))
        self._codes: dict[bytes, Code] = {}

    def code(self, index: int, *, ac: bool) -> Code:
        definition = self.definitions[index][ac]
        if definition not in self._codes:
            self._codes[definition] = Code(definition, self._reach)
        return self._codes[definition]

    def lines(self, band: int) -> Iterator[tuple[int, list[Slot]]]:
        """Yield each row of units (MCUs) in a band, as the number of units and the blocks in each.

        A scan of one component has one block per unit, and leaves out blocks that are only padding.
        """
        jpeg = self.jpeg
        if len(self.definitions) > 1:
            yield divide_up(jpeg.width, 8 * jpeg.across), self.slots
            return
        [index] = self.definitions
        component = jpeg.components[index]
        rows_left = divide_up(jpeg.height * component.down, 8 * jpeg.down) - band * component.down
        for row in range(min(component.down, rows_left)):
            yield divide_up(jpeg.width * component.across, 8 * jpeg.across), [(index, row, 0)]


def read_scans(jpeg: Jpeg) -> tuple[list[Scan], list[Sequence[int]]]:
    """The scans, and each component's quantiser."""
    tables = dict(split_tables(HUFFMAN_SEGMENT))
    quantisers: dict[int, Sequence[int]] = {}
    chosen: dict[int, Sequence[int] | None] = {}
    scans: list[Scan] = []
    restart_interval = 0
    for segment in jpeg.segments:
        if segment.marker == structure.HUFFMAN_TABLES:
            tables.update(split_tables(segment.body))
        elif segment.marker == structure.QUANTISERS:
            quantisers.update(_split_quantisers(segment.body))
        elif segment.marker == structure.RESTART_INTERVAL:
            restart_interval = int.from_bytes(segment.body[:2], "big")
        elif segment.marker == structure.SCAN:
            if len(scans) == MAX_SCANS:
                raise ImageError(f"the JPEG is past the limit of {MAX_SCANS} scans", "Save it again.")
            scans.append(Scan(jpeg, segment, tables, restart_interval))
            for index in scans[-1].definitions:
                chosen.setdefault(index, quantisers.get(jpeg.components[index].quantiser))
    found = [quantiser for _, quantiser in sorted(chosen.items()) if quantiser]
    if len(found) < len(jpeg.components):
        raise damaged("jpeg", "a colour channel or its quantisation table is missing")
    return scans, found


def _split_quantisers(segment: bytes) -> Iterator[tuple[int, Sequence[int]]]:
    at = 0
    while at < len(segment):
        layout = ">64H" if segment[at] >> 4 else ">64B"
        yield segment[at] & 15, struct.unpack_from(layout, segment, at + 1)
        at += 1 + struct.calcsize(layout)


def _not_valid() -> ImageError:
    return damaged("jpeg", "a scan's header is not valid")
