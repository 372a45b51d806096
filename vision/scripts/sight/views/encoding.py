"""Encodes pixels as a view that any endpoint accepts: PNG or JPEG, not too small, within the byte budget."""

from __future__ import annotations

import math

from sight.raster import ops
from sight.raster.encode import encode_jpeg, encode_png
from sight.raster.image import Box, Color, Image
from sight.raster.resize import resize
from sight.views.sizes import BYTE_BUDGET, PADDED_SIDE, scaled
from sight.views.view import View

# A PNG with more bytes per pixel than this is probably a photo, and is much smaller as a JPEG.
PHOTO_BYTES_PER_PIXEL = 1.0
SMALL_FILE = 300_000
SHRINK_STEP = 0.7


def encode_view(
    image: Image,
    box: Box,
    label: str,
    page: int = 1,
    *,
    lossy: bool = False,
    budget: int = BYTE_BUDGET,
    canvas: tuple[int, int] = (PADDED_SIDE, PADDED_SIDE),
) -> View:
    """Encode `image`, which shows `box` of the source, padding it to at least the size of `canvas`."""
    padded = image
    if image.width < canvas[0] or image.height < canvas[1]:
        padded = ops.pad(image, *canvas, corner_color(image))
    data, mime = _encode(padded, lossy, budget)
    if len(data) > budget and max(image.size) > 4 * PADDED_SIDE:
        smaller = resize(image, *scaled(image.size, min(0.9, math.sqrt(budget / len(data)))))
        return encode_view(smaller, box, label, page, lossy=True, budget=budget)
    view = View(data, mime, padded.size, box, label, page)
    view.content = image.size
    return view


def shrunk(view: View) -> View:
    """Return a smaller copy of a view that the endpoint rejected as too large."""
    from sight.raster.decode import decode

    image = ops.flatten(decode(view.data), (255, 255, 255))
    image = resize(image, *scaled(image.size, SHRINK_STEP))
    options = [encode_view(image, view.box, view.label, view.page, lossy=lossy) for lossy in (False, True)]
    smaller = min(options, key=lambda option: len(option.data))
    smaller.content = scaled(view.content, smaller.content[0] / view.width)
    return smaller


def corner_color(image: Image) -> Color:
    red, green, blue = (image.rows[-1][-image.channels :] * 3)[:3]
    return red, green, blue


def _encode(image: Image, lossy: bool, budget: int) -> tuple[bytes, str]:
    png = b"" if lossy else encode_png(image)
    if png and len(png) <= min(budget, max(SMALL_FILE, PHOTO_BYTES_PER_PIXEL * image.width * image.height)):
        return png, "image/png"
    jpeg = encode_jpeg(image, 90)
    if len(jpeg) > budget:
        jpeg = encode_jpeg(image, 70)
    return (png, "image/png") if png and len(png) <= len(jpeg) else (jpeg, "image/jpeg")
