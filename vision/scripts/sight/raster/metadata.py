"""Removes private metadata from a file without re-encoding its pixels."""

from __future__ import annotations

from sight.errors import ImageError
from sight.raster.exif import orientation_only
from sight.raster.header import read_intact_header, structure_module

STRIPPABLE = ("png", "jpeg", "webp", "gif")


def strip_private(data: bytes) -> bytes:
    """Keep only the coded pixels, colour profile and orientation. Unknown metadata is removed too."""
    header = read_intact_header(data)
    if not header.private:
        return data
    if header.format not in STRIPPABLE:
        raise ImageError(f"metadata cannot be removed from a {header.format.upper()} without converting it")
    exif = orientation_only(header.orientation) if header.orientation != 1 else b""
    stripped: bytes = structure_module(header.format).strip_private(data, exif)
    return stripped
