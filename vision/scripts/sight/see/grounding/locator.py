"""Asks for boxes in one page, and maps them back to the source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from sight.model.box_format import BoxFormat, canvas_for, wording
from sight.model.endpoint import Endpoint
from sight.raster.image import Box
from sight.see.grounding.calibration import box_format_for
from sight.see.page_reader import PageReader, ViewReply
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
        self.canvas = canvas_for(reader.session.settings.max_side)
        self.wording = wording(endpoint.model, self.canvas)
        plan = reader.plan(CUT, self.canvas)
        self.overview, self.tiles = plan.overview, plan.tiles

    def close_ups(self, boxes: Sequence[Box]) -> list[View]:
        picture = Picture(self.reader.sources[0], None, self.reader.page, canvas=self.canvas)
        return [picture.cut(box, "close-up") for box in boxes]

    def read(self, views: Sequence[View], task: str) -> list[ViewReply]:
        return self.reader.read_parts(views, lambda view: task, endpoint=self._endpoint)

    def place(self, numbers: Sequence[float], view: View) -> Box | None:
        """None for numbers that are no box, or a box in the padding."""
        return self._box_format.to_source(numbers, view)


def with_locator(reader: PageReader, job: Callable[[Locator], Result]) -> Result:
    """Runs the whole of `job` on the main endpoint or, if that fails, on the fallback."""

    def run_at(endpoint: Endpoint) -> Result:
        reader.flaws.clear()
        return job(Locator(reader, endpoint, box_format_for(reader.session, endpoint)))

    return reader.session.with_fallback(run_at)
