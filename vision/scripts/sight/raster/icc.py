"""Reads an ICC profile's name and, for the kind that screens and cameras use, its matrix and curves."""

from __future__ import annotations

import struct

from sight.raster.color_space import SRGB_PRIMARIES, ColorSpace, Curve, to_xyz

_MOST_TAGS = 200
_NAME_LENGTH = 80
_PARAMETER_COUNTS = (1, 3, 4, 5, 7)  # for each type of parametric curve


def read_icc(profile: bytes) -> tuple[str, ColorSpace | None]:
    """The space is None for a profile that is damaged, is not RGB or grey, or has only look-up tables."""
    name = "unnamed profile"
    try:
        tags = _tags(profile)
        name = _name(tags.get(b"desc", b"")) or name
        if profile[16:24] == b"GRAYXYZ ":
            return name, ColorSpace(to_xyz(SRGB_PRIMARIES), [_curve(tags[b"kTRC"])] * 3)
        if profile[16:24] != b"RGB XYZ ":
            return name, None
        columns = [_fixed(tags[channel + b"XYZ"], 8, 3) for channel in (b"r", b"g", b"b")]
        curves = [_curve(tags[channel + b"TRC"]) for channel in (b"r", b"g", b"b")]
        return name, ColorSpace(list(zip(*columns)), curves)
    except (struct.error, LookupError, ArithmeticError):
        return name, None


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, 128)
    entries = (struct.unpack_from(">4sII", profile, 132 + 12 * at) for at in range(min(count, _MOST_TAGS)))
    wanted = (b"desc", b"XYZ", b"TRC")
    places = {name: (start, size) for name, start, size in entries if name.endswith(wanted)}
    return {name: profile[start : start + min(size, 1 << 18)] for name, (start, size) in places.items()}


def _name(tag: bytes) -> str:
    if tag.startswith(b"mluc"):  # the first of several languages
        size, start = struct.unpack_from(">II", tag, 20)
        text = tag[start : start + size].decode("utf-16-be", "replace")
    else:
        text = tag[12:].decode("latin-1")
    return "".join(filter(str.isprintable, text.partition("\0")[0][:_NAME_LENGTH])).strip()


def _fixed(tag: bytes, at: int, count: int) -> list[float]:
    return [value / 65536 for value in struct.unpack_from(f">{count}i", tag, at)]


def _curve(tag: bytes) -> Curve:
    if tag.startswith(b"para"):
        kind = int.from_bytes(tag[8:10], "big")
        gamma, a, b, c, d, e, f = (*_fixed(tag, 12, _PARAMETER_COUNTS[kind]), *[0.0] * 6)[:7]
        if kind == 0:
            a = 1
        elif kind == 2:  # its fourth number is an offset, and it has no straight part
            c, e = 0, c
        return lambda value: float(max(0, a * value + b) ** gamma) + e if value >= d else c * value + f
    count: int = struct.unpack_from(">I", tag, 8)[0]
    table: tuple[int, ...] = struct.unpack_from(f">{count}H", tag, 12)
    if count < 2:
        return lambda value: float(value ** (table[0] / 256 if table else 1))

    def interpolated(value: float) -> float:
        at = min(int(value * (count - 1)), count - 2)
        return (table[at] + (table[at + 1] - table[at]) * (value * (count - 1) - at)) / 65535

    return interpolated
