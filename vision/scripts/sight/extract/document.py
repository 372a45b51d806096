"""The printed pages as rows of cells, and the figures, dates and texts that stand in them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sight.extract.labels import Phrases, is_wordy, read_label, words_of
from sight.ocr.matching import TextIndex
from sight.ocr.order import rows_across
from sight.ocr.page import InkKind, PageText, UnreadInk, Words, height_of, joined
from sight.raster.boxes import Box
from sight.raster.image import PlacedText
from sight.values.amounts import GROUPS_ONLY, amount_span, decimal_mark, find_numbers
from sight.values.currencies import decimals_of, find_currency, find_signs
from sight.values.dates import date_order, find_dates
from sight.values.locales import Locale
from sight.values.numerals import plain_digits

SURE = 0.9  # on the development receipts, engines seldom misread a figure that they rate this high
GAP = " | "  # between the cells of a row's text
_MAX_LINES = _MAX_LINE_LENGTH = 2000  # of a model's transcript
_LONGEST_LABELLED = 200  # characters of a cell in which labels are looked for
_ROWS_UP = 6  # a cell's neighbour above is this many rows away at most, as other columns have rows too
_BLOCK_GAP, _BLOCK_SHIFT = 1.8, 1.5  # in line heights: an address's lines are this close, and this aligned
_SPLIT_AT_THE_MARK = re.compile(r"\D{0,4}\d+(?:[.,]\d{3})*(?:(?:[.,] | [.,])\d\d[^\d.,]{0,3}| [.,])")
_CONTINENTAL = re.compile(r"(?i)\b(?:datum|rechnung|facture|factuur|mwst|btw|ttc|à payer)")
_BRITISH = re.compile(r"\b[A-Z]{1,2}\d\w? \d[A-Z]{2}\b")  # a postcode
_AMERICAN = re.compile(
    r"(?m)[a-zA-Z],? (?!NR|NO|ID)[A-Z]{2},? \d{5}(?:-\d{4}|$| \||,? U)"
)  # a town and its ZIP code
_NOT_A_FIGURE = re.compile(r"\b\d\d?:\d\d(?::\d\d)?|\d+(?:[.,]\d+)? ?%")  # a time or a rate


@dataclass(frozen=True, eq=False)
class Page:
    """One reading of one page: by an engine, from a PDF's own text, or a model's transcript of `view`."""

    number: int
    text: PageText
    view: str | None = None
    borrowed: frozenset[Box] = frozenset()  # words that were replaced by what only the model read

    @classmethod
    def transcribed(cls, number: int, lines: Iterable[str], view: str) -> Page:
        """A transcript has no boxes, so its cells are laid out on a grid."""
        rows = []
        for line in [line for text in lines for line in text.splitlines()][:_MAX_LINES]:
            line = re.sub(r"\*\*|[`\"]|^\s*(?:[-*•]|#+) (?!\d)", "", line[:_MAX_LINE_LENGTH])
            cells = [cell.split() for cell in re.split(r"\t|\s\s+|\|", line) if cell.strip()]
            if words_of(line):
                rows.append([[PlacedText(word, Box(0, 0, 0, 0)) for word in cell] for cell in cells])
        return cls(number, PageText("", rows), view)

    @property
    def is_upright(self) -> bool:
        """Whether its boxes show which words stand beside and above which."""
        return not (self.view or self.text.turned)

    def amended(self, old: Printed, text: str, borrowed: bool) -> Page:
        """The upright page with `text` in place of `old`."""
        whole, box = joined(old.words).text, joined(old.words).box

        def changed(words: Words) -> Words:
            return [word for word in words if word.box.share_inside(box) < 0.5]

        lines = [
            *map(changed, self.text.line_words),
            [PlacedText(whole.replace(old.text, text, 1), box, SURE)],
        ]
        unread = list(filter(None, map(changed, self.text.unread)))
        page = replace(self.text, row_words=[[line] for line in lines if line], unread=unread)
        return replace(self, text=page, borrowed=self.borrowed | {box} if borrowed else self.borrowed)

    @functools.cached_property
    def rows(self) -> list[Row]:
        rows = self.text.row_words
        lines = [line for line in self.text.line_words if joined(line).text.strip("=_ ")]  # not ruled lines
        if self.is_upright:
            rows = rows_across([*lines, *self._guesses()]) if lines else []
        mark = decimal_mark(line.text for line in self.text.lines)
        found = [Row.of(self, number, cells, mark) for number, cells in enumerate(rows)]
        for number, row in enumerate(found):
            for cell in row.cells:
                cell.link(found[max(number - _ROWS_UP, 0) : number])
        return found

    def _guesses(self) -> Iterator[Words]:
        """What the engine was too unsure of to list. A sum or the model may bear it out."""
        for words in self.text.unread:
            guess = joined(words)
            is_free = not any(guess.box.share_inside(line.box) > 0.5 for line in self.text.lines)
            if is_free and re.search(r"\d\D?\d|[^\W\d]{3}", guess.text):
                yield [word._replace(confidence=0) for word in words]


class _Word(NamedTuple):
    start: int
    end: int
    word: PlacedText
    guessed: bool  # its decimal mark was put in by us


@dataclass(eq=False)
class Row:
    """The cells that stand side by side across the page."""

    page: Page
    number: int
    text: str = ""
    words: list[_Word] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)

    @classmethod
    def of(cls, page: Page, number: int, cells: Sequence[Words], mark: str | None) -> Row:
        row = cls(page, number)
        for column, words in enumerate(_with_figures_joined(cells, mark, page)):
            row.text += GAP * bool(column)
            start = len(row.text)
            for word, guessed in words:
                row.text += " " * (len(row.text) > start)
                row.words.append(_Word(len(row.text), len(row.text) + len(word.text), word, guessed))
                row.text += word.text
            place = Box(column * 300, number * 30, column * 300 + 200, number * 30 + 20)
            height = float(place.height)
            if page.is_upright:
                place, height = Box.around(w.box for w, _ in words), height_of(w for w, _ in words)
            row.cells.append(Cell(Printed(row, start, len(row.text)), place, height))
        return row

    @property
    def whole(self) -> Printed:
        return Printed(self, 0, len(self.text))

    @functools.cached_property
    def dates(self) -> list[Printed]:
        found = []
        for match in find_dates(self.text):
            is_ours = len(match.string) == len(
                self.text
            )  # the parser has its own copy, with numerals as digits
            found.append(Printed(self, *match.span()) if is_ours else self.cells[-1].printed)
        return found

    @functools.cached_property
    def figures(self) -> list[Printed]:
        """Each number with its signs, but for dates, times, rates and parts of codes."""
        rest = _NOT_A_FIGURE.sub(lambda match: "_" * len(match[0]), self.text)
        for date in self.dates:
            rest = rest[: date.start] + "_" * len(date.text) + rest[date.end :]
        found: list[Printed] = []
        for number in find_numbers(rest):
            start, end = amount_span(rest, *number.span())
            if (
                start == number.start()
                and number[0].isdigit()
                and re.match("[A-Za-z]", rest[start - 1 : start])
            ):
                continue
            if not is_wordy(rest[:start]) and read_label(rest[start : number.start()]).kinds:
                start = number.start()  # "TL" is the line's label here, and no currency
            if re.match(r" [-–] \w\w", rest[end - 2 :]):
                end -= 2  # a dash between spaces parts it from the next words
            start = max(start, found[-1].end if found else 0)  # a sign between two figures belongs to one
            found.append(Printed(self, start + (rest[start] == " "), end))
        return found


@dataclass(frozen=True)
class Printed:
    """A stretch of a row's text. `rest` is where it goes on, if it wraps."""

    row: Row
    start: int
    end: int
    rest: Printed | None = None

    def __str__(self) -> str:
        return self.text.replace(GAP, " ")[:80]

    @property
    def text(self) -> str:
        return self.row.text[self.start : self.end] + (f" {self.rest.text}" if self.rest else "")

    @property
    def page(self) -> Page:
        return self.row.page

    @property
    def words(self) -> Words:
        return [one.word for one in self._words] + (self.rest.words if self.rest else [])

    @property
    def box(self) -> Box | None:
        return None if self.page.view else joined(self.words).box

    @property
    def confidence(self) -> float:
        """That of its least sure word. An engine that gives none counts as sure."""
        return min(SURE if word.confidence is None else word.confidence for word in self.words)

    @property
    def is_exact(self) -> bool:
        """Whether it is a PDF's own text."""
        return self.page.text.engine == "pdf" and self.confidence == 1

    @property
    def is_guessed(self) -> bool:
        return any(one.guessed for one in self._words)

    @property
    def ink(self) -> list[UnreadInk]:
        """The unread ink that could change it."""
        return self.page.text.ink_at(self.box) if self.box else []

    @property
    def cell(self) -> Cell:
        return next(cell for cell in reversed(self.row.cells) if cell.printed.start <= self.start)

    @property
    def cell_below(self) -> Cell | None:
        """The cell under these very words. Headings that stand close together share a cell."""
        cell, box = self.cell, self.box
        if not (cell.below and box and self.page.is_upright):
            return cell.below
        under = (one for one in cell.below.printed.row.cells if one.above is cell)
        return _most_in_line(under, box)

    @property
    def before(self) -> str:
        """What stands before it in its cell."""
        return self.row.text[self.cell.printed.start : self.start]

    @property
    def after(self) -> str:
        return self.row.text[self.end : self.cell.printed.end]

    def part(self, start: int, end: int | None = None) -> Printed:
        """A slice of it, without the spaces and separators at its ends."""
        text = self.row.text[self.start : self.end][start:end]
        start += self.start + len(text) - len(text.lstrip(" :：#*=,;|-–·•"))
        return Printed(self.row, start, start + len(text.strip(" :：#*=,;|-–·•")))

    def overlaps(self, other: Printed) -> bool:
        return self.row is other.row and self.start < other.end and other.start < self.end

    @property
    def _words(self) -> list[_Word]:
        return [one for one in self.row.words if one.start < self.end and self.start < one.end]


