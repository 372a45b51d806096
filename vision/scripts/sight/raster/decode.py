"""Decodes image files to upright pixels. Each codec is imported only when a file needs it."""

from __future__ import annotations

import struct

from sight.errors import ImageError
from sight.raster import ops
from sight.raster.header import read_intact_header
from sight.raster.image import VIDEO_FORMATS, Header, Image
from sight.raster.limits import damaged


def decode(data: bytes, *, at_least: int | None = None, page: int = 1) -> Image:
    """Return the upright picture: the given page of a PDF or TIFF, or frame of an animation or video.

    With `at_least`, a JPEG may be decoded at 1/2, 1/4 or 1/8 size, keeping its long side at least that long.
    Raises NoConverterError if the format needs a program that is not installed.
    """
    header = read_intact_header(data)
    count = header.frames if header.moving else header.pages
    if not 1 <= page <= count:
        if page <= header.frames:
            raise ImageError(f"only the first picture of this {header.format.upper()} can be read")
        raise ImageError(f"there is no {'frame' if header.moving else 'page'} {page}: the file has {count}")
    if header.format in VIDEO_FORMATS or (header.moving and page > 1):
        from sight.raster.animation import open_frames

        (frame,) = open_frames(data, header).frames([page])
        return frame
    try:
        image = _decode_here(data, header, at_least)
    except (struct.error, IndexError):
        raise damaged(header.format, "its pixel data is cut short or not valid") from None
    if image is None:
        from sight.raster.foreign.convert import decode_foreign

        image = decode_foreign(data, header, page)
    return image


def decode_alpha(data: bytes) -> Image | None:
    """The upright alpha plane, or None if there is none. Lossy WebP needs no converter for this."""
    header = read_intact_header(data)
    if not header.has_alpha:
        return None
    if header.format == "webp":
        from sight.raster.webp.decoder import decode_webp_alpha

        return ops.upright(decode_webp_alpha(data), header.orientation)
    image = decode(data)
    return ops.alpha_plane(image) if image.mode == "RGBA" else None


def _decode_here(data: bytes, header: Header, at_least: int | None) -> Image | None:
    """Decode with a built-in codec. Return None if the file needs a converter."""
    image: Image | None = None
    if header.format == "jpeg":
        from sight.raster.jpeg.decoder import decode_jpeg

        return decode_jpeg(data, header.orientation, at_least)
    if header.format == "png":
        from sight.raster.png.decoder import decode_png

        image = decode_png(data)
    elif header.format == "gif":
        from sight.raster.gif.decoder import decode_gif

        image = decode_gif(data)
    elif header.format == "webp":
        from sight.raster.webp.decoder import decode_webp

        image = decode_webp(data)
    elif header.format == "bmp":
        from sight.raster.bmp import decode_bmp

        image = decode_bmp(data)
    elif header.format == "ico":
        from sight.raster.ico import decode_ico

        image = decode_ico(data)
    return image and ops.upright(image, header.orientation)
