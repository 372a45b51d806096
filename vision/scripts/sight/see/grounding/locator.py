"""Asks for boxes in one page, and maps them back to the source."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from sight.model.box_format import BoxFormat, wording
from sight.model.endpoint import Endpoint
from sight.model.reply import Reply
from sight.prompts import paragraphs, prompt
from sight.raster.image import Box
from sight.see.grounding.calibration import box_format_for, canvas_of
from sight.see.page_reader import PageReader, Part
from sight.views.picture import Picture
from sight.views.tiling import CUT
from sight.views.view import View

Result = TypeVar("Result")


class Locator:
    """Bound to one endpoint, since a fallback may count its boxes another way."""

    def __init__(self, reader: PageReader, endpoint: Endpoint, box_format: BoxFormat) -> None:
        self.reader = reader
        self._endpoint = endpoint
        self._box_format = box_format
        self.canvas = canvas_of(reader.session)
        self.wording = wording(endpoint.model, self.canvas)
        plan = reader.plan(CUT, self.canvas)
        self.overview, self.tiles = plan.overview, plan.tiles

    @functools.cached_property
    def picture(self) -> Picture:
        return Picture(self.reader.sources[0], None, self.reader.page, canvas=self.canvas)

    def read_all(self, task: str, max_tokens: int | None = None) -> Part | None:
        """One request with the overview and every tile. None if they are too many for that."""
        views = self.reader.plans[0].views
        part = Part(views, "the picture")
        hint = prompt("find-pictures") if self.tiles else ""
        part.reply = self.reader.read_together(
            paragraphs(hint, task), endpoint=self._endpoint, max_tokens=max_tokens
        )
        return part if part.reply else None

    def read(self, groups: Sequence[list[View]], task: Callable[[list[View]], str]) -> list[Part]:
        return self.reader.read_parts(groups, task, endpoint=self._endpoint)

    def try_read(self, views: list[View], task: str) -> Reply | None:
        return self.reader.try_read(views, task, endpoint=self._endpoint)

    def place(self, numbers: Sequence[float], view: View) -> Box | None:
        """None for numbers that are no box, or a box in the padding."""
        return self._box_format.to_source(numbers, view)


def view_named(item: dict[str, object], views: list[View]) -> View | None:
    """The view that an item of a reply names by number, or else the first. None if there is no such view."""
    number = re.search(r"\d{1,3}", str(item.get("picture") or 1)) if len(views) > 1 else None
    index = int(number[0]) - 1 if number else 0
    return views[index] if 0 <= index < len(views) else None


def with_locator(reader: PageReader, job: Callable[[Locator], Result]) -> Result:
    """Runs the whole of `job` on the main endpoint or, if that fails, on the fallback."""

    def run_at(endpoint: Endpoint) -> Result:
        reader.flaws.clear()
        return job(Locator(reader, endpoint, box_format_for(reader.session, endpoint)))

    return reader.session.with_fallback(run_at)
