"""Finds damage without decoding pixels."""

from __future__ import annotations

from sight.raster.image import Header
from sight.raster.limits import damaged


def verify(data: bytes, header: Header) -> None:
    """Raises ImageError if the file is cut short, or is a PNG that fails its checks."""
    if header.damage:
        raise damaged(header.format, header.damage)
    if header.format == "png":
        from sight.raster.png import structure

        structure.verify(data)
