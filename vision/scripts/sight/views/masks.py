"""Masks are applied once, to the source, so that no view and no stored copy can miss one."""

from __future__ import annotations

from collections.abc import Sequence

from sight.raster import ops
from sight.raster.encode import encode_png
from sight.raster.image import Image
from sight.views.boxes import format_box, parse_box
from sight.views.source import Source, image_id


def masked(source: Source, masks: Sequence[str]) -> Source:
    """A new image, with an id of its own, in which each box of `masks` is black."""
    header = source.header
    boxes = sorted({format_box(parse_box(mask, header.width, header.height)) for mask in masks})
    if source.pages > 1:
        result = Source(source.name, source.data)
        result.page_masks = tuple(masks)
    else:
        result = Source(source.name, encode_png(black_out(source.decode(), masks)))
    result.id = image_id(" ".join([source.id, *boxes]).encode())
    result.notes = [*source.notes, f"masked {' and '.join(boxes)}"]
    if header.frames > source.pages:
        result.notes.append(f"frame 1 of {header.frames}")
    return result


def black_out(image: Image, masks: Sequence[str]) -> Image:
    for mask in masks:
        image = ops.fill(image, parse_box(mask, image.width, image.height))
    return image
