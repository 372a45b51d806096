"""The prefix codes and back references of lossless WebP (RFC 9649)."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from sight.errors import ImageError
from sight.raster.limits import damaged

_LENGTH_CODE_ORDER = (17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
_REPEATS = {16: (2, 3), 17: (3, 3), 18: (7, 11)}  # extra bits, and the least count
_FIRST_LENGTH, _FIRST_CACHED, _DISTANCE_SYMBOLS = 256, 280, 40
_MAX_CACHE_BITS = 11
_CACHE_MULTIPLIER = 0x1E35A7BD
_MAX_TABLE_ENTRIES = 1 << 23  # in all of a picture's codes; encoders stay far below
# The 120 short distances are the nearest earlier pixels, as (left, up), nearest first.
_NEIGHBOURS = sorted(
    ((left, up) for up in range(8) for left in range(-7, 9) if up or left > 0),
    key=lambda place: (place[0] ** 2 + place[1] ** 2, -place[1], -place[0]),
)

Table = list[tuple[int, int]]  # indexed by the next bits; gives a symbol and its length


def not_valid() -> ImageError:
    return damaged("webp", "its pixel data is not valid")


def blocks_in(size: int, bits: int) -> int:
    return -(-size >> bits)


class BitReader:
    """Reads bits, lowest first. Reading past the end gives zeros, and `check_end` then raises."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = self.buffer = self.held = 0
        self.table_entries = 0

    def check_end(self) -> None:
        if 8 * self.at - self.held > 8 * len(self.data):
            raise damaged("webp", "its pixel data ends before the picture does")

    def _peek(self) -> int:
        if self.held < 32:
            self.check_end()
            self.buffer |= int.from_bytes(self.data[self.at : self.at + 4], "little") << self.held
            self.at += 4
            self.held += 32
        return self.buffer

    def read(self, count: int) -> int:
        value = self._peek() & (1 << count) - 1
        self.buffer >>= count
        self.held -= count
        return value

    def _symbol(self, table: Table) -> int:
        symbol, length = table[self._peek() & len(table) - 1]
        self.read(length)
        return symbol

    def _code(self, alphabet: int) -> Table:
        if self.read(1):
            count = self.read(1) + 1
            symbols = [self.read(8 if self.read(1) else 1)] + [self.read(8) for _ in range(count - 1)]
            return _table({symbol: 1 for symbol in symbols if symbol < alphabet})
        length_code = _table({symbol: self.read(3) for symbol in _LENGTH_CODE_ORDER[: 4 + self.read(4)]})
        tokens = 2 + self.read(2 + 2 * self.read(3)) if self.read(1) else alphabet
        lengths: list[int] = []
        previous = 8
        while tokens and len(lengths) < alphabet:
            tokens -= 1
            token = self._symbol(length_code)
            if token in _REPEATS:
                extra, least = _REPEATS[token]
                lengths += [previous if token == 16 else 0] * (least + self.read(extra))
            else:
                lengths.append(token)
                previous = token or previous
        table = _table(dict(enumerate(lengths)))
        self.table_entries += len(table) + len(lengths)
        if len(lengths) > alphabet or self.table_entries > _MAX_TABLE_ENTRIES:
            raise not_valid()
        return table

    def image(self, width: int, height: int, *, main: bool = False) -> array[int]:
        """ARGB values. Only the main image may use different codes in different blocks."""
        cache_bits = 0
        if self.read(1):
            cache_bits = self.read(4)
            if not 1 <= cache_bits <= _MAX_CACHE_BITS:
                raise not_valid()
        block_bits, choices = max(width, height).bit_length(), [0]
        if main and self.read(1):
            block_bits = self.read(3) + 2
            blocks = self.image(blocks_in(width, block_bits), blocks_in(height, block_bits))
            choices = [value >> 8 & 0xFFFF for value in blocks]
        alphabets = (_FIRST_CACHED + (1 << cache_bits if cache_bits else 0), 256, 256, 256, _DISTANCE_SYMBOLS)
        groups = [[self._code(alphabet) for alphabet in alphabets] for _ in range(max(choices) + 1)]
        pixels = self._pixels(width, height, [groups[choice] for choice in choices], block_bits, cache_bits)
        self.check_end()
        if len(pixels) != width * height:
            raise not_valid()
        return pixels

    def _pixels(
        self, width: int, height: int, groups: Sequence[list[Table]], block_bits: int, cache_bits: int
    ) -> array[int]:
        pixels, done, total, block_end = array("I"), 0, width * height, 0
        cache, cached, cache_shift = [0] * (1 << cache_bits), 0, 32 - cache_bits
        distances = [max(1, left + up * width) for left, up in _NEIGHBOURS]
        data, at, buffer, held = self.data, self.at, self.buffer, self.held
        while done < total:
            if done >= block_end:
                y, x = divmod(done, width)
                block_end = done - x + min(width, (x | (1 << block_bits) - 1) + 1)
                group = groups[(y >> block_bits) * blocks_in(width, block_bits) + (x >> block_bits)]
                greens, reds, blues, alphas, distance_code = group
                green_mask, red_mask, blue_mask, alpha_mask, distance_mask = [
                    len(table) - 1 for table in group
                ]
            if held < 60:  # the most that one pixel or one reference takes
                if at > len(data) + 16:
                    break
                buffer |= int.from_bytes(data[at : at + 8], "little") << held
                at += 8
                held += 64
            symbol, used = greens[buffer & green_mask]
            buffer >>= used
            held -= used
            if symbol < _FIRST_LENGTH:
                red, red_bits = reds[buffer & red_mask]
                buffer >>= red_bits
                blue, blue_bits = blues[buffer & blue_mask]
                buffer >>= blue_bits
                alpha, alpha_bits = alphas[buffer & alpha_mask]
                buffer >>= alpha_bits
                held -= red_bits + blue_bits + alpha_bits
                pixels.append(alpha << 24 | red << 16 | symbol << 8 | blue)
                if not used and not (red_bits or blue_bits or alpha_bits):  # codes of no bits: a flat block
                    pixels += pixels[-1:] * (block_end - done - 1)
                    done = block_end - 1
                done += 1
            elif symbol < _FIRST_CACHED:
                length, length_bits = _with_extra_bits(symbol - _FIRST_LENGTH, buffer)
                symbol, used = distance_code[buffer >> length_bits & distance_mask]
                distance, distance_bits = _with_extra_bits(symbol, buffer >> length_bits + used)
                used += length_bits + distance_bits
                buffer >>= used
                held -= used
                distance = (
                    distances[distance - 1] if distance <= len(distances) else distance - len(distances)
                )
                if distance > done:
                    raise not_valid()
                copied = pixels[done - distance : done - distance + length]
                pixels += copied if length <= distance else (copied * (length // distance + 1))[:length]
                done += length
            else:
                # The colour cache is updated only when it is read. The last of equal pixels wins.
                fresh = pixels[cached:done]
                for value in fresh if len(fresh) < 32 else reversed(dict.fromkeys(reversed(fresh))):
                    cache[(value * _CACHE_MULTIPLIER & 0xFFFFFFFF) >> cache_shift] = value
                pixels.append(cache[symbol - _FIRST_CACHED])
                cached = done
                done += 1
        self.at, self.buffer, self.held = at, buffer, held
        return pixels


def _with_extra_bits(symbol: int, bits: int) -> tuple[int, int]:
    """A length or distance, and how many of `bits` it took."""
    if symbol < 4:
        return symbol + 1, 0
    extra = symbol - 2 >> 1
    return (2 + (symbol & 1) << extra) + (bits & (1 << extra) - 1) + 1, extra


def _table(lengths: dict[int, int]) -> Table:
    used = sorted((length, symbol) for symbol, length in lengths.items() if length)
    if len(used) == 1:
        return [(used[0][1], 0)]
    longest = used[-1][0] if used else 0
    if sum(1 << longest - length for length, _ in used) != 1 << longest:
        raise not_valid()
    table, code = [(0, 0)] * (1 << longest), 0
    for length, symbol in used:
        first = int(format(code, f"0{longest}b")[::-1], 2)  # codes are stored highest bit first
        table[first :: 1 << length] = [(symbol, length)] * (1 << longest - length)
        code += 1 << longest - length
    return table
