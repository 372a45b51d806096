"""Reads one page of the user's images: prepares its views, and sends the requests about them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence

from sight.errors import BudgetError, EndpointError, VisionError
from sight.model.reply import Reply
from sight.prompts import paragraphs
from sight.runner.session import Session
from sight.see.query import Query
from sight.views.boxes import format_box
from sight.views.plan import ViewPlan, plan_raw, plan_views
from sight.views.sizes import BYTE_BUDGET
from sight.views.source import Source
from sight.views.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Several images share one request, and endpoints limit how many pictures it may hold.
MOST_PICTURES = 10


class ViewReply:
    """A view with the model's reply about it, or with the error that prevented one."""

    def __init__(self, view: View, reply: Reply | None, error: VisionError | None = None) -> None:
        self.view = view
        self.reply = reply
        self.error = error

    @property
    def place(self) -> str:
        return f"{self.view.label}, box {format_box(self.view.box)}"

    @property
    def gap(self) -> str:
        """The mark to leave where text is missing; empty if none is."""
        if self.reply is None:
            return f"[GAP: {self.place} could not be read]"
        return f"[GAP: the rest of {self.place} was {self.reply.flaw}]" if self.reply.flaw else ""


class PageReader:
    def __init__(self, session: Session, sources: list[Source], query: Query, page: int = 1) -> None:
        self.session = session
        self.sources = sources
        self.query = query
        self.page = page
        self.flaws: list[str] = []
        self.model = ""
        self.plans: list[ViewPlan] = []

    def plan(self, wide_lines: str = "fold", canvas: tuple[int, int] | None = None) -> ViewPlan:
        """Prepares every source, says what was done to each, and returns the first one's plan."""
        budget = BYTE_BUDGET // len(self.sources)
        options = (self.session.settings.max_side, self.query.region, self.page, wide_lines, budget, canvas)
        self.plans = []
        for source in self.sources:
            raw = self.query.raw and not source.url
            plan = plan_raw(source) if raw else self.session.compute(plan_views, source, *options)
            self.plans.append(plan)
            self.session.note(f"{title(source)}: {'; '.join(plan.notes)}")
        return self.plans[0]

    @property
    def tiled(self) -> bool:
        return len(self.plans) == 1 and bool(self.plans[0].tiles)

    def read_whole(self, task: str, **options: Any) -> Reply:
        """One request with every image in it, and their tiles if there is room."""
        alone = len(self.plans) == 1 and not self.tiled
        views, legend = ([self.plans[0].overview], "") if alone else self._views_and_legend()
        reply = self.read(views, paragraphs(legend, task), **options)
        if reply.flaw:
            self.flaws.append(f"the answer was {reply.flaw}")
        return reply

    def read(self, views: list[View], task: str, **options: Any) -> Reply:
        notes = [note for plan in self.plans for note in plan.notes]
        reply = self.session.ask(self.sources, views, task, stage=self.query.kind, notes=notes, **options)
        self.model = reply.model
        return reply

    def read_parts(
        self, views: Sequence[View], task: Callable[[View], str], **options: Any
    ) -> list[ViewReply]:
        """A request for each view, in parallel. Raises only if all of them fail."""
        from sight.runner.pool import in_order

        def read_part(view: View) -> ViewReply:
            try:
                return ViewReply(view, self.read([view], task(view), **options))
            except (EndpointError, BudgetError) as error:
                return ViewReply(view, None, error)

        parts = []
        for _, part in in_order(views, read_part, self.session.parallel_calls):
            if isinstance(part, VisionError):
                raise part
            parts.append(part)
        errors = [part.error for part in parts if part.error]
        if parts and len(errors) == len(parts):
            raise next((error for error in errors if isinstance(error, EndpointError)), errors[0])
        for cause in dict.fromkeys(error.cause for error in errors):
            failed = [part for part in parts if part.error and part.error.cause == cause]
            others = f" and {len(failed) - 1} more" if failed[1:] else ""
            self.flaws.append(f"{failed[0].place}{others} not read: {cause}")
        self.flaws += [
            f"{part.place} was {part.reply.flaw}" for part in parts if part.reply and part.reply.flaw
        ]
        return parts

    def _views_and_legend(self) -> tuple[list[View], str]:
        """The pictures of several images, and the text that says which is which."""
        every = [view for plan in self.plans for view in plan.views]
        with_tiles = len(every) <= MOST_PICTURES and sum(len(view.data) for view in every) <= BYTE_BUDGET
        views: list[View] = []
        lines = ["The pictures above, in order:"]
        for number, (source, plan) in enumerate(zip(self.sources, self.plans), 1):
            name = json.dumps(os.path.basename(source.name.partition("?")[0])[:80], ensure_ascii=False)
            if plan.tiles and not with_tiles:
                self.flaws.append(
                    f"{source.name} went only as an overview, too small to read; ask about it alone"
                )
            for view in plan.views if with_tiles else [plan.overview]:
                views.append(view)
                lines.append(f"Image {number}: {name}" + (f", {view.label}" if plan.tiles else ""))
        return views, "\n".join(lines)


def title(source: Source) -> str:
    if source.url:
        return source.name
    return f"{source.name} ({source.id}, {source.header.width}x{source.header.height})"
