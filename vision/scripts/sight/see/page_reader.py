"""Reads one page of the user's images: prepares its views, and sends the requests about them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby

from sight.errors import BudgetError, EndpointError, VisionError
from sight.model.failures import RefusedError, TooLargeError, TooManyImagesError
from sight.model.reply import Reply
from sight.prompts import paragraphs
from sight.runner.session import Session
from sight.see.legend import Legend
from sight.see.page_text import PageTexts
from sight.see.query import Query
from sight.text import counted
from sight.views.plan import ViewPlan, plan_raw, plan_views
from sight.views.sizes import BYTE_BUDGET
from sight.views.source import Source
from sight.views.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# With more tiles than this in one request, models lose track of them, and some endpoints shrink them all.
MOST_PICTURES = 16


class Part:
    """Views that went in one request, with the model's reply or the error that prevented one."""

    def __init__(self, views: list[View], place: str) -> None:
        self.views = views
        self.view = views[0]
        self.place = place
        self.reply: Reply | None = None
        self.error: VisionError | None = None

    @property
    def gap(self) -> str:
        """The mark to leave where text is missing; empty if none is."""
        if self.reply is None:
            return f"[GAP: {self.place} could not be read]"
        return f"[GAP: the rest of {self.place} was {self.reply.flaw}]" if self.reply.flaw else ""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.reply.text if self.reply else "", self.gap)))

    @property
    def is_silent(self) -> bool:
        """True if the model said that this part holds nothing of use."""
        return self.text.strip(" \n.*`\"'").upper() in ("NOT HERE", "NO TEXT")


class PageReader:
    """With `page` None, an animation is read as a whole. Otherwise `page` is a page or a frame."""

    def __init__(
        self, session: Session, sources: list[Source], query: Query, page: int | None = None
    ) -> None:
        self.session = session
        self.sources = sources
        self.query = query
        self.page = page or 1
        self.flaws: list[str] = []
        self.warnings: list[str] = []
        self.model = ""
        self.texts = PageTexts(session, query)
        self.plans: list[ViewPlan] = []
        self.legend = Legend(sources, [])
        self.parts: list[Part] = []  # those whose notes the answer was made from, if any
        self._all_frames = page is None

    def plan(self, wide_lines: str = "cut", canvas: tuple[int, int] | None = None) -> ViewPlan:
        """Prepares every source, says what was done to each, and returns the first one's plan."""
        session, region, budget = self.session, self.query.region, BYTE_BUDGET // len(self.sources)
        limit = session.abilities.limit
        self.plans = []
        for source in self.sources:
            if self.query.raw and not source.url:
                plan = plan_raw(source)
            elif self._all_frames and source.moving:
                from sight.views.frames import plan_frames

                plan = session.compute(plan_frames, source, limit, region, budget)
            else:
                plan = session.compute(
                    plan_views, source, limit, region, self.page, wide_lines, budget, canvas
                )
            if plan.skipped_changes:
                self.warnings.append(
                    f"{counted(plan.skipped_changes, 'frame')} of {source.name} with changes went unseen, "
                    "so what the answer does not mention may still appear; narrow it with --region or --pages"
                )
            self.plans.append(plan)
            for page in [view.page for view in plan.views] if plan.moving else [self.page]:
                self.texts.include(source, page)
            session.note(f"{title(source)}: {'; '.join(plan.notes)}")
        self.legend = Legend(self.sources, self.plans)
        return self.plans[0]

    @property
    def tiled(self) -> bool:
        return any(plan.tiles for plan in self.plans)

    def fits(self, views: Sequence[View]) -> bool:
        """Whether these views can go in one request."""
        if len(views) == 1:
            return True
        most = self.session.abilities.most_pictures or len(views)
        if not self.tiled:
            return len(views) <= most
        return len(views) <= min(most, MOST_PICTURES) and sum(len(view.data) for view in views) <= BYTE_BUDGET

    def read_together(self, task: str, **options: Any) -> Reply | None:
        """One request with every view in it. None if they are too many for that."""
        views = [view for plan in self.plans for view in plan.views]
        reply = self.try_read(views, paragraphs(self.legend.for_whole(views), task), **options)
        if reply and reply.flaw:
            self.flaws.append(f"the answer was {reply.flaw}")
        return reply

    def try_read(self, views: list[View], task: str, **options: Any) -> Reply | None:
        """None if these views do not fit in one request, or the endpoint refuses so many."""
        if not self.fits(views):
            return None
        may_split = len(views) > 1 and self.tiled
        if may_split:  # shrinking would undo what the tiles are for
            views = [view.unshrinkable() for view in views]
        try:
            return self.read(views, task, **options)
        except (TooManyImagesError, TooLargeError, RefusedError) as error:
            if not (may_split or isinstance(error, TooManyImagesError)):
                raise
            self.session.note_once(f"note: reading it in parts, because {error.cause}")
            return None

    def read(self, views: list[View], task: str, **options: Any) -> Reply:
        self.texts.start()
        notes = [note for plan in self.plans for note in plan.notes]
        reply = self.session.ask(self.sources, views, task, stage=self.query.kind, notes=notes, **options)
        self.model = reply.model
        if reply.warning and reply.warning not in self.warnings:
            self.warnings.append(reply.warning)
        return reply

    def rows_of_tiles(self) -> list[list[View]]:
        """The readable views of every image. Tiles side by side stay together, as they share lines."""
        return [
            list(row)
            for plan in self.plans
            for _, row in groupby(plan.tiles or [plan.overview], key=lambda view: (view.page, view.box[1]))
        ]

    def read_parts(
        self, groups: Sequence[list[View]], task: Callable[[list[View]], str], **options: Any
    ) -> list[Part]:
        """A request for each group of views, in parallel. A group that is too large goes view by view.

        Raises only if all of them fail.
        """
        from sight.runner.pool import in_order

        def read_group(views: list[View]) -> list[Part]:
            part = Part(views, " and ".join(map(self.legend.place, views)))
            try:
                part.reply = self.try_read(views, task(views), **options)
            except (EndpointError, BudgetError) as error:
                part.error = error
                return [part]
            return [part] if part.reply else [one for view in views for one in read_group([view])]

        parts: list[Part] = []
        for _, result in in_order(groups, read_group, self.session.parallel_calls):
            if isinstance(result, VisionError):
                raise result
            parts += result
        self._note_failures(parts)
        return parts

    def _note_failures(self, parts: list[Part]) -> None:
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


def title(source: Source) -> str:
    if source.url:
        return source.name
    return f"{source.name} ({source.id}, {source.header.width}x{source.header.height})"
