"""From images and a request to the answer: picks the mode, walks the pages, and remembers."""

from __future__ import annotations

import importlib

from sight.errors import BudgetError, EndpointError, FinalEndpointError, ImageError, UsageError, VisionError
from sight.model.failures import UrlRefusedError
from sight.runner.session import Session
from sight.see.page_reader import PageReader
from sight.see.query import Answer, Query
from sight.views.source import Source

# The modes with a module of their own in `modes`. The others answer in prose.
_OWN_MODULE = ("design", "check", "table", "chart", "ui")
_ONE_IMAGE = ("design", "table", "chart", "ui", "find")


def answer(session: Session, sources: list[Source], ask: Query) -> Answer:
    kind = "find" if ask.find else ask.mode if ask.mode in _OWN_MODULE else "prose"
    if kind in _ONE_IMAGE and len(sources) > 1:
        flag = "--find" if ask.find else f"--mode {kind}"
        raise UsageError(f"{flag} reads one image at a time", "Add --each to read them in turn.")
    if ask.raw and any(source.page_masks for source in sources):
        raise UsageError("--raw cannot send a masked document", "Leave out --raw.")
    try:
        result = _read(session, sources, ask, kind)
    except UrlRefusedError:
        session.note("note: the endpoint did not take the URL; fetching the image here")
        sources[:] = [session.open(source.url) if source.url else source for source in sources]
        result = _read(session, sources, ask, kind)
    with session.store.together():
        for source in sources:
            session.remember(source)
        ids, names = [source.id for source in sources if source.id], ", ".join(s.name for s in sources)
        flags = "".join(f"\n[incomplete: {flaw}]" for flaw in result.flaws)
        asked = " ".join(filter(None, (ask.find, ask.question, ask.region and f"(region {ask.region})")))
        mode = "find" if ask.find else ask.mode
        session.store.put_answer(ids, names, asked, mode, result.model, result.text + flags)
    return result


def _read(session: Session, sources: list[Source], ask: Query, kind: str) -> Answer:
    def read_page(page: int) -> Answer:
        look = PageReader(session, sources, ask, page)
        result: Answer = importlib.import_module(f"sight.see.modes.{kind}").read(look)
        result.flaws += look.flaws
        result.model = look.model
        return result

    count = min(source.pages for source in sources)
    pages = ask.pages or range(1, 2 if ask.raw or len(sources) > 1 else count + 1)
    if max(pages) > count:
        raise UsageError(f"there is no page {max(pages)}: the last is {count}")
    if len(sources) > 1 and len(pages) == 1:
        result = read_page(pages[0])
        unread = [] if ask.pages else [source for source in sources if source.pages > 1]
        result.flaws += [f"only page 1 of {source.name} was read; ask about it alone" for source in unread]
        return result
    if count == 1 or ask.raw:
        return read_page(1)

    answers: dict[int, Answer | VisionError] = {}
    hopeless: VisionError | None = None
    for page in pages:
        try:
            answers[page] = hopeless or read_page(page)
        except (BudgetError, EndpointError, ImageError) as error:
            answers[page] = error
            hopeless = error if isinstance(error, (BudgetError, FinalEndpointError)) else None
    from sight.see.pages import join_pages

    return join_pages(answers, count, kind)
