"""A picture with its views and its fields' boxes drawn on it, and close-ups cut from the same copy."""

from __future__ import annotations

import base64
import math
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sight.errors import VisionError
from sight.raster.image import Box
from sight.records.report.markup import Markup, tag
from sight.records.report.places import Place, area
from sight.store.archive import Archive
from sight.views.picture import Picture
from sight.views.source import Source, from_bytes, load
from sight.views.untouched import fits_as_it_is

MAX_SIDE = 4000
_PIXELS_PER_BYTE = 4
# The largest sizes of close-ups, in CSS pixels.
_DOUBT, _ROUGH_DOUBT, _SETTLED = (400, 96), (400, 300), (260, 40)


class Mark(NamedTuple):
    """`key` ties the box to its row, and `label` is drawn beside it."""

    key: str
    label: str
    status: str
    place: Place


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

    def definition(self) -> Markup:
        """The picture's bytes, which the drawing and every close-up refer to."""
        view = self._view
        return tag(
            "image",
            id=self.name,
            width=round(self.width * view.width / view.content[0], 2),
            height=round(self.height * view.height / view.content[1], 2),
            preserveAspectRatio="none",
            href=f"data:{view.mime};base64,{base64.b64encode(view.data).decode()}",
        )

    def draw(self, title: str, tiles: Iterable[tuple[str, Box]], marks: Iterable[Mark]) -> Markup:
        return tag(
            "svg.picture",
            tag("use", href=f"#{self.name}"),
            [_rectangle("rect.tile", box, tag("title", label)) for label, box in tiles],
            self._marks(marks),
            viewBox=f"0 0 {self.width} {self.height}",
            role="img",
            aria_label=title,
        )

    def close_up(self, place: Place, in_doubt: bool) -> Markup | None:
        """A doubtful value is shown with its box and the rest of its line, which says what it is."""
        if not (in_doubt or (place.is_exact and self._is_small(place))):
            return None
        left, top, right, bottom = place.box
        line = min(right - left, bottom - top) if place.is_exact else 0
        if in_doubt and line:
            is_short = right - left < 8 * line
            width = min(self.width, 18 * line if is_short else right - left + 2 * line)
            # A label stands to the left of its figure.
            left = max(0, min(right + line, self.width) - width)
            right, top, bottom = left + width, top - line, bottom + line
        else:
            left, top, right, bottom = left - line, top - line // 3, right + line, bottom + line // 3
        left, top = max(0, left), max(0, top)
        width, height = min(self.width, right) - left, min(self.height, bottom) - top
        if width <= 0 or height <= 0:
            return None
        gap, (x1, y1, x2, y2) = math.ceil(line / 8), place.box  # so that the outline hides no stroke
        most = _SETTLED if not in_doubt else _DOUBT if place.is_exact else _ROUGH_DOUBT
        scale = min(most[0] / width, most[1] / height)
        return tag(
            "svg.close",
            tag("use", href=f"#{self.name}"),
            _rectangle("rect.spot", (x1 - gap, y1 - gap, x2 + gap, y2 + gap))
            if in_doubt and place.is_exact
            else None,
            viewBox=f"{left} {top} {width} {height}",
            width=round(width * scale),
            height=round(height * scale),
            role="img",
            aria_label="close-up of where it was read",
        )

    def _is_small(self, place: Place) -> bool:
        return area(place.box) <= self.width * self.height / 2

    def _marks(self, marks: Iterable[Mark]) -> Iterator[Markup]:
        """Draws each box, with its label beside it and clear of the labels before."""
        radius = round(self.width / 38, 1)
        taken: list[tuple[float, float]] = []
        for key, label, status, place in marks:
            left, top, right, bottom = place.box
            parts = [_rectangle("rect.box", place.box)]
            if label and self._is_small(place):
                if not place.is_exact:
                    x, y, step = right - 1.2 * radius, top + 1.2 * radius, -2.1 * radius
                elif left > 2.4 * radius and right > self.width - 4.5 * radius:
                    x, y, step = left - 1.3 * radius, (top + bottom) / 2, -2.1 * radius
                else:
                    x, y, step = (
                        min(right + 1.3 * radius, self.width - radius),
                        (top + bottom) / 2,
                        2.1 * radius,
                    )
                while any(math.dist((x, y), other) < 1.9 * radius for other in taken[-20:]):
                    x += step
                taken.append((x, y))
                x, y = round(x, 1), round(y, 1)
                parts.append(tag("circle", cx=x, cy=y, r=radius))
                parts.append(
                    tag("text", label, x=x, y=y, font_size=round(radius * min(1.2, 2.1 / len(label)), 1))
                )
            yield tag(f"g.mark.{status}" + ".rough" * (not place.is_exact), parts, data_mark=key)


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


def _rectangle(name: str, box: Box, *children: object) -> Markup:
    return tag(name, children, x=box[0], y=box[1], width=box[2] - box[0], height=box[3] - box[1])
