"""A session that writes down the requests it would send, and sends and stores nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from sight.errors import EndpointError
from sight.model.endpoint import HIDDEN, Endpoint
from sight.model.reply import Reply
from sight.model.request import Quirks, Request, build_body, parameters_for
from sight.model.settings import MAIN, Settings
from sight.runner.session import Session
from sight.see.answer import answer
from sight.see.query import Query
from sight.views.source import Source

_SHOWN_BASE64 = 16
_SHOWN_VIEWS = 60


class DryRun(Session):
    dry = True

    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        super().__init__(settings, note)
        self.parallel_calls = 1
        self._questions: list[Request] = []

    def endpoints(self) -> list[Endpoint]:
        return [self.settings.endpoint(MAIN)]

    def preview(self, sources: list[Source], ask: Query) -> dict[str, object]:
        """The first request in full, and the views of all. Calls that depend on a reply are not foreseen."""
        self._questions = []
        with contextlib.suppress(_NotSent):
            answer(self, sources, ask)
        endpoint, first = self.endpoints()[0], self._questions[0]
        body: dict[str, Any] = build_body(endpoint, first, parameters_for(endpoint, first, Quirks(), {}))
        for part, view in zip(body["messages"][0]["content"], first.views):
            if not view.url:
                kind, _, encoded = part["image_url"]["url"].partition(",")
                part["image_url"]["url"] = f"{kind},{encoded[:_SHOWN_BASE64]}... ({len(encoded)} characters)"
        views = [view.describe() for question in self._questions for view in question.views]
        return {
            "url": endpoint.shown_url,
            "headers": endpoint.headers(HIDDEN),
            "body": body,
            "calls": len(self._questions),
            "view_count": len(views),
            "views": views[:_SHOWN_VIEWS],
        }

    def _ask_one(
        self, endpoint: Endpoint, sources: list[Source], question: Request, trace: dict[str, Any]
    ) -> Reply:
        self._questions.append(question)
        raise _NotSent("a dry run sends nothing")


class _NotSent(EndpointError):
    pass
