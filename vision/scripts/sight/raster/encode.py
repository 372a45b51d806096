"""Encodes pixels as PNG or JPEG. Each encoder is imported only when it is used."""

from __future__ import annotations

from sight.raster.image import Image


def encode_png(image: Image) -> bytes:
    from sight.raster.png import encoder

    return encoder.encode_png(image)


def encode_jpeg(image: Image, quality: int = 85) -> bytes:
    """Encode a baseline JPEG, grey or 4:2:0 colour. Transparency is flattened onto white."""
    from sight.raster.jpeg import encoder

    return encoder.encode_jpeg(image, quality)
