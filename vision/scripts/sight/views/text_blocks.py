"""Finds the lines, blank bands and columns of a page's text."""

from __future__ import annotations

from collections import Counter

from sight.raster.image import Box
from sight.views.ink import runs
from sight.views.marks import Marks

# Two blocks of text are columns of prose if each is this many line heights wide, with this many lines.
_PROSE_WIDTH, _PROSE_LINES = 18, 5


class TextBlocks:
    """`line` is the height of the text, in source pixels."""

    def __init__(self, marks: Marks, line: int) -> None:
        self._marks = marks
        self._line = line

    def blank_bands(self, box: Box) -> list[tuple[int, int]]:
        """Return the runs of rows that have almost no edges beyond the background noise."""
        left, top, right, bottom = box
        counts = self._marks.row_counts(box)
        ordered = sorted(counts)
        floor = ordered[len(ordered) // 20]
        most = floor + (ordered[len(ordered) * 9 // 10] - floor) // 25
        if most == ordered[-1] == 0:  # no edges, only horizontal stripes: use the commonest shade as blank
            shades = [row[(left + right) // 2] for row in self._marks.grey.rows[top:bottom]]
            background = Counter(shades).most_common(1)[0][0]
            counts = [shade != background for shade in shades]
        elif floor > max(12, ordered[len(ordered) // 2] // 3, (right - left) // 25):
            return []  # even the emptiest rows contain text
        return [(top + low, top + high) for low, high in runs(count <= most for count in counts)]

    def lines(self, box: Box) -> list[tuple[int, int]]:
        edges = [box[1], *(edge for band in self.blank_bands(box) for edge in band), box[3]]
        lines: list[tuple[int, int]] = []
        for start, end in zip(edges[::2], edges[1::2]):
            fragment = lines and min(end - start, lines[-1][1] - lines[-1][0]) < self._line / 2
            if fragment and start - lines[-1][1] < self._line / 3:  # dots, accents and underlines
                lines[-1] = (lines[-1][0], end)
            elif end > start:
                lines.append((start, end))
        return lines

    def gutters(self, box: Box) -> list[tuple[int, int]]:
        return [(low, high) for low, high in self._marks.gaps(box) if high - low >= 1.5 * self._line]

    def share_lines(self, halves: list[Box]) -> bool:
        fewer, more = sorted(([sum(line) / 2 for line in self.lines(half)] for half in halves), key=len)
        level = sum(any(abs(middle - other) <= self._line / 3 for other in more) for middle in fewer)
        return level >= 0.85 * len(fewer)

    def prose_columns(self, box: Box, sample_height: int) -> list[Box] | None:
        """What lies above two columns of prose, each column, and what lies below. None if there are none."""
        left, top, right, bottom = box
        for start in range(top, bottom, sample_height):
            sample = left, start, right, min(bottom, start + sample_height)
            gutter = self._prose_gutter(sample)
            if gutter is None:
                continue
            # The columns reach up and down to the first line that crosses the gutter, such as a title.
            x, reach = sum(gutter) // 2, self._line // 2
            lines = self.lines(box)
            cuts = [top, *((above[1] + below[0]) // 2 for above, below in zip(lines, lines[1:])), bottom]
            crossing = [
                (above, below)
                for above, (low, high), below in zip(cuts, lines, cuts[1:])
                if self._marks.trim((x - reach, low, x + reach + 1, high), 0)
            ]
            first = max((below for above, below in crossing if above <= start), default=top)
            last = min((above for above, _ in crossing if above > start), default=bottom)
            if last <= first:
                continue
            columns = [(left, first, x, last), (x, first, right, last)]
            blocks = [(left, top, right, first), *columns, (left, last, right, bottom)]
            return [block for block in blocks if block[3] > block[1]]
        return None

    def _prose_gutter(self, box: Box) -> tuple[int, int] | None:
        """A gap between two blocks of about one width, both filled with long lines. A table's are short."""
        content = self._marks.trim(box, 0)
        gutters = self.gutters(box)
        if content is None:
            return None
        edges = [content[0], *(edge for gutter in gutters for edge in gutter), content[2]]
        blocks = [(start, box[1], end, box[3]) for start, end in zip(edges[::2], edges[1::2])]
        for gutter, *pair in zip(gutters, blocks, blocks[1:]):
            narrow, wide = sorted(block[2] - block[0] for block in pair)
            if narrow >= max(_PROSE_WIDTH * self._line, 0.75 * wide) and all(map(self._is_prose, pair)):
                return gutter
        return None

    def _is_prose(self, block: Box) -> bool:
        left, _, right, _ = block
        lines = [self._marks.trim((left, low, right, high), 0) for low, high in self.lines(block)]
        full = sum(line[2] - line[0] >= 0.75 * (right - left) for line in lines if line)
        return full >= max(_PROSE_LINES, 0.6 * len(lines))
