"""Reads a page with the best engine that can, and copes with engines that fail."""

from __future__ import annotations

import threading
from collections.abc import Callable

from sight.ocr.engines.engine import Engine
from sight.ocr.engines.rapidocr import RapidOcr
from sight.ocr.engines.tesseract import Tesseract
from sight.ocr.page import PageText, text_length
from sight.ocr.recognize import read_picture
from sight.programs import ProgramError
from sight.raster import ops
from sight.raster.boxes import clamp, rounded
from sight.raster.image import Box, Image
from sight.views.backdrop import choose_backdrop
from sight.views.source import Source

_CLASSES: dict[str, type[Engine]] = {"rapidocr": RapidOcr, "tesseract": Tesseract}
_MOSTLY_READ = 0.2  # with more than this share unread, the next engine may know the script
_MOST_FAILURES = 2
_PHOTO_SIDE = 1400  # a JPEG is decoded smaller, which is much faster, if its short side stays this long


class EngineChain:
    """The engines that may be used, best first. May be shared by threads."""

    def __init__(
        self, programs: dict[str, str], languages: list[str], seconds: float, warn: Callable[[str], None]
    ) -> None:
        self._engines = [_CLASSES[name](program, languages, seconds) for name, program in programs.items()]
        self._warn = warn
        self._failures = dict.fromkeys(programs, 0)
        self._lock = threading.Lock()
        self._decoded: list[tuple[tuple[str, int], Image, float]] = []

    def version(self) -> str:
        return " ".join(engine.version() for engine in self._engines)

    def read(self, source: Source, page: int, region: Box | None, spot: bool) -> tuple[PageText | None, bool]:
        """The text, and whether it may be cached."""
        image, scale = self._pixels(source, page)
        box = (
            clamp(rounded([edge / scale for edge in region]), *image.size) if region else (0, 0, *image.size)
        )
        height = box[3] - box[1]
        if spot:
            box = clamp(
                (box[0] - height, box[1] - height // 2, box[2] + height, box[3] + height // 2), *image.size
            )
        if box[0] >= box[2] or box[1] >= box[3]:
            return None, False
        part, place = ops.crop(image, box), (box[0] * scale, box[1] * scale, scale)
        best, whole = None, True
        for engine in self._engines:
            if self._failures[engine.name] >= _MOST_FAILURES:
                continue
            try:
                text = read_picture(engine, part, place, height if spot else 0)
            except ProgramError as error:
                self._failures[engine.name] += 1
                self._warn(f"warning: the OCR engine {engine.name} failed: {error}")
                whole = False
                continue
            if best is None or text_length(text.line_words) > 1.2 * text_length(best.line_words):
                best = text
            if spot or best.unread_share <= _MOSTLY_READ:
                break
        return best, whole

    def read_with_all(self, source: Source, page: int) -> list[PageText]:
        image, scale = self._pixels(source, page)
        return [read_picture(engine, image, (0, 0, scale)) for engine in self._engines]

    def close(self) -> None:
        for engine in self._engines:
            engine.close()

    def _pixels(self, source: Source, page: int) -> tuple[Image, float]:
        """The page as RGB with its masks, and the source's pixels for each of its own. The last few are kept."""
        with self._lock:
            for key, image, scale in self._decoded:
                if key == (source.id, page):
                    return image, scale
        header = source.header
        shrinks = header.format == "jpeg" and not source.page_masks
        sides = sorted((header.width, header.height))
        image = source.decode(_PHOTO_SIDE * sides[1] // sides[0] if shrinks else None, page)
        image = ops.flatten(image, (255, 255, 255) if ops.is_opaque(image) else choose_backdrop(image)[1])
        scale = header.width / image.width if shrinks else 1
        with self._lock:
            self._decoded = [((source.id, page), image, scale), *self._decoded[:2]]
        return image, scale
