"""Reads one image into a record: two independent forms, then a closer look at what they left open."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from sight.errors import ImageError
from sight.extract.evidence import CLOSER_LOOK, LAST_LOOK, Transcript
from sight.extract.field_values import squeezed
from sight.extract.forms import Form
from sight.extract.gathering import MOST_FAILURES, EvidenceGatherer
from sight.extract.judging import Judgement
from sight.extract.schema import Schema
from sight.extract.small_model import read_plainly
from sight.raster.image import Box
from sight.runner.session import Session
from sight.values.locales import Locale
from sight.views.source import Source
from sight.views.strips import page_views
from sight.views.view import View

MAX_PAGES = 200
_FAIR_TRIES = 3
_RETRY_EVERY = 10
_CHAOS = 5  # two forms that differ in this many fields, and in most, are guesswork
_BAND_MARGIN = 0.2  # of the view's height: a line's number gives its place only roughly


class Extraction(NamedTuple):
    record: dict[str, Any]
    checks: list[dict[str, Any]]
    partial: bool  # a call failed or the budget ran out, so running it again may give more


class _Page(NamedTuple):
    whole_box: Box
    area_box: Box


class Extractor:
    """One run's reader, shared by its threads."""

    def __init__(self, session: Session, schema: Schema, locale: Locale) -> None:
        self._session = session
        self._schema = schema
        self._locale = locale
        self._ever_filled_in = False
        self._failed_forms = 0
        self._turns = itertools.count(1)

    def read(self, source: Source) -> Extraction:
        """Raises the first error if no call about the image was answered."""
        if source.pages > MAX_PAGES:
            cause = f"{source.name}: {source.pages} pages are past the limit of {MAX_PAGES}"
            raise ImageError(cause, "Split the file.")
        session = self._session
        inquiry = EvidenceGatherer(session, source, self._schema, self._locale)
        evidence = inquiry.evidence
        pages: dict[int, _Page] = {}
        for number in range(1, source.pages + 1):
            if len(inquiry.errors) >= MOST_FAILURES:
                evidence.unread.append(f"pages {number} to {source.pages} were not read")
                break
            whole, area, inquiry.notes = session.compute(
                page_views, source, session.settings.max_side, number
            )
            if self._read_page(inquiry, whole, area):
                pages[number] = _Page(whole.box, area.box)
            if not evidence.reads:
                raise inquiry.errors[0]
            for read in evidence.reads:
                read.view.data = b""  # a long document must not hold every page's pictures
        judgement = inquiry.judge()
        for label in (CLOSER_LOOK, LAST_LOOK):
            looked = [_look_closer(inquiry, judgement, number, page, label) for number, page in pages.items()]
            if not any(looked):
                break
            judgement = inquiry.judge()
        return Extraction(_record(inquiry, judgement), judgement.checks, bool(evidence.failures))

    def _read_page(self, inquiry: EvidenceGatherer, whole: View, area: View) -> bool:
        """Whether the model filled in forms for this page."""
        usable = _fill_in_twice(inquiry, whole, area) if self._is_form_worth_a_try() else False
        self._ever_filled_in |= usable is True
        if usable is False:
            self._failed_forms += 1
            inquiry.evidence.discard_forms(whole.page)
            read_plainly(inquiry, area)
        return bool(usable)

    def _is_form_worth_a_try(self) -> bool:
        """A model that has failed every form of this run is spared most of the rest."""
        return (
            self._ever_filled_in or self._failed_forms < _FAIR_TRIES or next(self._turns) % _RETRY_EVERY == 0
        )


