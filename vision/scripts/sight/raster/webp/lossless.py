"""Lossless WebP: undoes the transforms that were applied before entropy coding."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby

from sight.raster.lanes import Bytewise
from sight.raster.rows import from_palette, interleave, map_rows, separate, unpack_bits
from sight.raster.webp.entropy import BitReader, blocks_in, not_valid

_PREDICTION, _CROSS_COLOR, _SUBTRACT_GREEN = 0, 1, 2  # 3 is a palette
_BLACK = 0xFF000000
_FROM_ABOVE, _SELECT, _GRADIENT = 2, 11, 12

Rows = list[bytes]  # blue, green, red, alpha


def decode_stream(data: bytes, width: int, height: int) -> Rows:
    """`data` starts after the size fields."""
    reader = BitReader(data)
    steps: dict[int, Callable[[Rows], Rows]] = {}
    while reader.read(1):
        kind = reader.read(2)
        if kind in steps:
            raise not_valid()
        if kind in (_PREDICTION, _CROSS_COLOR):
            bits = reader.read(3) + 2
            blocks = reader.image(blocks_in(width, bits), blocks_in(height, bits))
            steps[kind] = partial(
                _undo_prediction if kind == _PREDICTION else _undo_cross_color, blocks, bits
            )
        elif kind == _SUBTRACT_GREEN:
            steps[kind] = _add_green
        else:
            colors = reader.read(8) + 1
            palette = Bytewise(4 * colors).running_sum(reader.image(colors, 1).tobytes(), 4)
            depth = next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)
            steps[kind] = partial(_look_up, palette, depth, width)
            width = blocks_in(width * depth, 3)
    pixels = reader.image(width, height, main=True)
    rows = map_rows(bytes, (pixels[at : at + width].tobytes() for at in range(0, len(pixels), width)))
    del pixels
    for step in reversed(steps.values()):
        rows = step(rows)
    return rows


def _look_up(palette: bytes, depth: int, width: int, rows: Rows) -> Rows:
    indexes = map_rows(lambda row: unpack_bits(row[1::4], depth, width, low_first=True), rows)
    return from_palette(indexes, width, separate(palette.ljust(1024, b"\0"), 4)).rows


def _add_green(rows: Rows) -> Rows:
    bytewise, zeros = Bytewise(len(rows[0])), bytes(len(rows[0]) // 4)
    return map_rows(lambda row: bytewise.add_rows(row, interleave([row[1::4], zeros] * 2)), rows)


def _spans(blocks: Sequence[int], bits: int, width: int, mask: int) -> Iterator[list[tuple[int, int, int]]]:
    """For each row of pixels: the stretches of equal blocks, as their value, start and end."""
    per_row = blocks_in(width, bits)
    for at in range(0, len(blocks), per_row):
        spans, start = [], 0
        for value, run in groupby(block & mask for block in blocks[at : at + per_row]):
            end = min(width, start + (len(list(run)) << bits))
            spans.append((value, start, end))
            start = end
        yield from [spans] * (1 << bits)


@cache
def _scaled_by(factor: int) -> bytes:
    """Build a table that multiplies a signed byte by the signed `factor` / 32."""
    return bytes((((factor ^ 128) - 128) * ((value ^ 128) - 128) >> 5) & 255 for value in range(256))


def _undo_cross_color(blocks: Sequence[int], bits: int, rows: Rows) -> Rows:
    width = len(rows[0]) // 4
    bytewise, done = Bytewise(width), []

    def plus(channel: bytes, source: bytes, shift: int, spans: list[tuple[int, int, int]]) -> bytes:
        parts = [source[start:end].translate(_scaled_by(value >> shift & 255)) for value, start, end in spans]
        return bytewise.add_rows(channel, b"".join(parts))

    for row, spans in zip(rows, _spans(blocks, bits, width, 0xFFFFFF)):
        blue, green, red, alpha = separate(row, 4)
        red = plus(red, green, 0, spans)
        blue = plus(plus(blue, green, 8, spans), red, 16, spans)
        done.append(interleave([blue, green, red, alpha]))
    return done


def _mean(a: int, b: int) -> int:
    return (((a ^ b) & 0xFEFEFEFE) >> 1) + (a & b)


def _distance(a: int, b: int) -> int:
    return (
        abs((a >> 24) - (b >> 24))
        + abs((a >> 16 & 255) - (b >> 16 & 255))
        + abs((a >> 8 & 255) - (b >> 8 & 255))
        + abs((a & 255) - (b & 255))
    )


def _select(left: int, up: int, corner: int, _: int) -> int:
    if up == corner or left == corner:
        return left if up == corner else up
    return left if _distance(up, corner) < _distance(left, corner) else up


def _gradient(left: int, up: int, corner: int, _: int) -> int:
    if up == corner or left == corner:
        return left if up == corner else up
    guess = 0
    for mask in (0xFF, 0xFF00, 0xFF0000, 0xFF000000):
        value = (left & mask) + (up & mask) - (corner & mask)
        guess |= 0 if value < 0 else mask if value > mask else value
    return guess


def _half_gradient(left: int, up: int, corner: int, _: int) -> int:
    mean, guess = _mean(left, up), 0
    if mean == corner:
        return mean
    for shift in (0, 8, 16, 24):
        value = mean >> shift & 255
        value += int((value - (corner >> shift & 255)) / 2)
        guess |= (0 if value < 0 else 255 if value > 255 else value) << shift
    return guess


# From the pixels to the left, above, above left and above right.
_PREDICTORS: dict[int, Callable[[int, int, int, int], int]] = {
    1: lambda left, up, corner, ahead: left,
    3: lambda left, up, corner, ahead: ahead,
    4: lambda left, up, corner, ahead: corner,
    5: lambda left, up, corner, ahead: _mean(_mean(left, ahead), up),
    6: lambda left, up, corner, ahead: _mean(left, corner),
    7: lambda left, up, corner, ahead: _mean(left, up),
    8: lambda left, up, corner, ahead: _mean(corner, up),
    9: lambda left, up, corner, ahead: _mean(up, ahead),
    10: lambda left, up, corner, ahead: _mean(_mean(left, corner), _mean(up, ahead)),
    _SELECT: _select,
    _GRADIENT: _gradient,
    13: _half_gradient,
}


def _undo_prediction(blocks: Sequence[int], bits: int, rows: Rows) -> Rows:
    width = len(rows[0]) // 4
    bytewise, zeros = Bytewise(4 * width), bytes(4 * width)
    done = [bytewise.running_sum(bytewise.add_rows(rows[0], _BLACK.to_bytes(4, "little")), 4)]
    spans_by_row = _spans(blocks, bits, width, 0xF00)
    next(spans_by_row)
    for stored, spans in zip(rows[1:], spans_by_row):
        residuals, above = array("I", stored), array("I", done[-1])
        row = array("I", bytewise.add_rows(stored, done[-1]))  # correct where predicted from above
        above.append(row[0])  # the last pixel's upper right is this row's first
        for value, start, end in spans:
            mode, start = value >> 8, start or 1
            if mode == _FROM_ABOVE or start == end:
                continue
            predict, left = _PREDICTORS.get(mode), row[start - 1]
            if predict and left == above[start - 1] and zeros.startswith(stored[4 * start : 4 * end]):
                flat = above[start : end + 1].count(left) > end - start
                if flat or mode in (_SELECT, _GRADIENT):  # the prediction equals the row above
                    continue
            neighbours = zip(
                residuals[start:end], above[start:end], above[start - 1 : end], above[start + 1 : end + 1]
            )
            for x, (residual, up, corner, ahead) in enumerate(neighbours, start):
                left = predict(left, up, corner, ahead) if predict else _BLACK
                if residual:
                    left = ((left & 0x7F7F7F7F) + (residual & 0x7F7F7F7F)) ^ ((left ^ residual) & 0x80808080)
                row[x] = left
        done.append(row.tobytes())
    return done