@dataclass(eq=False)
class Cell:
    """A run of words with no wide gap. `place` is its box, or its place on a grid if it has none to go by."""

    printed: Printed
    place: Box
    height: float
    above: Cell | None = None  # the nearest over it: its label, or its column's heading
    before: Cell | None = None  # the line before it in its block, such as an address
    after: Cell | None = None
    below: Cell | None = None  # the first cell that has it above

    @property
    def text(self) -> str:
        return self.printed.text

    @property
    def heading(self) -> Cell | None:
        """The heading of its column. Under empty cells, it is in the row that heads the other columns."""
        rows = (one.printed.row for cell in self.printed.row.cells if (one := cell._words_above))
        in_line = (one for row in rows for one in row.cells if one.is_in_line_with(self))
        return self._words_above or next(in_line, None)

    @functools.cached_property
    def _words_above(self) -> Cell | None:
        above = self.above
        while above and above._is_a_value:
            above = above.above
        return above

    @functools.cached_property
    def _is_a_value(self) -> bool:
        """ "2 pcs", "19%" and a date are values. "VAT 19%" is a heading."""
        values = (*self.printed.row.figures, *self.printed.row.dates)
        return any(map(self.printed.overlaps, values)) or bool(
            re.search(r"\d", self.text) and not is_wordy(self.text)
        )

    def beside(self, step: int) -> Cell | None:
        """Its neighbour on the left (-1) or the right (1)."""
        cells = self.printed.row.cells
        at = cells.index(self) + step
        return cells[at] if 0 <= at < len(cells) else None

    def is_in_line_with(self, other: Cell) -> bool:
        """Whether one stands above the other, at any distance."""
        return self.place.left < other.place.right and other.place.left < self.place.right

    def words_over(self, cell: Cell) -> str:
        """Its text, or its share of it if headings that stand close together head several cells."""
        under = [one for one in cell.printed.row.cells if one.is_in_line_with(self)]
        if len(under) < 2 or not self.printed.page.is_upright:
            return self.text
        return " ".join(word.text for word in self.printed.words if _most_in_line(under, word.box) is cell)

    def block(self, most: int) -> list[Cell]:
        """The lines that follow it in its block."""
        cells = [self]
        while cells[-1].after and len(cells) <= most:
            cells.append(cells[-1].after)
        return cells[1:]

    def labelled(self, labels: Phrases) -> Iterator[tuple[Printed, Printed, Printed]]:
        """For each of `labels` in it: what stands before, the label, and what stands after."""
        text, whole = self.text[:_LONGEST_LABELLED], self.printed
        for span in labels.spans(text):
            start, end = (
                next(at for at in range(len(text) + 1) if len(words_of(text[:at])) >= length)
                for length in (span[0] + 1, span[1])
            )
            closing = re.match(r"[.°º)）\]]*", text[end:])
            end += closing.end() if closing else 0
            yield whole.part(0, start - 1), whole.part(start - 1, end), whole.part(end)

    def link(self, rows_above: Sequence[Row]) -> None:
        over = (_most_in_line(row.cells, self.place) for row in reversed(rows_above))
        above = next((cell for cell in over if _shared_width(cell.place, self.place) > 0), None)
        height = max(self.height, above.height) if above else 0
        if above and self.place.top - above.place.bottom < 1.5 * _BLOCK_GAP * height:
            self.above, above.below = above, above.below or self
            left, right = self.place.left - above.place.left, self.place.right - above.place.right
            is_aligned = min(abs(left), abs(right), abs(left + right) / 2) < _BLOCK_SHIFT * height
            if is_aligned and not above.after and self.place.top - above.place.bottom < _BLOCK_GAP * height:
                self.before, above.after = above, self


