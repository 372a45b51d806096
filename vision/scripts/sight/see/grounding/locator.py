"""Asks for boxes in one page, and maps them back to the source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from sight.errors import EndpointError
from sight.model.box_format import BoxFormat, canvas_for, wording
from sight.model.endpoint import Endpoint
from sight.raster.image import Box
from sight.see.grounding.calibration import convention_for
from sight.see.page_reader import PageReader, ViewReply
from sight.views.picture import Picture
from sight.views.tiling import CUT
from sight.views.view import View

Result = TypeVar("Result")


class Locator:
    """Bound to one endpoint, since a fallback may count its boxes another way."""

    def __init__(self, look: PageReader, endpoint: Endpoint, convention: BoxFormat) -> None:
        self.look = look
        self._endpoint = endpoint
        self._convention = convention
        self.canvas = canvas_for(look.session.settings.max_side)
        self.wording = wording(endpoint.model, self.canvas)
        plan = look.plan(CUT, self.canvas)
        self.overview, self.tiles = plan.overview, plan.tiles

    def close_ups(self, boxes: Sequence[Box]) -> list[View]:
        picture = Picture(self.look.sources[0], None, self.look.page, canvas=self.canvas)
        return [picture.cut(box, "close-up") for box in boxes]

    def read(self, views: Sequence[View], task: str) -> list[ViewReply]:
        return self.look.read_parts(views, lambda view: task, endpoint=self._endpoint)

    def place(self, numbers: Sequence[float], view: View) -> Box | None:
        """None for numbers that are no box, or a box in the padding."""
        return self._convention.to_source(numbers, view)


def with_locator(look: PageReader, job: Callable[[Locator], Result]) -> Result:
    """Runs the whole of `job` on the main endpoint or, if that fails, on the fallback."""
    *earlier, last = look.session.endpoints()
    for endpoint in earlier:
        try:
            return job(Locator(look, endpoint, convention_for(look.session, endpoint)))
        except EndpointError as error:
            look.session.note(f"note: asking the fallback, {last.model}, because {error.cause}")
            look.flaws.clear()
    return job(Locator(look, last, convention_for(look.session, last)))
