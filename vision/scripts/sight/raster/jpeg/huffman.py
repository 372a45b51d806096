"""Huffman codes, as tables indexed by the next 16 bits of the stream."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from sight.raster.limits import damaged

AC = 0x10  # added to a table's number
END_OF_BLOCK = 1024  # added to the advance of a packed entry that ends its block
SIXTEEN_ZEROS = 15  # the run of a symbol with no value that does not end its block

Symbol = tuple[int, int, int]  # bits used, zeros skipped, value
Packed = tuple[int, int, bytes]  # bits used, coefficients advanced, those coefficients as int16

_NO_WHOLE_SYMBOL: Packed = (0, END_OF_BLOCK // 2, b"")


def split_tables(segment: bytes) -> Iterator[tuple[int, bytes]]:
    """Each table's number and definition."""
    at = 0
    while at < len(segment):
        end = at + 17 + sum(segment[at + 1 : at + 17])
        if end > len(segment):
            raise damaged("jpeg", "a Huffman table is not valid")
        yield segment[at], segment[at + 1 : end]
        at = end


def assign_codes(definition: bytes) -> Iterator[tuple[int, int, int]]:
    """Length, code and symbol, shortest first."""
    code, symbols = 0, iter(definition[16:])
    for length, count in enumerate(definition[:16], 1):
        if code + count > 1 << length:
            raise damaged("jpeg", "a Huffman table is not valid")
        for _ in range(count):
            yield length, code, next(symbols)
            code += 1
        code <<= 1


def _signed(bits: int, size: int) -> int:
    return bits if not size or bits >> (size - 1) else bits + 1 - (1 << size)


class Code:
    """A Huffman code with look-up tables of `reach` bits. Larger tables build slower but decode faster."""

    def __init__(self, definition: bytes, reach: int) -> None:
        self.reach = reach
        self.codes = list(assign_codes(definition))
        self.plain: list[tuple[int, int, int] | None] = [None] * 65536
        for length, code, symbol in self.codes:
            span = 1 << 16 - length
            self.plain[code * span : (code + 1) * span] = [(length, symbol >> 4, symbol & 15)] * span

    def read(self, windows: Sequence[int], at: int) -> Symbol:
        """Read one symbol of any length. This is the slow path."""
        entry = self.plain[windows[at]]
        if entry is None:
            raise damaged("jpeg", "its pixel data is not valid")
        length, run, size = entry
        return length + size, run, _signed(windows[at + length] >> 16 - size, size)

    def _short_symbols(self) -> Iterator[tuple[int, Symbol]]:
        """Every code and value that fit in `reach` bits together."""
        for length, code, symbol in self.codes:
            run, size = divmod(symbol, 16)
            if length + size <= self.reach:
                for bits in range(1 << size):
                    yield code << size | bits, (length + size, run, _signed(bits, size))

    @cached_property
    def symbols(self) -> list[Symbol | None]:
        """A look-up table of one symbol and its value. None means that `read` must be used."""
        table: list[Symbol | None] = [None] * 65536
        for bits, symbol in self._short_symbols():
            span = 1 << 16 - symbol[0]
            table[bits * span : (bits + 1) * span] = [symbol] * span
        return table

    @cached_property
    def packed(self) -> list[Packed]:
        """A look-up table of all the AC symbols that fit in `reach` bits, already decoded."""
        atoms = sorted(
            (length, bits, run + 1, bytes(2 * run) + value.to_bytes(2, "little", signed=True))
            if value or run == SIXTEEN_ZEROS
            else (length, bits, END_OF_BLOCK, b"")
            for bits, (length, run, value) in self._short_symbols()
        )
        table, reach = [_NO_WHOLE_SYMBOL] * 65536, self.reach

        def extend(base: int, used: int, advanced: int, coefficients: bytes) -> None:
            for length, bits, advance, more in atoms:
                length += used
                if length > reach:
                    break
                span = 1 << 16 - length
                at, entry = base + bits * span, (length, advanced + advance, coefficients + more)
                table[at : at + span] = [entry] * span
                if advance != END_OF_BLOCK and length + atoms[0][0] <= reach:
                    extend(at, *entry)

        extend(0, 0, 0, b"")
        return table
