"""Decodes through a converter.

Converters disagree on whether to apply an orientation. So each gets a copy of the file that states none,
and the turn is made here.
"""

from __future__ import annotations

from sight.raster import ops
from sight.raster.foreign import heif, pdf, svg, tiff
from sight.raster.foreign.programs import Job, convert
from sight.raster.image import Header, Image
from sight.raster.jpeg import structure as jpeg


def decode_foreign(data: bytes, header: Header, page: int) -> Image:
    if header.format == "pdf":
        size, dpi = pdf.page_layout(data, page)
        return convert(Job("pdf", data, size, page=page, dpi=dpi))
    if header.format == "svg":
        return convert(Job("svg", svg.self_contained(data), (header.width, header.height), has_alpha=True))
    depth = 8
    if header.format == "tiff":
        data, header, depth = tiff.single_page(data, page)
    elif header.format == "jpeg":
        data = jpeg.strip_private(data, exif=b"")
    else:
        return ops.upright(_decode_heif(data, header), header.orientation)
    size = (header.height, header.width) if header.orientation >= 5 else (header.width, header.height)
    image = convert(Job(header.format, data, size, header.has_alpha, depth=depth))
    return ops.upright(image, header.orientation)


def _decode_heif(data: bytes, header: Header) -> Image:
    file = heif.Heif(data)
    left, top, right, bottom = file.visible
    size = right - left, bottom - top
    image = convert(Job(header.format, file.unturned(), size, header.has_alpha, other_size=file.coded_size))
    return image if image.size == size else ops.crop(image, file.visible)  # not all converters crop
