"""Undoes PNG's row filters, by whichever of two methods is cheaper for each band of rows."""

from __future__ import annotations

from sight.raster.lanes import NONZERO_TO_ONE, Bytewise, number
from sight.raster.png.wavefront import AVERAGE, PAETH, SUB, UP, unfilter_diagonally

_BAND_ROWS = 255
_BAND_BYTES = 1 << 23
# Costs are relative: 1 is the time that `wavefront` takes for one byte.
_COST_PER_BYTE = {0: 0.0, SUB: 1.0, UP: 0.15, AVERAGE: 4.0}
_COST_PER_PAETH_RESIDUAL = 12
_COST_PER_PAETH_RUN = 70
_WAVEFRONT_OVERHEAD_ROWS = 24


class Unfilter:
    """Collects the filtered rows of one pass. `finish` returns them unfiltered."""

    def __init__(self, row_bytes: int, pixel_bytes: int) -> None:
        self.size = row_bytes
        self.pixel_bytes = pixel_bytes
        self.bytewise = Bytewise(row_bytes)
        self.zeros = bytes(row_bytes)
        self.band_rows = min(_BAND_ROWS, _BAND_BYTES // row_bytes)
        self.distinct = [self.zeros]  # the first stands for the row above the image
        self.order: list[int] = []  # each row's place in `distinct`
        self.waiting: list[bytes] = []
        self.filters: list[int] = []

    def feed(self, band: bytes) -> None:
        for at in range(0, len(band), self.size + 1):
            kind = band[at]
            repeats_above = kind in (UP, PAETH) and band.startswith(self.zeros, at + 1)
            if not repeats_above:
                self.waiting.append(band[at + 1 : at + 1 + self.size])
                self.filters.append(kind)
                if len(self.waiting) == self.band_rows:
                    self._flush()
            self.order.append(len(self.distinct) + len(self.waiting) - 1)

    def finish(self) -> list[bytes]:
        self._flush()
        return [self.distinct[index] for index in self.order]

    def _flush(self) -> None:
        rows, filters = self.waiting, self.filters
        self.waiting, self.filters = [], []
        done = self._row_by_row(rows, filters) if self._is_sparse(rows, filters) else 0
        if done < len(rows):
            self.distinct += unfilter_diagonally(
                rows[done:], filters[done:], self.distinct[-1], self.pixel_bytes
            )

    def _is_sparse(self, rows: list[bytes], filters: list[int]) -> bool:
        budget: float = (len(rows) + _WAVEFRONT_OVERHEAD_ROWS) * (self.size + len(rows) * self.pixel_bytes)
        for row, kind in zip(rows, filters):
            if kind == PAETH:
                budget -= _COST_PER_PAETH_RESIDUAL * (self.size - row.count(0))
            else:
                budget -= _COST_PER_BYTE[kind] * self.size
            if budget < 0:
                return False
        return True

    def _row_by_row(self, rows: list[bytes], filters: list[int]) -> int:
        """Unfilter rows singly and return how many were done. Stops early on gradients, which are slow."""
        spent = 0
        for done, (row, kind) in enumerate(zip(rows, filters)):
            if spent > (done + _WAVEFRONT_OVERHEAD_ROWS) * self.size:
                return done
            above = self.distinct[-1]
            if kind == SUB:
                row = self.bytewise.running_sum(row, self.pixel_bytes)
            elif kind == UP:
                row = self._undo_up(row, above)
            elif kind == AVERAGE:
                row = _undo_average(row, above, self.pixel_bytes)
            elif kind == PAETH:
                row, runs = _undo_sparse_paeth(row, above, self.pixel_bytes)
                spent += runs * _COST_PER_PAETH_RUN
            self.distinct.append(row)
        return len(rows)

    def _undo_up(self, row: bytes, above: bytes) -> bytes:
        busy = row.translate(NONZERO_TO_ONE)
        start, end = busy.find(1), busy.rfind(1) + 1
        return b"".join(
            (above[:start], self.bytewise.add_rows(row[start:end], above[start:end]), above[end:])
        )


def _undo_average(residuals: bytes, above: bytes, step: int) -> bytes:
    row = bytearray(step) + residuals
    for x, up in enumerate(above):
        row[x + step] = (row[x + step] + ((row[x] + up) >> 1)) & 255
    return bytes(row[step:])


def _undo_sparse_paeth(residuals: bytes, above: bytes, step: int) -> tuple[bytes, int]:
    """Undo the Paeth filter, skipping runs of zero residuals. Return the row and the number of runs.

    Where left equals upper left, Paeth predicts the byte above, so the row starts as a copy of that one.
    Otherwise it predicts the left pixel for as long as the row above is flat.
    """
    residuals, above = bytes(step) + residuals, bytes(step) + above
    size, row, quiet = len(above), bytearray(above), bytes(2 * step)
    busy = residuals.translate(NONZERO_TO_ONE) + b"\1" + quiet
    x, runs = step, 0
    while x < size:
        runs += 1
        end = busy.find(1, x)
        if end > x:
            pixel = row[x - step : x]
            if pixel != above[x - step : x]:
                end = _end_of_flat(above, x, end, step)
                row[x:end] = (pixel * ((end - x) // step + 1))[: end - x]
            x = end
        end = min(size, busy.find(quiet, x) + step)
        for at in range(x, end):
            left, guess, corner = row[at - step], above[at], above[at - step]
            if left != corner:
                if guess == corner:
                    guess = left
                else:
                    low, high = (left, guess) if left < guess else (guess, left)
                    threshold = 3 * corner - left - guess
                    guess = high if threshold <= low else low if threshold >= high else corner
            row[at] = (guess + residuals[at]) & 255
        x = end
    return bytes(row[step:]), runs


def _end_of_flat(row: bytes, start: int, end: int, step: int) -> int:
    """The first place in start..end where a byte differs from the one a pixel before, else `end`."""
    span = 32
    while start < end:
        stop = min(end, start + span)
        here, before = row[start:stop], row[start - step : stop - step]
        if here != before:
            if span <= 512:
                differing = number(here) ^ number(before)
                return start + ((differing & -differing).bit_length() - 1) // 8
            end, span = stop, span // 8
        else:
            start, span = stop, span * 4
    return end
