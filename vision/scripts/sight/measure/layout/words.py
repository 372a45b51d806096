"""Gives the measured texts the words that an OCR engine read."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from sight.measure.layout.glyphs import read_glyphs
from sight.measure.layout.parts import LayoutText, Stroke
from sight.measure.layout.texts import IDEOGRAPH, SMALL_LETTER, GlyphLine, measure_text
from sight.raster.boxes import box_area, clamp, enclosing, shared_area
from sight.raster.image import Image
from sight.raster.text_line import PlacedText

SURE = 0.8
_SQUARE_SCRIPTS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # kana, Chinese characters and hangul
_ONLY_SMALL_LETTERS = re.compile(r"[acegmnopqrsuvwxyz\s.,:;=+-]+")


def add_words(
    image: Image, texts: list[LayoutText], icons: list[Stroke], words: Sequence[PlacedText], noise: int
) -> None:
    """Changes both lists: a word may show that an icon is a letter, or that text was overlooked."""
    missed = _attach(texts, words)
    for phrase in _phrases([word for word in missed if _is_sure(word)]):
        box = clamp(enclosing([word.box for word in phrase]), *image.size)
        taken = any(shared_area(box, text.box) > 0.3 * box_area(box) for text in texts)
        if box_area(box) > 0 and not taken and (run := read_glyphs(image, box, noise)):
            texts.append(measure_text(GlyphLine([run]), noise))
            _set_words(texts[-1], phrase)
            icons[:] = [icon for icon in icons if shared_area(icon.box, box) < 0.5 * box_area(icon.box)]


def _is_sure(word: PlacedText) -> bool:
    """Engines read icons as single letters, and are often confident about it."""
    letters = sum(map(str.isalnum, word.text))
    return (letters >= 2 or word.text.isdigit()) and (word.confidence is None or word.confidence >= SURE)


def _attach(texts: list[LayoutText], words: Sequence[PlacedText]) -> list[PlacedText]:
    """Gives each word to the text that it covers most. Returns the words that lie on none."""
    by_middle = sorted(texts, key=lambda text: text.box[1] + text.box[3])
    middles = [(text.box[1] + text.box[3]) / 2 for text in by_middle]
    found: dict[LayoutText, list[PlacedText]] = defaultdict(list)
    missed = []
    for word in words:
        _, top, _, bottom = word.box
        margin = bottom - top  # a comma or a dash does not reach its line's middle
        near = by_middle[bisect_left(middles, top - 2 * margin) : bisect_left(middles, bottom + 2 * margin)]
        text = max(near, key=lambda text: shared_area(text.box, word.box), default=None)
        if text and shared_area(text.box, word.box) >= 0.3 * min(box_area(word.box), box_area(text.box)):
            found[text].append(word)
        else:
            missed.append(word)
    for text, its_words in found.items():
        _set_words(text, its_words)
    return missed


def _phrases(words: list[PlacedText]) -> list[list[PlacedText]]:
    """Words that follow each other closely on a line. They come in reading order."""
    phrases: list[list[PlacedText]] = []
    for word in words:
        left, top, _, bottom = word.box
        last = phrases[-1][-1].box if phrases else None
        if last and last[0] < left < last[2] + bottom - top and last[1] < (top + bottom) / 2 < last[3]:
            phrases[-1].append(word)
        else:
            phrases.append([word])
    return phrases


def _set_words(text: LayoutText, words: list[PlacedText]) -> None:
    """Also corrects the size, where the words show that the tallest glyph is no capital."""
    joined = " ".join(word.text for word in words)
    text.words = re.sub("(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])", "", joined)
    text.confidence = min((word.confidence for word in words if word.confidence is not None), default=None)
    if re.search(f"[{_SQUARE_SCRIPTS}]", joined):
        text.size = text.height / IDEOGRAPH
    elif _ONLY_SMALL_LETTERS.fullmatch(joined) and sum(map(str.isalpha, joined)) > 1:
        text.size = (text.baseline - text.box[1]) / SMALL_LETTER
