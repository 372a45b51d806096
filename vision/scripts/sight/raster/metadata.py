"""Removes what a file holds besides its picture."""

from __future__ import annotations

from sight.errors import ImageError
from sight.raster.exif import orientation_only
from sight.raster.header import read_header, structure_module
from sight.raster.limits import damaged

STRIPPABLE = ("png", "jpeg", "webp", "gif")


def strip_private(data: bytes) -> bytes:
    """The same coded pixels, colour profile and orientation, and nothing else.

    What stays is chosen from a list, so a kind of metadata that is unknown here goes too.
    """
    header = read_header(data)
    if header.damage:
        raise damaged(header.format, header.damage)
    if not header.private:
        return data
    if header.format not in STRIPPABLE:
        raise ImageError(f"metadata cannot be removed from a {header.format.upper()} without converting it")
    exif = orientation_only(header.orientation) if header.orientation != 1 else b""
    stripped: bytes = structure_module(header.format).strip_private(data, exif)
    return stripped
