"""A PDF's own text, through Poppler. Only text that the drawn page shows is taken.

A layer can hold more than a reader sees: invisible or white text, text under a black bar, or the OCR
that a scanner put behind its picture. It can also hold less, or be nonsense if a font has no character map.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from sight.ocr.engines.engine import placed
from sight.ocr.page import Words, joined
from sight.programs import ProgramError, find_program, private_folder, run_program
from sight.raster import ops
from sight.raster.boxes import Box, parse_box
from sight.raster.foreign.converters import page_layout
from sight.raster.image import Image, PlacedText
from sight.sources.source import Source
from sight.views.ink import STRONG, edge_levels

_WORD = re.compile(r'<word xMin="(-?[\d.]+)" yMin="(-?[\d.]+)" xMax="(-?[\d.]+)" yMax="(-?[\d.]+)">([^<]*)<')
_DRAWN = re.compile(
    r'<text top="(-?\d+)" left="(-?\d+)" width="(-?\d+)" height="(-?\d+)"[^>]*>(.*?)</text>', re.DOTALL
)
_UNMAPPED = re.compile("[\ufffd\ue000-\uf8ff\0-\x1f]")
_SYMBOL_LETTERS = 3  # one glyph stands for at most this many, as "№" does for "Nr."
_TALLEST_LINE = 200  # in points
_OTHER_HEIGHT = 1.4  # Poppler's two programs agree on a line's height more closely, unless the font is odd


class TextLayer(NamedTuple):
    lines: list[Words]
    behind_scan: bool  # a picture fills the page, so the text may be another program's guess


class _Drawn:
    """The runs of glyphs that are not invisible. The layer may spell a glyph otherwise, as for a ligature."""

    def __init__(self, listing: str) -> None:
        self._at_height: dict[int, list[tuple[Box, str]]] = defaultdict(list)
        texts = []
        for *numbers, markup in _DRAWN.findall(listing):
            top, left, width, height = map(int, numbers)
            texts.append(html.unescape(re.sub("<[^>]*>", "", markup)))
            run = Box(left, top, left + width, top + height), texts[-1]
            for y in range(top, top + min(height, _TALLEST_LINE) + 1):
                self._at_height[y].append(run)
        self._text = _spelt_out("".join(texts))

    def edges_of(self, word: str, edges: list[float]) -> list[float] | None:
        """None if the word is not drawn. A Type 3 font has no height in the layer, so it gets its run's."""
        left, top, right, bottom = edges
        level = self._at_height.get(round((top + bottom) / 2), ())
        runs = [(box, text) for box, text in level if box.left < right - 1 and left + 1 < box.right]
        glyphs, letters = "".join(text for _, text in runs), _spelt_out(word)
        missing = Counter(letters) - Counter(_spelt_out(glyphs))
        symbols = sum(unicodedata.category(glyph) == "So" for glyph in glyphs)
        is_here = sum(missing.values()) <= _SYMBOL_LETTERS * symbols and not any(map(str.isdigit, missing))
        if not (letters in self._text or (symbols and is_here)):
            return None
        if runs and is_here:
            own = [box for box, text in runs if letters in _spelt_out(text)] or [box for box, _ in runs]
            box = min(own, key=lambda box: abs(box.top + box.bottom - top - bottom))
            if not box.height / _OTHER_HEIGHT < bottom - top < box.height * _OTHER_HEIGHT:
                return [left, box.top, right, box.bottom]
        return edges


