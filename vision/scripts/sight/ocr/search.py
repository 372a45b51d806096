"""Boxes from text: where a label is, and the text that a model's rough box means."""

from __future__ import annotations

import re

from sight.ocr.languages import UNSPACED
from sight.ocr.matching import Occurrence, TextIndex, lower, squeezed
from sight.ocr.page import PageText, height_of, joined
from sight.raster.boxes import box_area, enclosing, overlap, shared_area
from sight.raster.image import Box
from sight.raster.text_line import PlacedText

_CONTROLS = r"button|tab|link|menu item|menu|item|option|entry|field|checkbox|heading|title|label|text|word"
_THINGS = (
    r"\b(button|icon|logo|image|picture|photo|avatar|card|panel|box|field|input|bar|chart|graph|table|row|column|"
    r"cell|dialog|window|menu|tab|badge|banner|checkbox|toggle|switch|dropdown|form|section|area|sign|header|"
    r"footer|sidebar)(e?s)?$|(按钮|图标|图片|框|卡片|菜单|栏)$"
)
_TEXTS = (
    r"\b(text|label|title|heading|word|line|sentence|message|caption|name|price|amount|total|number|value|date|"
    r"time|version|id|code|address|url|path|link|error)s?$|(文字|标题|价格|金额|日期|名称)$"
)
_AFTER_THE_NOUN = (
    r"\s(?:of|on|in|at|for|with|next|under|above|below|beside|near|that|which|labell?ed|named)\s"
)


def find_label(page: PageText, what: str, loose: bool = False) -> list[PlacedText]:
    """Each place where `what` is printed as a label, in reading order. Empty if it is a description.

    Text that stands alone is preferred to the same words in a sentence. Words in a sentence count only if
    `what` is quoted or is written as they are, with a capital or a digit: "logo" may well mean a picture.
    With `loose`, for when no model can be asked, they always count, as does Save in "the Save button".
    """
    what = what.strip()
    quoted = re.fullmatch(r"""["'“‘「`](.+)["'”’」`]""", what)
    label = quoted[1] if quoted else what
    wanted = squeezed(label)
    if not any(map(str.isalnum, wanted)) and not quoted:
        return []
    index, cased = TextIndex(page.line_words, ignore_case=True), TextIndex(page.line_words)
    places = [place for place in index.places(lower(wanted)) if _is_one_label(index, place, label)]
    as_written = [place for place in places if cased.text[place.start : place.end] == wanted]
    alone = [place for place in places if _stands_alone(index, place)]
    is_name = quoted or not (label.isascii() and label.islower() and label.replace(" ", "").isalpha())
    chosen = alone or (as_written if is_name else []) or (places if quoted or loose else [])
    if not chosen and loose:
        inner = re.fullmatch(
            rf"(?:the )?(?:(?:text|word|label) (.+)|(.+?) (?:{_CONTROLS}))|(.+)按钮", what, re.IGNORECASE
        )
        return find_label(page, inner[inner.lastindex or 0], loose) if inner else []
    return [
        PlacedText(
            cased.printed(start, end),
            index.box(start, end),
            joined([word for words in index.words_at(start, end) for word in words]).confidence,
        )
        for _, start, end in sorted(chosen, key=lambda place: place.start)
    ]


def _is_one_label(index: TextIndex, place: Occurrence, label: str) -> bool:
    """Its words are split as the label's are, and lie on one line or wrap to the next."""
    if len(index.printed(place.start, place.end).split()) > len(label.split()) and label.isascii():
        return False
    boxes = [joined(words).box for words in index.words_at(place.start, place.end)]
    return all(
        below[0] < above[2] and 0 < below[1] - above[1] < 2 * (above[3] - above[1])
        for above, below in zip(boxes, boxes[1:])
    )


def _stands_alone(index: TextIndex, place: Occurrence) -> bool:
    """Its line has nothing else but a count, or an icon that was read as a character."""
    first, last = index.owners[place.start][0], index.owners[place.end - 1][0]
    start = next((at + 1 for at in range(place.start - 1, -1, -1) if index.owners[at][0] != first), 0)
    end = next(
        (at for at in range(place.end, len(index.text)) if index.owners[at][0] != last), len(index.text)
    )
    before, after = index.text[start : place.start], index.text[place.end : end]
    if re.search(f"[{UNSPACED}]", index.text[place.start : place.end]) and re.search(
        f"[{UNSPACED}]", before + after
    ):
        return False
    return sum(map(str.isalnum, before)) <= 1 and not any(map(str.isalpha, after))


def snap_box(page: PageText, box: Box, what: str) -> Box:
    """The box of the text that a model's box means; or the same box, if it means more than text.

    A box around a button or a card is never shrunk to its label. It only grows to hold a label that it cuts.
    """
    inside = []
    for words in page.line_words:
        held = [word for word in words if shared_area(word.box, box) >= 0.4 * box_area(word.box)]
        inside += words if len(held) > 0.7 * len(words) else held
    if not inside:
        return box
    text, height = enclosing([word.box for word in inside]), height_of(inside)
    noun = re.split(_AFTER_THE_NOUN, what.strip(" .\"'").lower())[0]
    if re.search(_THINGS, noun):
        return enclosing([box, text]) if len(inside) <= 4 else box
    if re.search(_TEXTS, noun) or lower(squeezed(noun)) == lower(squeezed(joined(inside).text)):
        return text if overlap(text, box) >= 0.1 else box
    spare_width, spare_height = (box[at + 2] - box[at] - (text[at + 2] - text[at]) for at in (0, 1))
    return text if spare_width <= 1.5 * height and spare_height <= 0.8 * height else box
