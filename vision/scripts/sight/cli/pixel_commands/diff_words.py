"""Gives `diff --explain` the words of its two pictures, where an OCR engine is present."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache

from sight.cli.console import note
from sight.measure.explain.geometry import BoxIndex
from sight.measure.explain.readings import WordReader
from sight.model.settings import load_settings
from sight.raster.image import Box
from sight.raster.text_line import PlacedText
from sight.runner.ocr import open_ocr
from sight.views.source import Source


@contextmanager
def word_reader(sources: Sequence[Source], page: int) -> Iterator[WordReader | None]:
    """Nothing is read until it is asked for, and nothing is stored."""
    with closing(open_ocr(load_settings(), None, note)) as reader:

        @cache
        def words(side: int, spot: Box | None) -> Sequence[PlacedText]:
            text = reader.reread(sources[side], page, spot) if spot else reader.read(sources[side], page)
            return text.words if text else []

        @cache
        def index(side: int) -> BoxIndex:
            return BoxIndex(word.box for word in words(side, None))

        def read(side: int, box: Box, enlarged: bool) -> Sequence[PlacedText]:
            if enlarged:
                return words(side, box)
            return [words(side, None)[at] for at in index(side).touching(box)]

        yield read if any(map(reader.can_read, sources)) else None
