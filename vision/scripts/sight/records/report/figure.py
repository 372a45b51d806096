"""A picture with its views and its fields' boxes drawn on it, and close-ups cut from the same copy."""

from __future__ import annotations

import base64
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sight.errors import VisionError
from sight.raster.image import Box
from sight.records.report.markup import Markup, tag
from sight.store.archive import Archive
from sight.store.merge import REVIEW
from sight.views.picture import Picture
from sight.views.source import Source, from_bytes, load
from sight.views.untouched import fits_as_it_is

MAX_SIDE = 4000
_PIXELS_PER_BYTE = 4
_BOX_CLOSE_UP, _TILE_CLOSE_UP = (280, 48), (300, 160)  # maximum sizes, in CSS pixels


@dataclass
class Mark:
    """Where a field was read: its own box if `is_exact`, otherwise the box of the view it came from."""

    number: int
    status: str
    box: Box
    page: int
    is_exact: bool


class Figure:
    def __init__(self, source: Source, page: int, name: str, pixels: int) -> None:
        """Embeds about `pixels` pixels, so that a long narrow receipt keeps a readable width."""
        budget = pixels // _PIXELS_PER_BYTE
        picture = Picture(source, MAX_SIDE, page, budget)
        self.name = name
        self.width, self.height = picture.width, picture.height
        long, short = max(self.width, self.height), min(self.width, self.height)
        if fits_as_it_is(source, MAX_SIDE, budget):
            self._view = picture.whole()
        else:
            self._view = picture.thumbnail(round(math.sqrt(pixels * long / short)))

    def draw(self, tiles: Iterable[tuple[str, Box]], marks: Iterable[Mark]) -> Markup:
        view = self._view
        image = tag(
            "image",
            id=self.name,
            width=round(self.width * view.width / view.content[0], 2),
            height=round(self.height * view.height / view.content[1], 2),
            preserveAspectRatio="none",
            href=f"data:{view.mime};base64,{base64.b64encode(view.data).decode()}",
        )
        return tag(
            "svg.picture",
            image,
            [_rectangle("rect.tile", box, tag("title", label)) for label, box in tiles],
            self._marks(marks),
            viewBox=f"0 0 {self.width} {self.height}",
            role="img",
        )

    def close_up(self, mark: Mark) -> Markup | None:
        # A close-up of a whole tile is large, so it is shown only for fields under review.
        if not self._is_small(mark) or not (mark.is_exact or mark.status == REVIEW):
            return None
        left, top, right, bottom = mark.box
        margin = min(right - left, bottom - top) // 2 if mark.is_exact else 0  # models' boxes are loose
        left, top = max(0, left - 2 * margin), max(0, top - margin)
        width, height = min(self.width, right + 2 * margin) - left, min(self.height, bottom + margin) - top
        if width <= 0 or height <= 0:
            return None
        max_size = _BOX_CLOSE_UP if mark.is_exact else _TILE_CLOSE_UP
        scale = min(max_size[0] / width, max_size[1] / height)
        return tag(
            "svg.close",
            tag("use", href=f"#{self.name}"),
            viewBox=f"{left} {top} {width} {height}",
            width=round(width * scale),
            height=round(height * scale),
        )

    def _is_small(self, mark: Mark) -> bool:
        left, top, right, bottom = mark.box
        return (right - left) * (bottom - top) <= self.width * self.height / 2

    def _marks(self, marks: Iterable[Mark]) -> Iterator[Markup]:
        """Draw each box with its number beside it. Numbers that share a tile line up in its corner."""
        radius = round(self.width / 50, 1)
        taken: Counter[Box] = Counter()
        for mark in marks:
            left, top, right, bottom = mark.box
            parts = [_rectangle("rect.box", mark.box)]
            if mark.number and self._is_small(mark):
                if mark.is_exact:
                    beside = left - 1.4 * radius if left > 2.4 * radius else right + 1.4 * radius
                    x, y = min(beside, self.width - radius), (top + bottom) / 2
                else:
                    x, y = left + radius * (1.4 + 2.3 * taken[mark.box]), top + 1.4 * radius
                    taken[mark.box] += 1
                x, y = round(x, 1), round(y, 1)
                parts.append(tag("circle", cx=x, cy=y, r=radius))
                parts.append(tag("text", mark.number, x=x, y=y, style=f"font-size:{radius * 1.25:.1f}px"))
            yield tag(f"g.mark.{mark.status}.n{mark.number}" + ".rough" * (not mark.is_exact), parts)


def find_source(archive: Archive, image: str, name: str) -> Source | None:
    """The stored picture, else the file that it came from if that still has the same content."""
    data = archive.picture(image)
    if data is not None:
        return from_bytes(data, name)
    if os.path.isfile(name):
        try:
            source = load(os.path.abspath(name))
        except VisionError:
            return None
        return source if source.id == image else None
    return None


def as_box(value: Any) -> Box | None:
    is_four = isinstance(value, list) and len(value) == 4
    if not (is_four and all(isinstance(one, (int, float)) and 0 <= one < 1e9 for one in value)):
        return None
    left, top, right, bottom = map(round, value)
    return (left, top, right, bottom) if right > left and bottom > top else None


def _rectangle(name: str, box: Box, *children: object) -> Markup:
    return tag(name, children, x=box[0], y=box[1], width=box[2] - box[0], height=box[3] - box[1])
