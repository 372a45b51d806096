"""Undoes any mix of PNG filters on a band of rows, one diagonal at a time.

A pixel depends on its left, upper and upper-left neighbours, so the pixels of a rising diagonal do not
depend on each other. With each row shifted one pixel further right than the row above, a diagonal is a
strided slice, and all its bytes are computed at once in 16-bit lanes: even rows in the lower half of the
integer, odd rows in the upper half.
"""

from __future__ import annotations

from sight.raster.lanes import number, repeated

SUB, UP, AVERAGE, PAETH = 1, 2, 3, 4


def unfilter_diagonally(rows: list[bytes], filters: list[int], above: bytes, step: int) -> list[bytes]:
    """Unfilter `rows`. `above` is the unfiltered row before them, and `step` the bytes per pixel."""
    wanted, size = len(rows), len(above)
    filler = 1 - wanted % 2
    rows, filters = [above, *rows] + [above] * filler, [0, *filters] + [0] * filler
    height = len(rows)
    stride = (size + height * step) | 64  # a multiple of a large power of two would thrash the cache
    skewed = bytearray(stride * height)
    starts = range(0, height * (stride + step), stride + step)
    for start, row in zip(starts, rows):
        skewed[start : start + size] = row
    _sweep(skewed, stride, size + (height - 1) * step, filters, step)
    view = memoryview(skewed)
    return [bytes(view[start : start + size]) for start in starts[1 : wanted + 1]]


def _sweep(skewed: bytearray, stride: int, end: int, filters: list[int], step: int) -> None:
    height = len(filters)
    lane_filters = filters[0::2] * step + filters[1::2] * step
    # Sub, Up and None are Paeth with some neighbours taken as zero.
    uses_left, uses_up, uses_corner, averages = (
        number(b"".join(b"\xff\0" if kind in kinds else b"\0\0" for kind in lane_filters))
        for kinds in ((SUB, PAETH), (UP, PAETH), (PAETH,), (AVERAGE,))
    )
    one = repeated(1, height * step, 2)
    low_byte, guard, half = one * 0xFF, one << 10, height * step * 8
    even_rows = low_byte >> half
    channels = range(step)
    left = up = residuals = unchanged = 0
    last, results = b"", []
    for at in range(0, end, step):
        diagonal = b"".join([skewed[at + channel :: stride] for channel in channels])
        if diagonal != last:
            last, unchanged, whole = diagonal, 0, number(diagonal)
            residuals = (whole & even_rows) | (((whole >> 8) & even_rows) << half)
        if unchanged < 2:  # otherwise the area is flat, and the last result still holds
            corner = up & uses_corner
            up = ((left & even_rows) << half) | ((left >> half << 16) & even_rows)
            guess = _paeth(left & uses_left, up & uses_up, corner, one, guard)
            if averages:
                guess |= ((left + up) >> 1) & averages
            current = (guess + residuals) & low_byte
            unchanged = unchanged + 1 if current == left else 0
            left = current
            plain = bytearray(((left & even_rows) | (left >> half << 8)).to_bytes(height * step, "little"))
            results = [plain[channel * height : (channel + 1) * height] for channel in channels]
        for channel in channels:
            skewed[at + channel :: stride] = results[channel]


def _paeth(left: int, up: int, corner: int, one: int, guard: int) -> int:
    """The Paeth predictor for all lanes at once.

    With t = 3 * corner - left - up, it picks the higher of left and up if t <= the lower, the lower if t >=
    the higher, and otherwise corner. A guard bit that survives a subtraction means "not less".
    """
    differing = left ^ up
    test = ((left | guard) - up) & guard
    low = left ^ (differing & (test - (test >> 10)))
    high = low ^ differing
    threshold = corner * 3 + guard - left - up
    test = (threshold - high) & guard
    guess = corner ^ ((corner ^ low) & (test - (test >> 10)))
    test = (threshold - low - one) & guard
    return high ^ ((high ^ guess) & (test - (test >> 10)))
