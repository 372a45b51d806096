"""Reads a scan's coded data without a bit buffer: `windows[p]` is the 16 bits that start at bit p."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sight.errors import ImageError
from sight.raster.limits import damaged

MARGIN_BYTES = 2600  # the most bytes that one unit (MCU) of ten blocks can take
_CHUNK_BYTES = 32768
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_TOP_BIT = bytes(128) + b"\1" * 128


class Bits:
    """Decoders keep `position` in a local, call `slide` once it passes `limit`, and store it when done."""

    def __init__(self, coded: bytes, restart_interval: int) -> None:
        pieces = _RESTART.split(coded) if restart_interval else [coded]
        pieces = [piece.replace(b"\xff\0", b"\xff") for piece in pieces]
        self._data = b"".join(pieces)
        self._ends = accumulate(map(len, pieces))
        self._end = next(self._ends)  # of the data before the next restart
        self._interval = restart_interval
        self._units_left = restart_interval
        self._base = 0
        self._buffer = bytearray()
        self.windows: Sequence[int] = ()
        self.position = 0
        self.limit = -1

    def slide(self, position: int) -> tuple[Sequence[int], int, int]:
        """New windows that start near `position`, the position within them, and their limit."""
        self._base += position >> 3
        size = min(_CHUNK_BYTES, len(self._data) - self._base)
        if size < 0:
            raise _ends_early()
        total = size + MARGIN_BYTES
        whole = int.from_bytes(self._data[self._base : self._base + total].ljust(total, b"\0"), "big") << 8
        self._buffer = buffer = bytearray(16 * total)
        for shift in range(8):
            shifted = bytearray((whole << shift).to_bytes(total + 2, "big"))
            buffer[2 * shift + 1 :: 16], buffer[2 * shift :: 16] = shifted[1:-1], shifted[2:]
        self.windows, self.limit = memoryview(buffer).cast("H"), 8 * size
        return self.windows, position & 7, self.limit

    def single_bits(self) -> bytearray:
        """Return the data that `windows` covers, with one byte for each bit."""
        return self._buffer[1::2].translate(_TOP_BIT)

    def stretches(self, units: int) -> Iterator[tuple[range, bool]]:
        """Split a row of units at restart markers. Yield each range and whether a restart precedes it."""
        start = 0
        while start < units:
            restarted = bool(self._interval) and not self._units_left
            if restarted:
                self.position, self._end = 8 * (self._end - self._base), next(self._ends, -1)
                self._units_left = self._interval
            count = min(units - start, self._units_left) if self._interval else units
            yield range(start, start + count), restarted
            if self.position > 8 * (self._end - self._base):
                raise _ends_early()
            self._units_left -= count
            start += count


def _ends_early() -> ImageError:
    return damaged("jpeg", "its pixel data ends before the picture does")
