"""Reads one image into a record: two independent forms, then a closer look at doubtful values."""

from __future__ import annotations

from typing import Any, NamedTuple

from sight.errors import ImageError
from sight.extract.evidence import CLOSER_LOOK, LAST_LOOK, Transcript
from sight.extract.field_values import squeezed
from sight.extract.forms import Form
from sight.extract.gathering import MAX_FAILURES, EvidenceGatherer
from sight.extract.judging import Judgement
from sight.extract.schema import Schema
from sight.extract.small_model import SmallModelFallback, forms_disagree
from sight.raster.image import Box
from sight.runner.session import Session
from sight.values.locales import Locale
from sight.views.source import Source
from sight.views.strips import page_views
from sight.views.view import View

MAX_PAGES = 200
_BAND_MARGIN = 0.2  # of the view's height: a line's number gives its place only roughly


class Extraction(NamedTuple):
    record: dict[str, Any]
    checks: list[dict[str, Any]]
    partial: bool  # a call failed or the budget ran out, so running it again may give more


class _PageBoxes(NamedTuple):
    whole_box: Box
    area_box: Box


class Extractor:
    """Reads the images of one run. Its threads share it."""

    def __init__(self, session: Session, schema: Schema, locale: Locale) -> None:
        self._session = session
        self._schema = schema
        self._locale = locale
        self._fallback = SmallModelFallback()

    def read(self, source: Source) -> Extraction:
        """Raises the first error if no call about the image was answered."""
        if source.pages > MAX_PAGES:
            cause = f"{source.name}: {source.pages} pages are more than the limit of {MAX_PAGES}"
            raise ImageError(cause, "Split the file.")
        session, max_side = self._session, self._session.settings.max_side
        gatherer = EvidenceGatherer(session, source, self._schema, self._locale)
        evidence = gatherer.evidence
        pages: dict[int, _PageBoxes] = {}
        for number in range(1, source.pages + 1):
            if len(gatherer.errors) >= MAX_FAILURES:
                evidence.unread.append(f"pages {number} to {source.pages} were not read")
                break
            whole, area, gatherer.notes = session.compute(page_views, source, max_side, number)
            usable = self._fallback.should_try_forms() and _fill_in_twice(gatherer, whole, area)
            self._fallback.after_forms(usable, gatherer, area)
            if usable:
                pages[number] = _PageBoxes(whole.box, area.box)
            if not evidence.reads:
                raise gatherer.errors[0]
            for read in evidence.reads:
                read.view.data = b""  # a long document must not hold every page's pictures
        judgement = gatherer.judge()
        for label in (CLOSER_LOOK, LAST_LOOK):
            looked = [_reread(gatherer, judgement, number, page, label) for number, page in pages.items()]
            if not any(looked):
                break
            judgement = gatherer.judge()
        return Extraction(_record(gatherer, judgement), judgement.checks, bool(evidence.failures))


def _fill_in_twice(gatherer: EvidenceGatherer, whole: View, area: View) -> bool | None:
    """Whether the model filled in usable forms. None if a call failed or the page has no fields."""
    schema, evidence = gatherer.schema, gatherer.evidence
    names = list(schema.fields)
    usable = gatherer.fill_in(Form(schema, names, decoy=True), whole, "first read")
    if usable is None:
        evidence.unread.append(f"page {whole.page} was not read")
    if not usable:
        return usable
    first = [squeezed(evidence.observations[name][-1].text or "") for name in names]
    if not (any(first) or schema.item_fields or whole.page == 1):
        return None  # most pages of a contract hold none of its fields
    form = Form(schema, names, lines=True, items=bool(schema.item_fields), overview=True, decoy=True)
    usable = gatherer.fill_in(form, area, "second read")
    if not usable:
        return usable
    second = [squeezed(evidence.observations[name][-1].text or "") for name in names]
    if forms_disagree(first, second):
        return False
    if not any(one.read.view is area for one in evidence.transcripts):
        gatherer.transcribe(area)
    return True


def _reread(gatherer: EvidenceGatherer, judged: Judgement, number: int, page: _PageBoxes, label: str) -> bool:
    """Rereads doubtful values, if any. Fields get one reread; items, read only once so far, get two."""
    open_fields = [
        verdict
        for verdict in judged.fields.values()
        if verdict.needs_reread
        and label == CLOSER_LOOK
        and number in ({page for one in verdict.candidates for page in one.pages} or {1})
    ]
    items = judged.items_need_reread(number)
    if not (open_fields or items):
        return False
    cells = [cell for row in judged.rows_by_page[number] for cell in row.values()] if items else []
    verdicts = [*open_fields, *cells]
    lines = any(not one.grounded for verdict in verdicts for one in verdict.candidates)
    transcript = next((one for one in judged.finder.transcripts if one.read.view.page == number), None)
    box = page.area_box if items else None
    if open_fields and transcript:
        texts = [[one.text for one in verdict.candidates] for verdict in open_fields]
        band = _rows_around(transcript, texts)
        box = (box or band) if band else None
    view = gatherer.crop(number, box or page.whole_box, label)
    form = Form(gatherer.schema, [verdict.field.name for verdict in open_fields], lines=lines, items=items)
    return bool(gatherer.fill_in(form, view, label))


def _rows_around(transcript: Transcript, texts: list[list[str]]) -> Box | None:
    """The rows around the lines that hold a candidate of each field; None if a field has no such line."""
    lines = [squeezed(line) for line in transcript.texts]
    places = [[n for n, line in enumerate(lines) if any(squeezed(t) in line for t in one)] for one in texts]
    if not all(places):
        return None
    left, top, right, bottom = transcript.read.view.box
    first, last = min(map(min, places)) / len(lines), (max(map(max, places)) + 1) / len(lines)
    height = bottom - top
    above, below = max(first - _BAND_MARGIN, 0), max(1 - last - _BAND_MARGIN, 0)
    return left, top + int(height * above), right, bottom - int(height * below)


def _record(gatherer: EvidenceGatherer, judgement: Judgement) -> dict[str, Any]:
    evidence = gatherer.evidence
    fields = {name: verdict.describe() for name, verdict in judgement.fields.items()}
    doubts = [name for name, verdict in judgement.fields.items() if verdict.reasons]
    if any(cell.reasons for row in judgement.rows for cell in row.values()):
        doubts.append("line items")
    return {
        "image": gatherer.source.id,
        "source": gatherer.source.name,
        "schema": gatherer.schema.name,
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
