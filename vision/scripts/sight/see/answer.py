"""Answers a query about images: runs its mode on each page, checks the answer, and stores it."""

from __future__ import annotations

import importlib

from sight.errors import UsageError
from sight.model.failures import UrlRefusedError
from sight.raster.image import VIDEO_FORMATS
from sight.runner.session import Session
from sight.see.answer_cache import AnswerCache
from sight.see.modes.registry import ALL_MODES
from sight.see.page_reader import PageReader, title
from sight.see.query import Answer, Query
from sight.views.source import Source


def answer(session: Session, sources: list[Source], query: Query) -> Answer:
    if ALL_MODES[query.kind].one_image and len(sources) > 1:
        flag = "--find" if query.find else f"--mode {query.kind}"
        raise UsageError(f"{flag} reads one image at a time", "Add --each to read them in turn.")
    if query.raw and any(source.page_masks and not source.moving for source in sources):
        raise UsageError("--raw cannot send a masked document", "Leave out --raw.")
    if query.raw:
        sources[:] = [source.first_frame() if source.page_masks else source for source in sources]
    if query.raw and any(source.moving and source.header.format in VIDEO_FORMATS for source in sources):
        raise UsageError("--raw cannot send a video", "Leave out --raw, and its frames are sent.")
    cache = AnswerCache(session, sources, query)
    cached = cache.get()
    if cached:
        for source, notes in zip(sources, cached.preparation):
            session.note(f"{title(source)}: {notes}")
    result = cached or _read_fetching(session, sources, query)
    with session.store.together():
        for source in sources:
            session.remember(source)
        if not cached:
            cache.put(result)
        ids, names = [source.id for source in sources if source.id], ", ".join(s.name for s in sources)
        flags = "".join(f"\n[incomplete: {flaw}]" for flaw in result.flaws)
        flags += "".join(f"\n[warning: {warning}]" for warning in result.warnings)
        asked = " ".join(
            filter(None, (query.find, query.question, query.region and f"(region {query.region})"))
        )
        mode = "find" if query.find else query.mode
        session.store.put_answer(ids, names, asked, mode, result.model or "OCR", result.text + flags)
    return result


def _read_fetching(session: Session, sources: list[Source], query: Query) -> Answer:
    try:
        return _read(session, sources, query)
    except UrlRefusedError:
        session.note("note: the endpoint did not take the URL; fetching the image here")
        sources[:] = [session.open(source.url) if source.url else source for source in sources]
        return _read(session, sources, query)


def _read(session: Session, sources: list[Source], query: Query) -> Answer:
    def read_page(page: int | None) -> Answer:
        return _read_page(PageReader(session, sources, query, page))

    if len(sources) == 1 and not query.raw and sources[0].moving:
        if query.pages or ALL_MODES[query.kind].by_frame or not _has_model(session):
            from sight.see.frames import read_frames

            return read_frames(sources[0], query, read_page)
        return read_page(None)
    count = min(source.pages for source in sources)
    pages = query.pages or range(1, 2 if query.raw or len(sources) > 1 else count + 1)
    if max(pages) > count:
        raise UsageError(f"there is no page {max(pages)}: the last is {count}")
    if len(sources) > 1 and len(pages) == 1:
        result = read_page(pages[0] if query.pages else None)
        unread = [] if query.pages else [source for source in sources if source.pages > 1]
        result.flaws += [f"only page 1 of {source.name} was read; ask about it alone" for source in unread]
        return result
    if count == 1 or query.raw:
        return read_page(1)
    from sight.see.pages import read_pages

    return read_pages({page: f"{page} of {count}" for page in pages}, read_page, "page", query.kind)


def _read_page(reader: PageReader) -> Answer:
    if not _has_model(reader.session):
        from sight.see.ocr_only import answer_without_model

        return answer_without_model(reader)
    result: Answer = importlib.import_module(f"sight.see.modes.{reader.query.kind}").read(reader)
    if reader.parts or reader.texts.places:
        from sight.see.verify import verify

        verify(reader, result)
    result.flaws += reader.flaws
    result.warnings += filter(None, (*reader.warnings, reader.texts.warning))
    result.model, result.settled = reader.model, not reader.texts.failed
    result.preparation = result.preparation or ["; ".join(plan.notes) for plan in reader.plans]
    return result


def _has_model(session: Session) -> bool:
    return session.dry or session.settings.has_endpoint
