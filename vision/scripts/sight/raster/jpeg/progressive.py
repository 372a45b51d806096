"""Coefficients of a progressive JPEG.

All scans advance together, a row of units at a time, so the whole picture's coefficients are never held.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, compress

from sight.raster.jpeg.huffman import SIXTEEN_ZEROS
from sight.raster.jpeg.scans import Scan, Slot, divide_up
from sight.raster.jpeg.sequential import BLOCK_BYTES
from sight.raster.jpeg.structure import Jpeg
from sight.raster.lanes import number
from sight.raster.limits import damaged

# A coefficient's tag is its place in the block, or _OUTSIDE the scan's range, plus _KNOWN once it is not 0.
_OUTSIDE, _KNOWN = 0x40, 0x80
_NOT_STILL_ZERO = bytes(range(_OUTSIDE, 256))
_TO_BE_CORRECTED = bytes(_KNOWN < tag < _KNOWN + _OUTSIDE for tag in range(256))
_BLOCKS_AT_ONCE = 256  # their correction bits fit in the windows' margin


class _Blocks:
    """The blocks of one component in one band."""

    def __init__(self, per_row: int, rows: int) -> None:
        self.per_row = per_row
        self.data = bytearray(per_row * rows * BLOCK_BYTES)
        self.values = memoryview(self.data).cast("h")
        self.known = bytearray(per_row * rows * 64)


def progressive_bands(jpeg: Jpeg, scans: list[Scan], sizes: list[int]) -> Iterator[list[bytearray]]:
    """Like `sequential_bands`. AC scans are skipped for a component decoded at one pixel per block."""
    _check_order(jpeg, scans)
    readers = [
        _AcReader(scan) if scan.first else _DcReader(scan)
        for scan in scans
        if not scan.first or sizes[scan.slots[0][0]] > 1
    ]
    units = divide_up(jpeg.width, 8 * jpeg.across)
    for band in range(divide_up(jpeg.height, 8 * jpeg.down)):
        blocks = [_Blocks(units * component.across, component.down) for component in jpeg.components]
        for reader in readers:
            for count, slots in reader.scan.lines(band):
                reader.read_line(count, slots, blocks)
        yield [component.data for component in blocks]


def _check_order(jpeg: Jpeg, scans: list[Scan]) -> None:
    """Each scan must start a coefficient or add its next bit, and none may be left half done."""
    shifts: list[list[int | None]] = [[None] * 64 for _ in jpeg.components]
    for scan in scans:
        valid = scan.first <= scan.last < 64 and len(scan.definitions) == 1 if scan.first else not scan.last
        valid &= scan.shift <= 13 and scan.previous_shift in (0, scan.shift + 1)
        for index in scan.definitions:
            before = shifts[index][scan.first : scan.last + 1]
            valid &= set(before) == {scan.previous_shift or None}
            shifts[index][scan.first : scan.last + 1] = [scan.shift] * len(before)
        if not valid:
            raise damaged("jpeg", "its scans are out of order")
    if any(component[0] is None for component in shifts):
        raise damaged("jpeg", "a colour channel is missing")


class _DcReader:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.last = dict.fromkeys(scan.definitions, 0)

    def read_line(self, count: int, slots: list[Slot], blocks: list[_Blocks]) -> None:
        scan, bits, last, shift = self.scan, self.scan.bits, self.last, self.scan.shift
        steps = [
            (
                index,
                blocks[index].values[64 * (row * blocks[index].per_row + column) :],
                64 * (scan.jpeg.components[index].across if len(slots) > 1 else 1),
                None if scan.previous_shift else scan.code(index, ac=False),
            )
            for index, row, column in slots
        ]
        for stretch, restarted in bits.stretches(count):
            if restarted:
                last.update(dict.fromkeys(last, 0))
            windows, at, limit = bits.windows, bits.position, bits.limit
            for unit in stretch:
                if at > limit:
                    windows, at, limit = bits.slide(at)
                for index, values, stride, code in steps:
                    if code:
                        used, _, value = code.symbols[windows[at]] or code.read(windows, at)
                        at += used
                        last[index] = value = last[index] + value
                        values[unit * stride] = value << shift
                    else:
                        values[unit * stride] |= windows[at] >> 15 << shift
                        at += 1
            bits.position = at


class _AcReader:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.code = scan.code(scan.slots[0][0], ac=True)
        self.empty_blocks = 0  # upcoming blocks in which this scan adds no new coefficient
        self.single_bits = bytearray()
        self.places = b"\0" + bytes(k if scan.first <= k <= scan.last else _OUTSIDE for k in range(1, 64))

    def read_line(self, count: int, slots: list[Slot], blocks: list[_Blocks]) -> None:
        [(index, row, _)] = slots
        start = 64 * row * blocks[index].per_row
        values = blocks[index].values[start : start + 64 * count]
        known = memoryview(blocks[index].known)[start : start + 64 * count]
        if self.scan.previous_shift:
            self._refine_line(count, values, known)
            return
        for stretch in self._stretches(count):
            self._start_values(stretch, values, known)

    def _stretches(self, count: int) -> Iterator[range]:
        for stretch, restarted in self.scan.bits.stretches(count):
            if restarted:
                self.empty_blocks = 0
            yield stretch

    def _start_values(self, blocks: range, values: memoryview, known: memoryview) -> None:
        bits, code, symbols = self.scan.bits, self.code, self.code.symbols
        first, last, shift = self.scan.first, self.scan.last, self.scan.shift
        windows, at, limit = bits.windows, bits.position, bits.limit
        block = blocks.start + self.empty_blocks
        while block < blocks.stop:
            if at > limit:
                windows, at, limit = bits.slide(at)
            place, end = 64 * block + first - 1, 64 * block + last
            block += 1
            while place < end:
                used, run, value = symbols[windows[at]] or code.read(windows, at)
                at += used
                if value:
                    place += run + 1
                    values[place] = value << shift
                    known[place] = _KNOWN
                elif run == SIXTEEN_ZEROS:
                    place += 16
                else:
                    if run:
                        block += (1 << run) - 1 + (windows[at] >> 16 - run)
                        at += run
                    break
            if place > end:
                raise damaged("jpeg", "its pixel data is not valid")
        bits.position, self.empty_blocks = at, block - blocks.stop

    def _refine_line(self, count: int, values: memoryview, known: memoryview) -> None:
        """Apply a refinement scan to one row of blocks.

        Run lengths count only coefficients that are still zero, so each block keeps a list of those. Each
        non-zero coefficient has a correction bit. These bits are collected, then applied to the row at the
        end.
        """
        tags = (number(self.places * count) | number(bytes(known))).to_bytes(64 * count, "little")
        zeros = tags.translate(None, _NOT_STILL_ZERO).split(b"\0")[1:]
        corrections = bytearray()
        for stretch in self._stretches(count):
            self._add_values(stretch, values, known, zeros, corrections)
        if 1 in corrections:
            step = 1 << self.scan.shift
            passed = accumulate(map(len, tags.translate(_TO_BE_CORRECTED).split(b"\1")))
            for rank, others in compress(enumerate(passed), corrections):
                value = values[rank + others]
                values[rank + others] = value + step if value > 0 else value - step

    def _add_values(
        self, blocks: range, values: memoryview, known: memoryview, zeros: list[bytes], corrections: bytearray
    ) -> None:
        bits, code, symbols, single_bits = self.scan.bits, self.code, self.code.symbols, self.single_bits
        first, last, shift = self.scan.first, self.scan.last, self.scan.shift
        windows, at, limit = bits.windows, bits.position, bits.limit
        block, empty_blocks = blocks.start, self.empty_blocks
        while block < blocks.stop:
            if at > limit:
                windows, at, limit = bits.slide(at)
                self.single_bits = single_bits = bits.single_bits()
            if empty_blocks:
                taken = min(empty_blocks, blocks.stop - block, _BLOCKS_AT_ONCE)
                end = at + taken * (last + 1 - first) - sum(map(len, zeros[block : block + taken]))
                corrections += single_bits[at:end]
                at, block, empty_blocks = end, block + taken, empty_blocks - taken
                continue
            free, rank, place, base = zeros[block], -1, first - 1, 64 * block
            block += 1
            while place < last:
                used, run, value = symbols[windows[at]] or code.read(windows, at)
                at += used
                if not value and run != SIXTEEN_ZEROS:
                    empty_blocks = (1 << run) - 1 + (windows[at] >> 16 - run)
                    at += run
                    end = at + last - place - (len(free) - 1 - rank)
                    corrections += single_bits[at:end]
                    at = end
                    break
                run += 1
                rank += run
                passed = free[rank] - place - run
                if passed:
                    corrections += single_bits[at : at + passed]
                    at += passed
                place += passed + run
                if value:
                    values[base + place] = value << shift
                    known[base + place] = _KNOWN
        bits.position, self.empty_blocks = at, empty_blocks