class Document:
    """The pages of one file, and the way in which they write numbers and dates."""

    def __init__(self, pages: Sequence[Page], given: Locale) -> None:
        self.pages = pages
        self.rows = [row for page in pages for row in page.rows]
        self.cells = [cell for row in self.rows for cell in row.cells]
        self.text = "\n".join(row.text for row in self.rows)
        self.dates = [date for row in self.rows for date in row.dates]
        self.figures = [figure for row in self.rows for figure in row.figures]
        self.locale = self._detect(given)
        self.position = {row: number for number, row in enumerate(self.rows)}

    def values_after(
        self, labels: Phrases, value_in: Callable[[Printed], Printed | None]
    ) -> Iterator[tuple[Printed, Printed, Printed]]:
        """Each value that follows one of `labels`, with what stands before the label, and the label."""
        for cell in self.cells:
            for before, label, after in cell.labelled(labels):
                near = [one.printed.part(0) for one in (cell.beside(1), label.cell_below) if one]
                if cell.after and not is_wordy(cell.after.text.replace("-", "0")):
                    near.reverse()  # in a column of labels, the next line would be a label too
                is_bare = not words_of(after.text) or ("/" in cell.text and labels.fill(cell.text))
                if value := next(filter(None, map(value_in, near if is_bare else [after])), None):
                    yield before, label, value

    def find(self, text: str, slips: int = 0) -> list[Printed]:
        """Each place that holds `text`, apart from case, accents, spaces and punctuation. It may wrap."""
        wanted, found = words_of(text).replace(" ", ""), []
        for index, pieces in self._indexes if wanted else ():
            for place in index.places(wanted, slips):
                owners = dict.fromkeys(owner[:2] for owner in index.owners[place.start : place.end])
                found.append(_spanning([pieces[line][word] for line, word in owners]))
        return sorted(dict.fromkeys(found), key=lambda one: self.position[one.row])

    @functools.cached_property
    def _indexes(self) -> list[tuple[TextIndex, list[list[Printed]]]]:
        """The words row by row, and block by block."""
        blocks = [
            one for cell in self.cells if not cell.before for one in (cell, *cell.block(len(self.rows)))
        ]
        indexes = []
        for cells in (self.cells, blocks):
            pieces = [_pieces(cell.printed) for cell in cells]
            box = Box(0, 0, 0, 0)
            lines = [
                [PlacedText(words_of(one.text).replace(" ", ""), box) for one in line] for line in pieces
            ]
            indexes.append((TextIndex(lines), pieces))
        return indexes

    def _detect(self, given: Locale) -> Locale:
        """The page's own formats. `given` fills in what it does not show."""
        region, signs = given.region, set(find_signs(self.text))
        if re.search("[ぁ-ヿ円]", self.text) and "¥" in signs:
            region = "JP"
        elif re.search("[计额发价单]", self.text) and signs & {"¥", "元"}:
            region = "CN"
        decimals = decimals_of(find_currency(self.text, region))
        mark = decimal_mark(figure.text for figure in self.figures if not figure.is_guessed)
        if mark in (None, GROUPS_ONLY) and decimals in (0, 3):
            mark = GROUPS_ONLY if decimals == 0 else None
        # One misread digit would settle the order wrongly.
        order = date_order(date.text for date in self.dates if date.confidence >= SURE) or given.order
        has_points = any(re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d{4}", date.text) for date in self.dates)
        is_british = signs & {"£", "gbp"} and _BRITISH.search(self.text)
        is_continental = _CONTINENTAL.search(self.text) or (has_points and signs & {"chf", "€", "eur"})
        is_european = mark == "," or ((is_continental or is_british) and not _AMERICAN.search(self.text))
        if order is None and is_european and "$" not in signs:
            order = "DMY"  # only Canada writes both decimal commas and the month first
        return given._replace(decimal=given.decimal if mark is None else mark, order=order, region=region)


def _shared_width(one: Box, other: Box) -> int:
    return min(one.right, other.right) - max(one.left, other.left)


def _most_in_line(cells: Iterable[Cell], box: Box) -> Cell:
    return max(cells, key=lambda cell: _shared_width(cell.place, box))


def _pieces(cell: Printed) -> list[Printed]:
    found = re.finditer(r"[^\W_]+", cell.text)
    return [Printed(cell.row, cell.start + piece.start(), cell.start + piece.end()) for piece in found]


def _spanning(pieces: list[Printed]) -> Printed:
    here = [piece for piece in pieces if piece.row is pieces[0].row]
    rest = [piece for piece in pieces if piece.row is not pieces[0].row]
    row, start, end = here[0].row, here[0].start, here[-1].end
    start -= row.text[start - 1 : start] in ("(", "[")
    end += len(row.text[end:]) - len(row.text[end:].lstrip("%)]+"))
    return Printed(row, start, end, _spanning(rest) if rest else None)


def _with_figures_joined(
    cells: Sequence[Words], mark: str | None, page: Page
) -> list[list[tuple[PlacedText, bool]]]:
    """Each cell's words, with cents joined to their figure, and whether the mark between was guessed."""
    found: list[list[tuple[PlacedText, bool]]] = []
    has_tax_class = len(cells) > 1 and re.fullmatch("[A-Z]{1,2}", joined(cells[-1]).text)
    final = cells[-2 if has_tax_class else -1]
    for cell in cells:
        if not (found and cell[0].text.startswith(":")):  # a colon ties a value to its label
            found.append([])
        for word in cell:
            text = " ".join(plain_digits(word.text).replace("|", "¦").split()) or "¦"
            text = re.sub(r"(\d[-/.]\d\d[-/.](?:20)?\d\d)[-/]?(\d\d:\d\d)", r"\1 \2", text)
            text, mended = re.subn(r"(?<![a-z\d])[OoD@Ø](?=[.,]\d\d$)", "0", text)  # RMO.17
            word = PlacedText(text, word.box, 0 if mended else word.confidence)
            line = found[-1] or (found[-2] if len(found) > 1 else [])
            last = line[-1][0] if line else None
            pair = f"{last.text} {text}" if last else ""
            # In a run of numbers, or after a time, two digits are no cents.
            ends_a_label = not re.search(
                r"\d(?: \S+$|:\d)", " ".join(w.text for one in found for w, _ in one)
            )
            is_last = ends_a_label and cell is final and word.box == cell[-1].box
            if not last or page.view or word.box.left - last.box.right > 1.5 * word.box.height:
                found[-1].append((word, False))
            elif _SPLIT_AT_THE_MARK.fullmatch(pair) and word.confidence != 1:
                line[-1] = joined([last, word], "")._replace(confidence=_least(last, word)), False
            elif _are_cents(pair, word, is_last, mark, page):
                line[-1] = joined([last, word], mark or ".")._replace(confidence=_least(last, word)), True
            else:
                found[-1].append((word, False))
    return [cell for cell in found if cell]


def _are_cents(pair: str, word: PlacedText, is_last: bool, mark: str | None, page: Page) -> bool:
    """Whether "26 95" is one amount: its cents are raised, or its point was too faint to be read."""
    if not re.fullmatch(r"\W?[^\w\s]?\d{1,4}(?:[.,]\d{3})* \d\d", pair):
        return False
    is_raised = any(ink.kind is InkKind.RAISED for ink in page.text.ink_at(word.box))
    return is_raised or (is_last and (bool(find_signs(pair)) or (bool(mark) and word.confidence != 1)))


def _least(*words: PlacedText) -> float | None:
    return min((word.confidence for word in words if word.confidence is not None), default=None)
