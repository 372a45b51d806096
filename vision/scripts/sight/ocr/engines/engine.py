"""What every OCR engine offers, and the checking of what its program prints."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from sight.ocr.page import Words
from sight.programs import ProgramError
from sight.raster.image import Image
from sight.raster.text_line import PlacedText

RUBBISH = "its output is not a list of words"


class Recognized(NamedTuple):
    lines: list[Words]  # in no order, with boxes in pixels of the picture that was given
    scripts: set[str]  # those that the engine could read this time


class Engine:
    """Methods raise ProgramError. `languages` are the user's, and may be empty."""

    name: str
    sure = 0.9  # from this confidence, a word is seldom wrong
    legible = 0.5  # below this, a line is more likely an icon or another script than text

    def __init__(self, program: str, languages: list[str], seconds: float) -> None:
        self.program = program
        self.languages = languages
        self.seconds = seconds

    def missing_languages(self) -> list[str]:
        """Those of the user's languages that it cannot read."""
        raise NotImplementedError

    def recognize(self, image: Image, text_height: float, spot: bool = False) -> Recognized:
        """Reads an RGB picture whose small print is about this high. A `spot` is one line, to be enlarged."""
        raise NotImplementedError

    def version(self) -> str:
        """Changes when the engine is updated, so that cached readings are made again."""
        return f"{self.program} {os.path.getmtime(self.program) if os.path.exists(self.program) else ''}"

    def close(self) -> None:
        """Ends what it keeps running."""


def placed(text: object, edges: list[float], confidence: float | None, image: Image, scale: float) -> Words:
    """A word, from a picture that was enlarged by `scale`; or no word, if it is blank or has no area."""
    if not isinstance(text, str) or not (confidence is None or 0 <= confidence <= 1.001):
        raise ValueError(text)
    left, top, right, bottom = (
        min(max(round(edge / scale), 0), side) for edge, side in zip(edges, image.size * 2)
    )
    text = "".join(filter(str.isprintable, text)).strip()
    box = left, top, max(right, min(left + 1, image.width)), max(bottom, min(top + 1, image.height))
    if not text or box[0] == box[2] or box[1] == box[3]:
        return []
    return [PlacedText(text, box, confidence and round(confidence, 2))]


def parse_lines(output: bytes, image: Image, scale: float = 1) -> list[Words]:
    """Reads an adapter's JSON: a list of lines, each a list of [text, left, top, right, bottom, confidence]."""
    try:
        lines = json.loads(output)
        if not isinstance(lines, list):
            raise ValueError(lines)
        parsed = [
            [word for text, *edges, sure in line for word in placed(text, edges, sure, image, scale)]
            for line in lines
        ]
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ProgramError(RUBBISH) from None
    return [words for words in parsed if words]
