"""The colour profile of a PNG, JPEG or WebP, where it is not sRGB. Decoded pixels stay as they are stored."""

from __future__ import annotations

import zlib
from typing import NamedTuple

from sight.raster.color_space import SRGB_PRIMARIES, ColorSpace, Curve, Primaries, srgb_curve, to_xyz
from sight.raster.header import format_of
from sight.raster.icc import read_icc
from sight.raster.jpeg import structure as jpeg
from sight.raster.png.structure import GREY, Png, chunk
from sight.raster.webp.structure import Webp

MAX_PROFILE_BYTES = 4_000_000
_JPEG_PREFIX = b"ICC_PROFILE\0"
_JPEG_PART_BYTES = 65_000
_PNG_HEADER_END = 33
# The code points of ITU-T H.273, which a PNG's cICP chunk holds.
_PRIMARIES: dict[int, tuple[str, Primaries]] = {
    1: ("BT.709", SRGB_PRIMARIES),
    9: ("BT.2020", ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046))),
    12: ("Display P3", ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))),
}
_CURVES: dict[int, tuple[str, Curve]] = {
    4: (", gamma 2.2", lambda value: value**2.2),
    8: (", linear", lambda value: value),
    13: ("", srgb_curve),
}


class ColorProfile(NamedTuple):
    """`space` is None if colours cannot be converted: HDR, CMYK, look-up tables or a damaged profile."""

    name: str
    space: ColorSpace | None

    def srgb_hex(self, color: str) -> str | None:
        """#rrggbb or #rrggbbaa as stored, to the same in sRGB."""
        if self.space is None:
            return None
        return "#" + bytes(self.space.to_srgb(bytes.fromhex(color[1:7]))).hex() + color[7:]


def read_profile(data: bytes) -> ColorProfile | None:
    """None for a file that is sRGB or says nothing. `data` must have passed `read_header`."""
    codes, icc = _embedded(data)
    if not (codes or icc):
        return None
    profile = _from_codes(codes) if codes else ColorProfile(*read_icc(icc))
    is_srgb = profile.space.is_srgb() if profile.space else profile.name.startswith("sRGB")
    return None if is_srgb else profile


def with_profile_of(original: bytes, encoded: bytes) -> bytes:
    """Give a PNG or JPEG from our encoders the RGB profile of the file that its pixels came from."""
    codes, icc = _embedded(original)
    icc = icc if icc[16:20] == b"RGB " else b""
    if not (codes or icc) or read_profile(original) is None:
        return encoded
    if format_of(encoded) == "png":
        added = chunk(b"cICP", codes) if codes else b""
        if icc and Png(encoded).kind != GREY:
            added += chunk(b"iCCP", b"profile\0\0" + zlib.compress(icc))
        return encoded[:_PNG_HEADER_END] + added + encoded[_PNG_HEADER_END:]
    parts = [icc[at : at + _JPEG_PART_BYTES] for at in range(0, len(icc), _JPEG_PART_BYTES)]
    added = b"".join(
        jpeg.segment(jpeg.PROFILE, _JPEG_PREFIX + bytes([number, len(parts)]) + part)
        for number, part in enumerate(parts, 1)
    )
    at = jpeg.Jpeg(encoded).segments[0].end
    return encoded[:at] + added + encoded[at:]


def _embedded(data: bytes) -> tuple[bytes, bytes]:
    """The cICP codes and the ICC profile. Either may be empty."""
    format = format_of(data)
    if format == "png":
        png = Png(data)
        packed = png.find(b"iCCP").partition(b"\0")[2][1:]
        try:
            return png.find(b"cICP")[:4], zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
        except zlib.error:
            return png.find(b"cICP")[:4], b"damaged"
    if format == "jpeg":
        bodies = [part.body for part in jpeg.Jpeg(data).segments if part.marker == jpeg.PROFILE]
        parts = sorted(body for body in bodies if body.startswith(_JPEG_PREFIX))  # by their numbers
        return b"", b"".join(part[len(_JPEG_PREFIX) + 2 :] for part in parts)[:MAX_PROFILE_BYTES]
    return b"", Webp(data).find(b"ICCP")[:MAX_PROFILE_BYTES] if format == "webp" else b""


def _from_codes(codes: bytes) -> ColorProfile:
    primaries, curve, matrix, full_range = codes.ljust(4, b"\0")
    if primaries not in _PRIMARIES or curve not in _CURVES or matrix or not full_range:
        hdr = " (HDR)" if curve in (16, 18) else ""
        return ColorProfile(f"cICP {'/'.join(map(str, codes))}{hdr}", None)
    (name, points), (ending, function) = _PRIMARIES[primaries], _CURVES[curve]
    return ColorProfile(name + ending, ColorSpace(to_xyz(points), [function] * 3))
