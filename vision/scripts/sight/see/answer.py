"""Answers a query about images: runs its mode on each page, and stores the answer."""

from __future__ import annotations

import importlib

from sight.errors import BudgetError, EndpointError, FinalEndpointError, ImageError, UsageError, VisionError
from sight.model.failures import UrlRefusedError
from sight.runner.session import Session
from sight.see.modes.registry import ALL_MODES
from sight.see.page_reader import PageReader
from sight.see.query import Answer, Query
from sight.views.source import Source


def answer(session: Session, sources: list[Source], query: Query) -> Answer:
    if ALL_MODES[query.kind].one_image and len(sources) > 1:
        flag = "--find" if query.find else f"--mode {query.kind}"
        raise UsageError(f"{flag} reads one image at a time", "Add --each to read them in turn.")
    if query.raw and any(source.page_masks for source in sources):
        raise UsageError("--raw cannot send a masked document", "Leave out --raw.")
    try:
        result = _read(session, sources, query)
    except UrlRefusedError:
        session.note("note: the endpoint did not take the URL; fetching the image here")
        sources[:] = [session.open(source.url) if source.url else source for source in sources]
        result = _read(session, sources, query)
    with session.store.together():
        for source in sources:
            session.remember(source)
        ids, names = [source.id for source in sources if source.id], ", ".join(s.name for s in sources)
        flags = "".join(f"\n[incomplete: {flaw}]" for flaw in result.flaws)
        asked = " ".join(
            filter(None, (query.find, query.question, query.region and f"(region {query.region})"))
        )
        mode = "find" if query.find else query.mode
        session.store.put_answer(ids, names, asked, mode, result.model, result.text + flags)
    return result


def _read(session: Session, sources: list[Source], query: Query) -> Answer:
    def read_page(page: int) -> Answer:
        reader = PageReader(session, sources, query, page)
        result: Answer = importlib.import_module(f"sight.see.modes.{query.kind}").read(reader)
        result.flaws += reader.flaws
        result.model = reader.model
        return result

    count = min(source.pages for source in sources)
    pages = query.pages or range(1, 2 if query.raw or len(sources) > 1 else count + 1)
    if max(pages) > count:
        raise UsageError(f"there is no page {max(pages)}: the last is {count}")
    if len(sources) > 1 and len(pages) == 1:
        result = read_page(pages[0])
        unread = [] if query.pages else [source for source in sources if source.pages > 1]
        result.flaws += [f"only page 1 of {source.name} was read; ask about it alone" for source in unread]
        return result
    if count == 1 or query.raw:
        return read_page(1)

    answers: dict[int, Answer | VisionError] = {}
    fatal: VisionError | None = None
    for page in pages:
        try:
            answers[page] = fatal or read_page(page)
        except (BudgetError, EndpointError, ImageError) as error:
            answers[page] = error
            fatal = error if isinstance(error, (BudgetError, FinalEndpointError)) else None
    from sight.see.pages import join_pages

    return join_pages(answers, count, query.kind)