def _spelt_out(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


def read_layer(source: Source, page: int, image: Image, seconds: float) -> TextLayer | None:
    """`image` is the page as drawn, with its masks. None means that Poppler is not installed."""
    programs = [find_program(name) or "" for name in ("pdftotext", "pdftohtml", "pdfimages")]
    if not all(programs):
        return None
    pages = ["-f", str(page), "-l", str(page)]
    commands = (
        ["-bbox-layout", "-cropbox", "-enc", "UTF-8", "in.pdf", "-"],
        ["-xml", "-i", "-stdout", "-zoom", "1", "-enc", "UTF-8", "in.pdf"],  # it leaves out invisible text
        ["-list", "in.pdf"],
    )
    with private_folder("in.pdf", source.data) as folder:
        layout, drawn, pictures = (
            run_program([program, *pages, *arguments], folder, seconds=seconds).decode("utf-8", "replace")
            for program, arguments in zip(programs, commands)
        )
    dpi = page_layout(source.data, page)[1]
    masks = [parse_box(mask, *image.size) for mask in source.page_masks]
    grey = ops.to_mode(image, "L")
    visible = _Drawn(drawn)

    def is_shown(word: PlacedText) -> bool:
        is_masked = any(word.box.shared_area(mask) > 0.15 * _area_of_letter(word) for mask in masks)
        return not is_masked and _has_print(grey, word)

    lines = []
    try:
        for line in layout.split("<line ")[1:]:
            found = [(html.unescape(text), list(map(float, edges))) for *edges, text in _WORD.findall(line)]
            fitted = [(text, visible.edges_of(text, edges)) for text, edges in found]
            words = [
                word
                for text, edges in fitted
                if edges and not _UNMAPPED.search(text)
                for word in placed(text, edges, 1.0, image.size, 72 / dpi)
                if is_shown(word)
            ]
            lines += [words] if fitted == found else _level_runs(words)
    except (ValueError, OverflowError):
        raise ProgramError("its output is not a list of words") from None
    return TextLayer(
        _without_overprint(list(filter(None, lines))),
        _is_scan(pictures, Box(0, 0, *image.size).area / dpi**2),
    )


def _level_runs(words: Words) -> list[Words]:
    """Poppler joins words of two lines if their font claims more height than it has."""
    runs = [words[:1]]
    for last, word in zip(words, words[1:]):
        height = max(last.box.height, word.box.height)
        step = min(abs(word.box.top - last.box.top), abs(word.box.bottom - last.box.bottom))
        if word.box.left - last.box.right > height / 2 and step > height / 8:
            runs.append([])
        runs[-1].append(word)
    return runs


def _area_of_letter(word: PlacedText) -> float:
    return word.box.area / len(word.text)


def _has_print(grey: Image, word: PlacedText) -> bool:
    """Each part of its box has the edges of letters, and no part is blank or under a bar."""
    left, top, right, bottom = word.box
    if len(word.text) > 2 and word.box.height > 1.5 * word.box.width:  # it runs up a margin
        grey = ops.transpose(ops.crop(grey, word.box.padded(2).clamped(*grey.size)))
        left, top, right, bottom = 2, 2, *(side - 2 for side in grey.size)
    inset = (bottom - top) // 4 if word.text.isalnum() else 0
    rows = [edge_levels(row[max(0, left - 2) : right]) for row in grey.rows[top + inset : bottom - inset]]
    # Punctuation leaves gaps, so a part is two letters wide, or more in a word that has some.
    parts = max(1, len(word.text) // (2 if word.text.isalnum() else 4))
    cuts = [(right - left + 2) * number // parts for number in range(parts + 1)]
    least = 3 if any(map(str.isalnum, word.text)) else 1  # a minus sign has no more edges than a bar
    return all(any(row.count(STRONG, *part) >= least for row in rows) for part in zip(cuts, cuts[1:]))


def _without_overprint(lines: list[Words]) -> list[Words]:
    """Where two texts lie in one place, one covers the other, and the layer does not tell which."""
    boxes: list[tuple[Box, int]] = sorted(
        ((joined(words).box, at) for at, words in enumerate(lines)), key=lambda each: each[0].top
    )
    covered: set[PlacedText] = set()
    for number, (box, at) in enumerate(boxes):
        for other_box, other in boxes[number + 1 : number + 60]:
            if box.shared_area(other_box):
                pairs = ((one, two) for one in lines[at] for two in lines[other])
                for one, two in pairs:
                    if 2 * one.box.shared_area(two.box) > min(one.box.area, two.box.area):
                        covered.update((one, two))
    return list(filter(None, ([word for word in words if word not in covered] for words in lines)))


def _is_scan(listing: str, square_inches: float) -> bool:
    """`pdfimages -list` gives each picture's size in columns 4 and 5, and its resolution in 13 and 14."""
    rows = [row.split() for row in listing.splitlines()[2:]]
    sizes = [
        (row[3], row[4], row[-4], row[-3])
        for row in rows
        if len(row) >= 14 and row[2] in ("image", "stencil")
    ]
    areas = [int(w) * int(h) / max(1, int(x) * int(y)) for w, h, x, y in sizes if (w + h + x + y).isdecimal()]
    return sum(areas) > 0.6 * square_inches
