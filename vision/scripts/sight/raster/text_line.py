"""A line of text in a picture, whether a model or an OCR engine read it."""

from __future__ import annotations

from typing import NamedTuple

from sight.raster.image import Box


class TextLine(NamedTuple):
    text: str
    box: Box | None = None  # in pixels of the source image
    confidence: float | None = None  # from 0 to 1


class PlacedText(TextLine):
    """A line or a word whose box is known, as it always is from OCR."""

    __slots__ = ()
    box: Box
