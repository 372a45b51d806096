"""Cuts a large page into tiles, in reading order, without cutting through text."""

from __future__ import annotations

from collections import Counter

from sight.raster.image import Box
from sight.views.ink import runs
from sight.views.marks import Marks

# What to do with lines that are wider than a tile.
FOLD = "fold"  # wrap them between words, which keeps each line together for reading
CUT = "cut"  # split them across tiles side by side, so that coordinates still map to the source
SHRINK = "shrink"  # keep them whole however small the text becomes; used for tables


class Tile:
    """Boxes of the source, stacked top to bottom. Several only if lines were wrapped or tiles merged."""

    def __init__(self, parts: list[Box], overlaps: bool = False) -> None:
        self.parts = parts
        self.overlaps = overlaps

    @property
    def box(self) -> Box:
        lefts, tops, rights, bottoms = zip(*self.parts)
        return min(lefts), min(tops), max(rights), max(bottoms)

    @property
    def height(self) -> int:
        return sum(bottom - top for _, top, _, bottom in self.parts)

    @property
    def folded(self) -> bool:
        return any(below[1] < above[3] for above, below in zip(self.parts, self.parts[1:]))


class Cutter:
    """`width` and `height` are the largest tile size and `line` the text height, in source pixels."""

    def __init__(self, marks: Marks, width: int, height: int, line: int, wide_lines: str) -> None:
        self._marks = marks
        self._width = width
        self._height = height
        self._line = min(line, height // 8)
        self._wide_lines = wide_lines

    def cut(self, box: Box) -> list[Tile]:
        """Return the tiles. A thin one joins the tile above, as models invent text for near-empty images."""
        tiles: list[Tile] = []
        for tile in self._tiles(box):
            above = tiles[-1] if tiles and self._wide_lines == FOLD and not tile.overlaps else None
            slack = self._height // 6
            follows = above and 0 <= tile.box[1] - above.box[3] <= slack
            if above and follows and tile.height <= slack and above.height <= self._height:
                above.parts += tile.parts
            else:
                tiles.append(tile)
        return tiles

    def _tiles(self, box: Box) -> list[Tile]:
        trimmed = self._marks.trim(box, self._line)
        if trimmed is None:
            return []
        if trimmed[2] - trimmed[0] > self._width and (halves := self._columns(trimmed)):
            return self._tiles_of_all(halves)
        tiles = []
        for section in self._sections(trimmed):
            tiles += self._section_tiles(section)
        return tiles

    def _tiles_of_all(self, boxes: list[Box]) -> list[Tile]:
        return [tile for box in boxes for tile in self._tiles(box)]

    def _section_tiles(self, section: Box) -> list[Tile]:
        trimmed = self._marks.trim(section, self._line)
        if trimmed is None:
            return []
        left, top, right, bottom = trimmed
        too_wide, too_tall = right - left > self._width, bottom - top > self._height
        if (too_wide or too_tall) and (halves := self._columns(trimmed)):
            return self._tiles_of_all(halves)
        if too_wide and self._wide_lines == FOLD:
            return self._fold(trimmed)
        if too_wide:
            return self._tiles_of_all(self._side_by_side(trimmed))
        if section[2] - section[0] <= self._width:  # keep the page's margins, so that indents stay visible
            left, right = section[0], section[2]
        return [Tile([band], band[1] > top) for band in self._overlapping((left, top, right, bottom))]

    def _sections(self, box: Box) -> list[Box]:
        """Split `box` at blank rows into full-width bands. A band with no blank row may be too tall."""
        left, top, right, bottom = box
        blank = self._blank_bands(box)
        cuts = [top]
        while bottom - cuts[-1] > self._height:
            start, limit = cuts[-1], cuts[-1] + self._height
            reachable = [(low, min(high, limit)) for low, high in blank if start < low < limit]
            late = [(low, high) for low, high in reachable if high > start + self._height // 2]
            if late or reachable:
                low, high = max(late or reachable[-1:], key=lambda band: self._gap_score(band, limit))
                cuts.append(max((low + high) // 2, high - self._line))
            elif later := [(low, high) for low, high in blank if low >= limit]:
                cuts.append(min(sum(later[0]) // 2, later[0][0] + self._line))
            else:
                break
        return [(left, start, right, end) for start, end in zip(cuts, [*cuts[1:], bottom])]

    def _gap_score(self, gap: tuple[int, int], limit: int) -> float:
        """Score a gap as a place to cut. Wide is better, as a narrow one may cut off an accent."""
        return min(gap[1] - gap[0], 2 * self._line) * (
            1 - (limit - gap[1]) / (2 * max(self._height, self._width))
        )

    def _blank_bands(self, box: Box) -> list[tuple[int, int]]:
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

    def _lines(self, box: Box) -> list[tuple[int, int]]:
        edges = [box[1], *(edge for band in self._blank_bands(box) for edge in band), box[3]]
        lines: list[tuple[int, int]] = []
        for start, end in zip(edges[::2], edges[1::2]):
            fragment = lines and min(end - start, lines[-1][1] - lines[-1][0]) < self._line / 2
            if fragment and start - lines[-1][1] < self._line / 3:  # dots, accents and underlines
                lines[-1] = (lines[-1][0], end)
            elif end > start:
                lines.append((start, end))
        return lines

    def _columns(self, box: Box) -> list[Box] | None:
        """Split `box` at a gap between columns. Return None if lines run across every gap, as in a table."""
        left, top, right, bottom = box
        reach = min(self._width, right - left)
        gutters = [
            (low, high)
            for low, high in self._marks.gaps(box)
            if high - low >= 1.5 * self._line and high > left + reach // 4 and low < left + reach
        ]
        if self._wide_lines == SHRINK:
            return None
        for low, high in sorted(gutters, key=lambda gap: -self._gap_score(gap, left + reach))[:4]:
            x = min((low + high) // 2, left + reach)
            halves = [(left, top, x, bottom), (x, top, right, bottom)]
            if self._wide_lines == CUT or not self._share_lines(halves):
                return halves
        return None

    def _share_lines(self, halves: list[Box]) -> bool:
        fewer, more = sorted(([sum(line) / 2 for line in self._lines(half)] for half in halves), key=len)
        level = sum(any(abs(middle - other) <= self._line / 3 for other in more) for middle in fewer)
        return level >= 0.85 * len(fewer)

    def _side_by_side(self, box: Box) -> list[Box]:
        """Split `box` into parts no wider than a tile, between words where possible."""
        left, top, right, bottom = box
        gaps = self._marks.gaps(box)
        cuts = [left]
        while right - cuts[-1] > self._width:
            limit = cuts[-1] + self._width
            late = [
                (low, min(high, limit))
                for low, high in gaps
                if high > limit - self._width // 2 and low < limit
            ]
            low, high = max(late, key=lambda gap: self._gap_score(gap, limit), default=(limit, limit))
            cuts.append(max((low + high + 1) // 2, high - self._line))
        return [(start, top, end, bottom) for start, end in zip(cuts, [*cuts[1:], right])]

    def _overlapping(self, box: Box) -> list[Box]:
        """Split `box` into bands that overlap, so that each line is whole in at least one of them."""
        left, top, right, bottom = box
        overlap = 2 * self._line
        starts = range(top, max(top + 1, bottom - overlap), self._height - overlap)
        return [(left, start, right, min(bottom, start + self._height)) for start in starts]

    def _fold(self, box: Box) -> list[Tile]:
        left, top, right, bottom = box
        lines = self._lines(box) or [(top, bottom)]
        middles = [(above[1] + below[0]) // 2 for above, below in zip(lines, lines[1:])]
        tiles: list[Tile] = []
        room = 0
        for start, end in zip([top, *middles], [*middles, bottom]):
            for band in self._overlapping((left, start, right, end)):
                parts = self._wrapped(band)
                needed = sum(part[3] - part[1] for part in parts)
                if room < needed <= self._height:  # a line's parts stay in one tile
                    room = 0
                for part in parts:
                    if part[3] - part[1] > room:
                        tiles.append(Tile([], overlaps=band[1] > start))
                        room = self._height
                    tiles[-1].parts.append(part)
                    room -= part[3] - part[1]
        return tiles

    def _wrapped(self, line: Box) -> list[Box]:
        """Split a wide line into parts and drop the blank ones. The first keeps its indent."""
        trimmed = self._marks.trim(line, self._line // 2)
        if trimmed is None:
            return []
        start = max(line[0], trimmed[0] - self._width // 2)
        first, *rest = self._side_by_side((start, *trimmed[1:]))
        inked = (self._marks.trim(part, self._line) for part in rest)
        return [first, *((part[0], first[1], part[2], first[3]) for part in inked if part)]
