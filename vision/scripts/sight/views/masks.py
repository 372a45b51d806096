"""Blacks out parts of an image. Masks apply to the source, so every view and stored copy has them."""

from __future__ import annotations

from collections.abc import Sequence

from sight.raster.encode import encode_png
from sight.views.boxes import format_box, parse_box
from sight.views.source import Source, image_id


def masked(source: Source, masks: Sequence[str]) -> Source:
    """A new image, with an id of its own, in which each box of `masks` is black."""
    header = source.header
    boxes = sorted({format_box(parse_box(mask, header.width, header.height)) for mask in masks})
    result = source.with_masks(masks)
    if source.pages <= 1 and not source.moving:
        result = Source(source.name, encode_png(result.decode()))
    result.id = image_id(" ".join([source.id, *boxes]).encode())
    result.notes = [*source.notes, f"masked {' and '.join(boxes)}"]
    if header.frames > source.pages and not source.moving:
        result.notes.append(f"frame 1 of {header.frames}")
    return result