def _fill_in_twice(inquiry: EvidenceGatherer, whole: View, area: View) -> bool | None:
    """Whether the model can read this page into a form; None if the page needs or allows no more calls."""
    schema, evidence = inquiry.schema, inquiry.evidence
    names = list(schema.fields)
    usable = inquiry.fill_in(Form(schema, names, decoy=True), whole, "first read")
    if usable is None:
        evidence.unread.append(f"page {whole.page} was not read")
    if not usable:
        return usable
    first = [squeezed(evidence.sightings[name][-1].text or "") for name in names]
    if not (any(first) or schema.item_fields or whole.page == 1):
        return None  # most pages of a contract hold none of its fields
    form = Form(schema, names, lines=True, items=bool(schema.item_fields), overview=True, decoy=True)
    usable = inquiry.fill_in(form, area, "second read")
    if not usable:
        return usable
    second = [squeezed(evidence.sightings[name][-1].text or "") for name in names]
    # RM 8.50 and 8.50 are alike enough here.
    alike = [bool(a and b) and (a in b or b in a) for a, b in zip(first, second) if a or b]
    if alike.count(False) >= max(_CHAOS, 2 * alike.count(True)):
        return False
    if not any(one.read.view is area for one in evidence.transcripts):
        inquiry.transcribe(area)
    return True


def _look_closer(
    inquiry: EvidenceGatherer, judgement: Judgement, number: int, page: _Page, label: str
) -> bool:
    """Fields get one closer look. Line items have been read only once by now, so they may get two."""
    open_fields = [
        verdict
        for verdict in judgement.fields.values()
        if verdict.worth_a_look
        and label == CLOSER_LOOK
        and number in ({page for one in verdict.candidates for page in one.pages} or {1})
    ]
    items = judgement.items_worth_a_look(number)
    if not (open_fields or items):
        return False
    cells = [cell for row in judgement.rows_by_page[number] for cell in row.values()] if items else []
    verdicts = [*open_fields, *cells]
    lines = any(not one.grounded for verdict in verdicts for one in verdict.candidates)
    transcript = next((one for one in judgement.page.transcripts if one.read.view.page == number), None)
    box = page.area_box if items else None
    if open_fields and transcript:
        texts = [[one.sightings[0].text or "" for one in verdict.candidates] for verdict in open_fields]
        band = _band(transcript, texts)
        box = (box or band) if band else None
    view = inquiry.cut(number, box or page.whole_box, label)
    form = Form(inquiry.schema, [verdict.field.name for verdict in open_fields], lines=lines, items=items)
    return bool(inquiry.fill_in(form, view, label))


def _band(transcript: Transcript, texts: list[list[str]]) -> Box | None:
    """The rows around the lines that hold a candidate of each field; None if a field has no such line."""
    lines = [squeezed(line) for line in transcript.lines]
    places = [
        [n for n, line in enumerate(lines) if any(squeezed(text) in line for text in one)] for one in texts
    ]
    if not all(places):
        return None
    left, top, right, bottom = transcript.read.view.box
    first, last = min(map(min, places)) / len(lines), (max(map(max, places)) + 1) / len(lines)
    height = bottom - top
    return (
        left,
        top + int(height * max(first - _BAND_MARGIN, 0)),
        right,
        bottom - int(height * max(1 - last - _BAND_MARGIN, 0)),
    )


def _record(inquiry: EvidenceGatherer, judgement: Judgement) -> dict[str, Any]:
    evidence = inquiry.evidence
    fields = {name: verdict.describe() for name, verdict in judgement.fields.items()}
    doubts = [name for name, verdict in judgement.fields.items() if verdict.reasons]
    if any(cell.reasons for row in judgement.rows for cell in row.values()):
        doubts.append("line items")
    return {
        "image": inquiry.source.id,
        "source": inquiry.source.name,
        "schema": inquiry.schema.name,
        "model": ", ".join(dict.fromkeys(read.reply.model for read in evidence.reads)),
        "fields": fields,
        "items": [{name: cell.describe() for name, cell in row.items()} for row in judgement.rows],
        "summary": evidence.summary,
        "uncertainty": [
            *([f"under review: {', '.join(doubts)}"] if doubts else []),
            *dict.fromkeys(evidence.failures + evidence.unread + evidence.remarks),
        ],
        "calls": len(evidence.reads),
    }
