"""Arithmetic on a whole row at once.

A row read as one big integer holds its values side by side, in "lanes". Adding two such integers, or
multiplying one by a small number, acts on every lane at the speed of C, provided that no lane overflows
into the next. Bytes are therefore split into even and odd ones, each in a lane of 16 bits.
"""

from __future__ import annotations

from functools import lru_cache

CLAMP_BIAS = 1024
NONZERO_TO_ONE = b"\0" + b"\1" * 255


def number(row: bytes | bytearray) -> int:
    return int.from_bytes(row, "little")


@lru_cache(128)
def repeated(value: int, count: int, lane_bytes: int) -> int:
    return number(value.to_bytes(lane_bytes, "little") * count)


class Lanes:
    """Works on rows of `size` bytes, as two integers of 16-bit lanes."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.one = repeated(1, (size + 1) // 2, 2)
        self.low_byte = self.one * 0xFF
        self._bias = self.one * CLAMP_BIAS
        self._range_bits = self.one * 0x700
        self._to_overflow = self.one * (CLAMP_BIAS - 256)
        self._overflow = self.one * 2 * CLAMP_BIAS

    def split(self, row: bytes | bytearray) -> tuple[int, int]:
        """The even bytes and the odd bytes."""
        whole = int.from_bytes(row, "little")
        return whole & self.low_byte, (whole >> 8) & self.low_byte

    def join(self, even: int, odd: int) -> bytes:
        return (even | odd << 8).to_bytes(self.size + 1, "little")[: self.size]

    def clamp(self, biased: int) -> int:
        """Lanes of value + CLAMP_BIAS, each below 2048, become the values limited to 0..255.

        One bit of each lane says "not negative" and, after an addition, another says "over 255".
        Subtracting a bit from itself shifted down widens it to a mask.
        """
        if biased & self._range_bits == self._bias:
            return biased & self.low_byte
        positive = biased & self._bias
        over = (biased + self._to_overflow) & self._overflow
        return (biased | (over - (over >> 11))) & ((positive >> 2) - (positive >> 10))

    def blend(self, front: bytes, back: bytes, alpha: bytes) -> bytes:
        """round((front * alpha + back * (255 - alpha)) / 255) for each byte.

        Each bit of alpha picks the front or the back, and the picks are summed by the bits' weights.
        """
        halves = []
        for top, bottom, weights in zip(self.split(front), self.split(back), self.split(alpha)):
            total, differing = self.one << 7, top ^ bottom
            for bit in range(8):
                total += (bottom ^ (differing & ((weights >> bit) & self.one) * 0xFF)) << bit
            halves.append(((total + ((total >> 8) & self.low_byte)) >> 8) & self.low_byte)
        return self.join(*halves)


class Bytewise:
    """Adds and subtracts rows of up to `size` bytes, each byte modulo 256.

    The low seven bits of each byte cannot carry out of it, and the top bit is put back by XOR.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._low = repeated(0x7F, size, 1)
        self._top = repeated(0x80, size, 1)

    def add(self, a: int, b: int) -> int:
        return ((a & self._low) + (b & self._low)) ^ ((a ^ b) & self._top)

    def subtract(self, a: int, b: int) -> int:
        return ((a | self._top) - (b & self._low)) ^ ((a ^ b ^ self._top) & self._top)

    def add_rows(self, a: bytes, b: bytes) -> bytes:
        return self.add(number(a), number(b)).to_bytes(len(a), "little")

    def running_sum(self, row: bytes, step: int) -> bytes:
        """Return prefix sums over bytes that are `step` apart. Each round doubles the distance summed."""
        total = number(row)
        while step < self.size:
            total = self.add(total, total << 8 * step)
            step *= 2
        return total.to_bytes(self.size, "little")[: len(row)]
