"""Decodes a file with an external converter program.

Converters disagree on whether to apply an orientation, so they get a copy with none and it is applied here.
"""

from __future__ import annotations

from sight.raster import ops
from sight.raster.foreign import heif, pdf, svg, tiff
from sight.raster.foreign.converters import Job, convert
from sight.raster.image import Header, Image
from sight.raster.jpeg import structure as jpeg


def decode_foreign(data: bytes, header: Header, page: int) -> Image:
    if header.format == "pdf":
        size, dpi = pdf.page_layout(data, page)
        return convert(Job("pdf", data, size, page=page, dpi=dpi))
    if header.format == "svg":
        return convert(Job("svg", svg.self_contained(data), (header.width, header.height), has_alpha=True))
    if header.format == "tiff":
        single = tiff.TiffPage(data, page)
        header, depth = single.header, 16 if single.depth == 16 else 8
        job = Job(
            "tiff", single.data, _stored_size(header), header.has_alpha, depth=depth, plain=single.is_plain
        )
        image = convert(job)
    elif header.format == "jpeg":
        image = convert(Job("jpeg", jpeg.strip_private(data, exif=b""), _stored_size(header)))
    else:
        image = _decode_heif(data, header)
    return ops.upright(image, header.orientation)


def _stored_size(header: Header) -> tuple[int, int]:
    return (header.height, header.width) if header.orientation >= 5 else (header.width, header.height)


def _decode_heif(data: bytes, header: Header) -> Image:
    file = heif.Heif(data)
    left, top, right, bottom = file.visible
    size = right - left, bottom - top
    image = convert(Job(header.format, file.unturned(), size, header.has_alpha, other_size=file.coded_size))
    return image if image.size == size else ops.crop(image, file.visible)  # not all converters crop
