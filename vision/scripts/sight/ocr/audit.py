"""Compares a page's ink with the words that were read, and says what they leave unexplained."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import groupby
from operator import or_
from statistics import mean, median

from sight.measure.bitmap import Area, Bitmap, count_bits, lowest_bit, span, spans
from sight.ocr.chunks import Chunk, chunk_at
from sight.ocr.lines import InkLine, PageInk
from sight.ocr.page import InkKind, UnreadInk, Words, joined
from sight.ocr.shapes import is_symmetric, pixels_in
from sight.raster.boxes import Box, BoxIndex, clusters
from sight.raster.image import Image, PlacedText

_NOWHERE = Box(0, 0, 0, 0)
_FAINT = 0.45  # of the print's contrast: on paper, less is a crease or the other side showing through
_LEAST_CONTRAST = 30  # levels; the grain of a dark photo reaches 25
_STROKES = 1.3, 6  # strokes met along a line's middle, for each height: icons have fewer, and barcodes more
_PITCH_STEPS = 7  # so many even steps tell a piece of code in a line of prose
_TWO_UNDERSCORES = 1.25  # in heights of a capital; one is 0.7 to 1 long in the common typefaces
_INKED = 0.1, 0.65  # the share of a word's box that is ink

# In heights of a figure's digits. They hold for the common typefaces, from DejaVu Sans Mono to Times.
_DIGIT = 0.8  # anything shorter is punctuation, or raised
_POINT = 0.45  # a comma is about 0.4 high
_RAISED = 0.22  # how far above the line small digits stand, at least

_PEN_WIDTH = 0.11  # of its stroke's height; the stems of regular print are 0.12 to 0.16
_PEN_TALLER = 1.35  # than the usual word; a smaller hand cannot be told from print
_PEN_HEIGHT = 14  # in usual letters; taller is the paper's edge, or a drawing
_LEAN = 0.12, 0.7  # of handwriting; print stands upright, and a chart's line lies flatter
_EVEN, _DENSE = 0.88, 0.33  # of stretched print: its lowest letter against its tallest; its share of ink
_TICK_WIDTH, _TICK_CROSSINGS = 0.7, 1.15  # of its height; for each column, with room for a ragged edge
_PEN_HUE = 35  # levels by which a coloured pen's channels differ more than the print's do


class Audit:
    """The ink of an RGB picture, indexed so that any reading of it can be checked."""

    def __init__(self, image: Image, ink: PageInk) -> None:
        self._image = image
        self._ink = ink
        chunks = [chunk for line in ink.lines for chunk in line.chunks]
        self._chunks = [chunk for chunk in chunks for _ in chunk.glyphs]  # the chunk of each glyph
        self._glyphs = BoxIndex(glyph for chunk in chunks for glyph in chunk.glyphs)
        usual = [chunk.contrast for chunk in chunks if chunk.box.width > 2 * chunk.box.height > ink.height]
        self._least_contrast = 0 if ink.is_drawn else max(_LEAST_CONTRAST, _FAINT * median(usual or [0]))

    def fitted(self, words: Words) -> Words:
        """A line's words with their boxes drawn tight around their ink, and raised digits set apart."""
        fitted = []
        for at, word in enumerate(words):
            others = [other.box for other in words[max(0, at - 1) : at + 2] if other is not word]
            box, parts = word.box, []
            for glyph in self._glyphs_in(box):
                if any(glyph.shared_area(other) > glyph.area / 3 for other in others):
                    if glyph.width <= glyph.height and glyph.shared_area(box) < max(
                        map(glyph.shared_area, others)
                    ):
                        continue
                    glyph = glyph._replace(left=max(glyph.left, box.left), right=min(glyph.right, box.right))
                parts.append(glyph)
            tight = Box.around(parts or [box])
            # On paper, faint letters have no glyph, and letters that touch the next line have one too tall.
            fits = abs(tight.width - box.width) < 1.5 * box.height and tight.height <= box.height * 1.2 + 2
            fits &= self._ink.is_drawn or (tight.height > box.height / 2 and tight.width > 0.8 * box.width)
            for piece in _without_icon(word._replace(box=tight), parts) if fits else [word]:
                fitted += self._without_raised(piece)
        return list(map(self._with_underscores, self._without_false_spaces(fitted)))

    def _with_underscores(self, word: PlacedText) -> PlacedText:
        """The word with two underscores where the ink is that long. Engines often read `__init__` short."""
        parts, tall = re.split("(_+)", word.text), len(re.findall("[A-Z0-9bdfghijklpqy]", word.text))
        if not (self._ink.is_drawn and tall and parts[1:] and (glyphs := self._glyphs_in(word.box))):
            return word
        height = sorted(glyph.height for glyph in glyphs)[-1 - min(tall, len(glyphs)) // 4]  # not a slash's
        foot = median(glyph.bottom for glyph in glyphs)

        def is_bar(glyph: Box) -> bool:
            return glyph.top >= foot - 1 and glyph.width > 2 * glyph.height

        bars = [Box.around(run) for found, run in groupby(glyphs, is_bar) if found]
        if len(bars) == len(parts) // 2:
            for at, bar in enumerate(bars):
                if bar.width > _TWO_UNDERSCORES * height:
                    parts[2 * at + 1] = parts[2 * at + 1].ljust(2, "_")
        return word._replace(text="".join(parts))

    def _without_false_spaces(self, words: Words) -> Words:
        """Joins monospaced words that an engine split at the room around a point or a dash."""
        if not any(not (one.text[-1] + other.text[0]).isalnum() for one, other in zip(words, words[1:])):
            return words
        glyphs = self._glyphs_in(Box.around(word.box for word in words))
        middles = [(glyph.left + glyph.right) / 2 for glyph in glyphs]
        steps = [after - before for before, after in zip(middles, middles[1:])]
        if len(glyphs) < 0.8 * sum(len(word.text) for word in words):
            return words
        kept, whole = [words[0]], _pitch(steps)
        for word in words[1:]:
            at = bisect_left(middles, word.box.left)
            is_sign = not (kept[-1].text[-1] + word.text[0]).isalnum()
            if is_sign and 0 < at < len(middles) and middles[at - 1] > kept[-1].box.left:
                around = steps[max(0, at - _PITCH_STEPS) : at], steps[at - 1 :][:_PITCH_STEPS]
                near = max((_pitch(each) for each in around if len(each) == _PITCH_STEPS), default=0)
                if steps[at - 1] < max(1.3 * whole, 1.15 * near):
                    kept[-1] = joined([kept[-1], word], "")
                    continue
            kept.append(word)
        return kept

    def unread_ink(self, words: Sequence[PlacedText]) -> list[UnreadInk]:
        """All that `words`, once `fitted`, do not explain."""
        index = BoxIndex(word.box for word in words)
        pen = list(self._pen(words, index))
        found = [
            ink
            for ink in self.missed(words)
            if not any(
                ink.box.share_inside(stroke.box) > 0.8 and ink.box.area > stroke.box.area / 8
                for stroke in pen
            )
        ]
        for word in words:
            found += self._strike(word)
        return sorted({*found, *pen}, key=lambda ink: (ink.box.top, ink.box.left, ink.kind, ink.reach))

    def missed(self, words: Sequence[PlacedText]) -> list[UnreadInk]:
        """The print that `words` leave out: what another reading might bring in."""
        index = BoxIndex(word.box for word in words)
        found = [ink for line in self._ink.lines for ink in self._missed_text(line, index)]
        for at, word in enumerate(words):
            if _is_figure(word.text):
                near = [words[other] for other in index.touching(word.box.padded(2 * word.box.height, 0))]
                found += self._missed_signs(word, [other for other in near if other is not words[at]])
        return found

    def _glyphs_in(self, box: Box) -> list[Box]:
        """The glyphs that reach into a word's box and lie on its line, from the left."""
        found = (self._glyphs.boxes[at] for at in self._glyphs.touching(box))
        return sorted(
            glyph
            for glyph in found
            if box.top <= glyph.centre[1] <= box.bottom
            and glyph.height <= 1.35 * box.height + 1
            and 4 * (min(glyph.right, box.right) - max(glyph.left, box.left))
            >= min(glyph.width, box.height / 2)
        )

    # Text

    def _missed_text(self, line: InkLine, words: BoxIndex) -> Iterator[UnreadInk]:
        near = [words.boxes[at] for at in words.touching(line.box)]
        covered = reduce(or_, (span(box.left, box.right) for box in near if box.on_one_line(line.box)), 0)

        def is_read(pair: tuple[Chunk, Box]) -> bool:
            glyph = pair[1]
            if 2 * count_bits(covered & span(glyph.left, glyph.right)) >= glyph.width:
                return True
            return sum(map(glyph.shared_area, near)) >= 0.4 * glyph.area  # a tilted or a doubled line

        pairs = ((chunk, glyph) for chunk in line.chunks for glyph in chunk.glyphs)
        for read, group in groupby(pairs, is_read):
            run = [] if read else [pair for pair in group if pair[0].contrast >= self._least_contrast]
            if run and (self._is_word(run) or any(self._is_letter(*pair, words) for pair in run)):
                box = Box.around(glyph for _, glyph in run)
                yield UnreadInk(InkKind.TEXT, box, _beside(box, max(box.height, self._ink.height)))

    def _is_word(self, run: list[tuple[Chunk, Box]]) -> bool:
        """Whether glyphs have the shape and the strokes of a word, unlike icons, bars and rows of stars."""
        box = Box.around(glyph for _, glyph in run)
        letters = [(chunk, glyph) for chunk, glyph in run if glyph.height >= 0.55 * self._ink.height]
        if not letters:
            return False
        height = median(glyph.height for _, glyph in letters)
        width = sum(glyph.width for _, glyph in letters)
        gaps = [after.left - before.right for (_, before), (_, after) in zip(letters, letters[1:])]
        are_narrow = len(letters) > 1 and width < 0.8 * height * len(letters)
        if width < (1 if are_narrow else 1.8) * height or (
            gaps and not are_narrow and median(gaps) > 0.3 * height
        ):
            return False
        sizes = [glyph.size for _, glyph in letters]
        if (
            len(sizes) > 6
            and all(max(side) - min(side) <= 2 for side in zip(*sizes))
            and height < 0.8 * self._ink.height
        ):
            return False
        bitmaps = [_bitmap_of(chunk, glyph) for chunk, glyph in letters]
        strokes = sum(len(spans(rows[len(rows) // 2])) for rows in bitmaps) * height / width
        inked = sum(sum(map(count_bits, rows)) for rows in bitmaps) / sum(glyph.area for _, glyph in letters)
        is_low = box.height < 2.5 * height and height < 5 * self._ink.height
        return is_low and _STROKES[0] <= strokes <= _STROKES[1] and _INKED[0] <= inked <= _INKED[1]

    def _is_letter(self, chunk: Chunk, glyph: Box, words: BoxIndex) -> bool:
        """Whether one glyph has the height and the foot of the letters in its row, unlike an icon."""
        row = [words.boxes[at] for at in words.touching(glyph.padded(12 * glyph.height, 0))]
        word = min(filter(glyph.on_one_line, row), key=glyph.gap, default=None)
        if word is None or not 0.15 * glyph.height <= glyph.width <= 0.85 * glyph.height:
            return False
        if not self._ink.is_drawn and glyph.gap(word) <= 0.15 * glyph.height:
            return False  # a piece of a broken letter
        rows = _bitmap_of(chunk, glyph)
        if (
            all(len(spans(row)) == 1 and row & mirror for row, mirror in zip(rows, rows[::-1]))
            and glyph.gap(word) > glyph.height
        ):
            return False  # a chevron or a bar
        slack = max(1, 0.1 * glyph.height)
        return glyph.height >= 0.6 * word.height and any(
            abs(other.top - glyph.top) <= slack and abs(other.bottom - glyph.bottom) <= slack
            for other in self._glyphs_in(word)
        )

    # Figures

    def _missed_signs(self, word: PlacedText, neighbours: list[PlacedText]) -> Iterator[UnreadInk]:
        """The points, minus signs and raised digits in and beside a figure that its text lacks."""
        own = self._glyphs_in(word.box)
        digits = _digits_of(own)
        if not digits or digits[0].height < 7:
            return
        height = round(median(glyph.height for glyph in digits))
        around = self._glyphs_in(word.box.padded(3 * height, 0))
        if raised := _raised_at_end(
            [glyph for glyph in around if glyph.left < word.box.right + 1.3 * height], digits[0]
        ):
            box = Box.around(raised)
            text = "".join(each.text for each in (word, *neighbours) if each.box.shared_area(box))
            if re.search(r"\d", text[-1:]) or (len(raised) > 1 and not re.search(r"(?i)[a-z%™]", text[-1:])):
                yield UnreadInk(InkKind.RAISED, box, _beside(box, height))
        # The pieces of faint or broken digits have every shape.
        is_whole = self._ink.is_drawn or len(digits) == sum(
            char.isalnum() or char in "$€£¥()/" for char in word.text
        )
        free = [
            at
            for at, glyph in enumerate(around)
            if glyph.gap(word.box) <= 1.1 * height
            and (glyph in own or not any(glyph.share_inside(other.box) > 0.5 for other in neighbours))
        ]
        for kind, signs, is_sign in (
            (InkKind.DOT, ".,:;_…。，", self._is_point),
            (InkKind.DASH, "-−–—~=_一", _is_dash),
        ):
            shaped = [is_sign(glyph, min(digits, key=glyph.gap)) for glyph in around] + [False]
            # Several in a row are a leader or a rule.
            seen = [around[at] for at in free if shaped[at] and not (shaped[at - 1] or shaped[at + 1])]
            if kind is InkKind.DOT:  # a full stop after a figure does not change it
                seen = [dot for dot in seen if any(0 <= digit.left - dot.left < height for digit in digits)]
            if is_whole and len(seen) > sum(map(word.text.count, signs)):
                outside = [glyph for glyph in seen if not digits[0].left < glyph.left < digits[-1].left]
                box = (outside or seen)[-1]
                yield UnreadInk(kind, box, Box.around([box, word.box]))

    def _is_point(self, glyph: Box, digit: Box) -> bool:
        least = 1 if self._ink.is_drawn else max(2, 0.11 * digit.height)  # paper has specks
        is_small = least <= min(glyph.size) and max(glyph.size) <= _POINT * digit.height
        is_round = glyph.width <= max(1.6 * glyph.height, glyph.height + 1)
        return is_small and is_round and -0.12 <= (glyph.bottom - digit.bottom) / digit.height <= 0.35

    def _without_raised(self, word: PlacedText) -> Words:
        """The word; or its two parts, if it ends in raised digits, which an engine reads as any others."""
        glyphs = self._glyphs_in(word.box) if re.search(r"\d\d$", word.text) else []
        digits = _digits_of(glyphs)
        if not digits or not (raised := _raised_at_end(glyphs, digits[0])):
            return [word]
        small, rest = Box.around(raised), Box.around(glyphs[: -len(raised)])
        count = max(len(raised), round(small.width / (0.75 * small.height)))  # they may touch
        if not re.search(rf"\d[.,]?\d{{{count}}}$", word.text):
            return [word]
        return [
            word._replace(text=word.text[:-count], box=rest),
            word._replace(text=word.text[-count:], box=small),
        ]

    # Lines that are drawn by hand, or over print

    def _strike(self, word: PlacedText) -> Iterator[UnreadInk]:
        """A line through a word joins its letters into one glyph, and shows alone between them."""
        if word.box.width < 1.5 * word.box.height or not re.search(r"[0-9A-Za-z]{2}|\d[.,]\d", word.text):
            return
        for at in self._glyphs.touching(word.box):
            glyph = self._glyphs.boxes[at]
            box = glyph.within(word.box)
            if box.width < 0.8 * word.box.width or box.height < 6:
                continue
            rows = _bitmap_of(self._chunks[at], box)
            first, last = round(0.25 * len(rows)), round(0.75 * len(rows))
            middle, rest = reduce(or_, rows[first:last]), reduce(or_, rows[:first] + rows[last:])
            thickness = 1 if self._ink.is_drawn else 1 + len(rows) // 8  # a scan is tilted
            bands = (reduce(or_, rows[y : y + thickness]) for y in range(first, last - thickness + 1))
            longest = max((end - start for band in bands for start, end in spans(band)), default=0)
            if longest >= 0.9 * box.width and count_bits(middle & ~rest) >= max(3, 0.12 * box.width):
                yield UnreadInk(InkKind.STRIKE, box, word.box)

    def _pen(self, words: Sequence[PlacedText], index: BoxIndex) -> Iterator[UnreadInk]:
        """Thin strokes that are taller than the print, and stand on no line as print does."""
        usual = median(word.box.height for word in words) if words else self._ink.height
        strokes = [
            area
            for area in self._ink.tall
            if area.box.height > _PEN_TALLER * usual and not _is_under(area, index) and self._is_thin(area)
        ]
        boxes = [area.box for area in strokes]
        for group in clusters(boxes, lambda box: box.padded(box.height // 2, 0), lambda *_: True):
            areas = [strokes[at] for at in group]
            box = Box.around(area.box for area in areas)
            touched = [
                words[at] for at in index.touching(box) if any(_crosses(a, words[at].box) for a in areas)
            ]
            if self._is_by_hand(areas, touched) and (touched or not all(map(self._is_a_tick, areas))):
                yield from (UnreadInk(InkKind.PEN, box, word.box) for word in touched)
                yield from [] if touched else [UnreadInk(InkKind.PEN, box, _NOWHERE)]

    def _is_thin(self, area: Area) -> bool:
        box, usual = area.box, self._ink.height
        is_inside = box.padded(2).clamped(*self._image.size) == box.padded(2)
        if not is_inside or box.height > _PEN_HEIGHT * usual or box.width < usual / 2 or area.density() > 0.6:
            return False
        chunk = chunk_at(self._image, box)
        widths = [end - start for row in chunk.bitmap for start, end in spans(row)]
        is_clear = (
            chunk.is_plain and chunk.background > 110 and chunk.contrast >= max(60, self._least_contrast)
        )
        return is_clear and bool(widths) and median(widths) <= max(2, _PEN_WIDTH * box.height)

    def _is_a_tick(self, area: Area) -> bool:
        """A bookkeeper's tick crosses each column once. Of the digits, only a narrow 1 does."""
        box, rows = area.box, chunk_at(self._image, area.box).bitmap
        crossings = sum(count_bits(row & ~above) for above, row in zip([0, *rows], rows))
        return box.width > _TICK_WIDTH * box.height and crossings <= _TICK_CROSSINGS * box.width

    def _is_by_hand(self, areas: list[Area], touched: list[PlacedText]) -> bool:
        box = Box.around(area.box for area in areas)
        sure = [
            word for word in touched if (word.confidence or 0) >= 0.9 and word.box.height > 0.7 * box.height
        ]
        if all(map(is_symmetric, areas)) or any(
            re.search(r"[^\W\d]{3}|[\u3400-\u9fff]", word.text) for word in sure
        ):
            return False
        is_colored = self._hue(box) > _PEN_HUE + self._print_hue
        row = [
            each for each in self._glyphs_in(box.padded(2 * box.height, 0)) if each.height > 0.6 * box.height
        ]
        slack = 1 + (0.02 if self._ink.is_drawn else 0.08) * box.height
        level = sum(
            any(abs(one.bottom - other.bottom) <= slack for other in row if other != one) for one in row
        )
        is_level = level >= max(2, 0.6 * len(row))  # as large print is, be it thin or not
        if not self._ink.is_drawn:
            return is_colored or not (is_level or _is_stretched(areas) or (sure and len(areas) == 1))
        # On a screen, thin shapes are mostly icons and the lines of charts.
        if box.height > 5 * self._ink.height or box.width < box.height:
            return False
        leans = len(areas) > 1 and _LEAN[0] < median(map(_lean, areas)) < _LEAN[1]
        return (is_colored and leans) or (len(row) > 2 and not is_level)

    @cached_property
    def _print_hue(self) -> float:
        longest = sorted((line.box for line in self._ink.lines), key=lambda box: -box.width / box.height)[:3]
        return median(map(self._hue, longest)) if longest else 0

    def _hue(self, box: Box) -> float:
        """How far the channels of the darkest pixels in a box lie apart."""
        rows = (row[3 * box.left : 3 * box.right] for row in self._image.rows[box.top : box.bottom])
        pixels = sorted((pixel for row in rows for pixel in zip(row[::3], row[1::3], row[2::3])), key=sum)
        return median(max(pixel) - min(pixel) for pixel in pixels[: 1 + len(pixels) // 30])


def _without_icon(word: PlacedText, glyphs: list[Box]) -> Words:
    """The word; or its two parts, if it starts with a wide sign that stands off from its letters."""
    gaps = [after.left - before.right for before, after in zip(glyphs, glyphs[1:])]
    if (
        not (gaps and re.match(r"[^0-9A-Za-z][A-Za-z]{2}", word.text))
        or glyphs[0].width < 0.8 * word.box.height
    ):
        return [word]
    if gaps[0] < 0.25 * word.box.height or gaps[0] <= 2 * median(gaps[1:] or [0]):
        return [word]
    rest = word._replace(text=word.text[1:], box=Box.around(glyphs[1:]))
    return [word._replace(text=word.text[0], box=glyphs[0]), rest]


def _pitch(steps: list[float]) -> float:
    """The step from letter to letter if the type is monospaced, or else 0."""
    if len(steps) < 4 or not (pitch := median(steps)):
        return 0
    on_grid = sum(abs(step / pitch - max(1, round(step / pitch))) < 0.22 for step in steps)
    return pitch if on_grid >= 0.88 * len(steps) else 0


def _beside(box: Box, height: float) -> Box:
    """A box that reaches the next letter on each side, but hardly across a space."""
    return box.padded(round(0.5 * height), -(box.height // 4))


def _bitmap_of(chunk: Chunk, box: Box) -> Bitmap:
    left, top, right, bottom = box.shifted((-chunk.box.left, -chunk.box.top))
    return [row & span(left, right) for row in chunk.bitmap[top:bottom]]


def _is_figure(text: str) -> bool:
    return 2 * sum(map(str.isdigit, text)) >= sum(map(str.isalnum, text)) > 0


def _digits_of(glyphs: list[Box]) -> list[Box]:
    """The glyphs of a figure that have the full height."""
    tallest = max((glyph.height for glyph in glyphs), default=0)
    return [glyph for glyph in glyphs if glyph.height >= 0.72 * tallest]


def _raised_at_end(glyphs: list[Box], digit: Box) -> list[Box]:
    """The last glyphs, if they are small, stand above the line, and follow a full digit or its point."""
    full = [
        at
        for at, glyph in enumerate(glyphs)
        if glyph.height >= 0.72 * digit.height and glyph.bottom > digit.bottom - _RAISED * digit.height
    ]
    if not full:
        return []
    last = glyphs[full[-1]]
    after = [glyph for glyph in glyphs[full[-1] + 1 :] if glyph.top < last.centre[1]]
    is_raised = all(
        0.38 * last.height <= glyph.height <= _DIGIT * last.height
        and glyph.bottom <= last.bottom - _RAISED * last.height
        and abs(glyph.top - last.top) <= 0.45 * last.height
        for glyph in after
    )
    return after if after and is_raised and after[0].left - last.right < 0.7 * last.height else []


def _is_dash(glyph: Box, digit: Box) -> bool:
    is_flat = glyph.height <= 0.25 * digit.height and glyph.width >= 1.5 * glyph.height
    level = (glyph.top + glyph.bottom - 2 * digit.top) / 2 / digit.height
    return is_flat and 0.25 <= glyph.width / digit.height <= 1.4 and 0.3 <= level <= 0.75


def _crosses(area: Area, word: Box) -> bool:
    """Whether a stroke runs through a word, and not only around it."""
    return pixels_in(area, word.padded(0, -(word.height // 5))) >= word.height


def _is_under(area: Area, words: BoxIndex) -> bool:
    """Whether it is only smaller words, as where the lines of a receipt touch."""
    boxes = [
        box for at in words.touching(area.box) if (box := words.boxes[at]).height < 0.8 * area.box.height
    ]
    return sum(pixels_in(area, box.padded(2)) for box in boxes) > 0.7 * area.pixels


def _is_stretched(areas: list[Area]) -> bool:
    """Whether strokes are upright, dense and equally tall, as a till's double-height print and bars are."""
    heights = [area.box.height for area in areas]
    is_even = min(heights) > _EVEN * max(heights)
    return is_even and all(abs(_lean(area)) < _LEAN[0] and area.density() > _DENSE for area in areas)


def _lean(area: Area) -> float:
    """How far its upper half stands to the right of its lower one, for each pixel of height."""
    middles = [lowest_bit(row) + row.bit_length() for row in area.rows]
    half = len(middles) // 2
    return (mean(middles[:half]) - mean(middles[half:])) / len(middles)
