"""Shrinks a JPEG and turns it upright, by the quickest means at hand."""

from __future__ import annotations

from sight.raster.header import read_intact_header
from sight.raster.image import Image
from sight.raster.limits import check_size

CONVERTER_PIXELS = 2_000_000  # below this, starting a program saves little


def shrink_jpeg(data: bytes, width: int, height: int, quality: int = 85) -> tuple[bytes, Image]:
    """Return a JPEG of the given upright size with no metadata, and a grey copy of its pixels."""
    check_size(width, height)
    header = read_intact_header(data)
    if header.portable and header.width * header.height >= CONVERTER_PIXELS:
        from sight.raster.foreign.jpeg_shrink import shrink_with_converter

        if result := shrink_with_converter(data, header, (width, height), quality):
            return result
    from sight.raster.jpeg.shrink import shrink_planes

    return shrink_planes(data, header.orientation, width, height, quality)
