"""Reads one file into a record: gathers the witnesses, then looks again at what they dispute."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from sight.errors import (
    BudgetError,
    EndpointError,
    EndpointTimeoutError,
    FinalEndpointError,
    ImageError,
    UsageError,
    VisionError,
)
from sight.extract.checks import Case, Hearing
from sight.extract.claims import Tie, Witness
from sight.extract.document import SURE, Page, Printed
from sight.extract.embedded import AttachmentError, find_codes, parse_codes, read_attachment
from sight.extract.forms import Form, fills_in_the_decoy, parse_answer, question
from sight.extract.judging import Evidence, Judgement, judge, portable_rules, under_review
from sight.extract.labels import SUMS, digits_of
from sight.extract.schema import FIGURES, Schema
from sight.model.reply import Reply
from sight.ocr.matching import edit_distance
from sight.ocr.page import PARTLY_UNREAD, joined
from sight.prompts import prompt
from sight.raster.boxes import Box
from sight.runner.codes import code_readers
from sight.runner.run import Run, ask
from sight.sources.source import Source
from sight.text import Note
from sight.values.locales import Locale
from sight.values.status import REVIEW, doubts_of
from sight.views.picture import PRINTED_AREA, closer_views, strip_views, whole_view
from sight.views.view import View

Result = TypeVar("Result")

MAX_PAGES = 200
NO_MODEL = "no model looked, so only what is exact or what a sum proves is verified"
_RECORD_VERSION = 3
_MAX_FAILURES = 2  # after this many failed calls, the model is asked no more about the file
_MOST_REREADS = 8
_FORM_TRIES, _RETRY_EVERY = 3, 10
_SHORT_FORM = 3  # fields
_MIN_INVENTED = 4  # a capable model does not give this many amounts that the page lacks
_STRIP_TOKENS, _ANSWER_TOKENS = 320, 64  # ten lines, or one value, with room to spare
_MISREAD = {"disagreement", "not_printed", "illegible"}
_MAY_HAVE_A_CODE = re.compile(r"(?i)iban|\bqr|giro-?code|zahlteil|发票")


class Extraction(NamedTuple):
    record: dict[str, Any]
    checks: list[dict[str, Any]]
    partial: bool  # a call failed or the budget ran out, so running it again may give more
    final: bool  # not partial, and the OCR engine did not fail either


@dataclass(eq=False)
class _Job:
    """One file that is being read. A failed call is kept in `errors`, so that the rest is not lost."""

    run: Run
    source: Source
    schema: Schema
    locale: Locale
    evidence: Evidence = field(default_factory=Evidence)  # of the pages that are finished
    replies: list[tuple[str, Reply]] = field(default_factory=list)  # each with its prompt
    errors: list[VisionError] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)  # what was done to the picture
    pages_done: int = 0
    ocr_failed: bool = False
    _scales: dict[int, list[float]] = field(default_factory=dict)  # at which each page was shown

    @property
    def has_forms(self) -> bool:
        return any(claim.witness is Witness.FORM for _, claim in self.evidence.claims)

    def judge(self, evidence: Evidence | None = None) -> Judgement:
        return judge(self.schema, evidence or self.evidence, self.locale)

    def views(self, function: Callable[..., Result], page: int, *arguments: object) -> Result:
        return self.run.compute(function, self.source, self.run.abilities.limit, page, *arguments)

    def close_up(self, page: int, label: str, box: Box | None = None) -> View:
        """A view of a box or of all the print, at a new scale so that a misreading is seldom repeated."""
        return self.views(closer_views, page, [(label, box, [] if box else self._scales.get(page, []))])[0]

    def ask(self, view: View, task: str, **options: Any) -> Reply | None:
        """None if the call failed. A reply that was also given to another prompt is no witness."""
        is_over = any(isinstance(error, (FinalEndpointError, BudgetError)) for error in self.errors)
        if is_over or len(self.errors) >= _MAX_FAILURES:
            return None
        options.update(
            stage=view.label, notes=[*self.source.notes, *self.notes], logprobs=True, temperature=0
        )
        try:
            reply = ask(self.run, [self.source], [view], task, **options)
        except (EndpointError, BudgetError) as error:
            self.errors.append(error)
            return None
        is_parrot = any(other.text == reply.text and asked != task for asked, other in self.replies)
        self.replies.append((task, reply))
        is_parrot = is_parrot and (len(reply.text) > _ANSWER_TOKENS or "{" in reply.text)
        return replace(reply, may_be_blind=True) if is_parrot else reply

    def fill_in(self, form: Form, view: View, rows: int | None = None) -> Evidence | None:
        """The form's claims. None if the call failed, or if the model cannot fill in the form."""
        self._scales.setdefault(view.page, []).append(view.scale)
        reply = self.ask(view, form.prompt(), schema=form.json_schema(), max_tokens=form.tokens(rows))
        if reply and not reply.complete and not fills_in_the_decoy(reply):
            self.errors.append(EndpointError(f"the reply of {reply.model} was {reply.flaw}"))
        return form.parse_reply(reply, view) if reply and reply.complete else None


class _FormTrials:
    """Whether the run's model is worth sending a form. After a few failures it gets one ever more rarely."""

    def __init__(self) -> None:
        self.has_worked = False
        self._failures = 0
        self._pages_to_wait = self._wait = _RETRY_EVERY

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._failures) and not self.has_worked

    def is_due(self) -> bool:
        if self.has_worked or self._failures < _FORM_TRIES:
            return True
        self._pages_to_wait -= 1
        if self._pages_to_wait <= 0:
            self._pages_to_wait = self._wait = 2 * self._wait
        return self._pages_to_wait == self._wait

    def note(self, worked: bool) -> None:
        self.has_worked |= worked
        self._failures += not worked


class Extractor:
    """Reads the images of one run. Its threads share it."""

    def __init__(self, run: Run, schema: Schema, locale: Locale) -> None:
        self._run = run
        self._schema = schema
        self._locale = locale
        self._trials = _FormTrials()
        self._in_progress: list[_Job] = []
        self.has_model = run.settings.has_endpoint
        if self.has_model:
            run.endpoints()  # a wrong setting is one error, not one for each image

    def check_can_read(self, names: Iterable[str]) -> None:
        """Raises UsageError if there is no model, no OCR engine, and no PDF that may have its own text."""
        if not (self.has_model or self._run.ocr.available or any(n.lower().endswith(".pdf") for n in names)):
            self._refuse()

    def read(self, source: Source) -> Extraction:
        """Raises the model's error only if nothing else could read the file."""
        if source.pages > MAX_PAGES:
            cause = f"{source.name}: {source.pages} pages are more than the limit of {MAX_PAGES}"
            raise ImageError(cause, "Split the file.")
        if not (self.has_model or self._run.ocr.can_read(source)):
            self._refuse()
        job = _Job(self._run, source, self._schema, self._locale)
        self._in_progress.append(job)
        try:
            judgement = self._gather(job)
        finally:
            self._in_progress.remove(job)
        for error in job.errors[:1]:
            self._run.note_once(f"warning: {error.one_line}")
        partial = bool(job.errors) or (job.ocr_failed and not self.has_model)
        return Extraction(_record(job, judgement), judgement.checks, partial, not (partial or job.ocr_failed))

    def unfinished(self) -> list[dict[str, Any]]:
        """For a run that is stopped: a record of the finished pages of each document that is being read."""
        records = []
        for job in list(self._in_progress):
            if job.pages_done and job.source.pages > 1:
                stop = f"the run was stopped after page {job.pages_done} of {job.source.pages}"
                stopped = replace(job, evidence=job.evidence + Evidence(unread=(stop,)))
                records.append(_record(stopped, stopped.judge()))
        return records

    def _refuse(self) -> None:
        try:
            self._run.endpoints()
        except UsageError as error:
            raise UsageError(
                error.cause, f"{error.fix} Or read with OCR alone. {self._run.ocr.advice}"
            ) from None

    def _gather(self, job: _Job) -> Judgement:
        try:
            job.evidence = read_attachment(job.source, job.schema)
        except AttachmentError as error:
            job.remarks.append(f"the invoice data attached to this file was not used: {error}")
        for number in range(1, job.source.pages + 1):
            job.evidence += self._read_page(job, number)
            job.pages_done = number
            if job.errors and not (job.evidence.pages or job.evidence.claims):
                raise job.errors[0]
        if job.ocr_failed and not (job.evidence.pages or self.has_model):
            cause = f"{job.source.name}: the OCR engine failed, and no model is set"
            raise ImageError(cause, "Run see.py --doctor.")
        judged = _with_second_opinions(job, _with_codes(job, job.judge()))
        if self.has_model and not job.errors:
            more = _look_closer(job, judged) if job.has_forms else _glance(job, judged)
            job.evidence += more
            if more.claims or more.tables:
                return job.judge() if job.has_forms else _with_second_opinions(job, job.judge())
        return judged

    def _read_page(self, job: _Job, number: int) -> Evidence:
        text = job.run.ocr.read(job.source, number)
        job.ocr_failed |= text is None and job.run.ocr.available
        found = Evidence({number: Page(number, text)} if text and text.words else {})
        if self.has_model and self._trials.is_due():
            found += self._try_forms(job, number, found.pages.get(number)) or Evidence()
        if self.has_model and not (found.pages or found.claims or job.errors):
            found += _transcribe_strips(job, number)
        is_blank = text and not (text.unread_ink or text.unread_share) and number > 1
        if found.pages or is_blank or (found.claims and not job.errors):
            return found
        return found + Evidence(unread=(f"page {number} was not read",))

    def _try_forms(self, job: _Job, number: int, page: Page | None) -> Evidence | None:
        """A small model may spend minutes on a whole form, so once one has failed a short one goes first."""
        trials, failures, forms = self._trials, len(job.errors), None
        if not (trials.is_in_doubt and _fails_a_short_form(job, number)):
            forms = _fill_in_forms(job, number, page)
            is_slow = [type(one) for one in job.errors[failures:]] == [EndpointTimeoutError]
            if is_slow and page and not trials.has_worked and _fails_a_short_form(job, number):
                del job.errors[failures:]  # the form that timed out would have been of no use
        if forms or len(job.errors) == failures:  # a failed call says nothing of what the model can do
            trials.note(worked=bool(forms))
        return forms


def _fails_a_short_form(job: _Job, number: int) -> bool:
    """Whether the model answers a form of a few fields, and makes nonsense of it."""
    failures, names = len(job.errors), [name for name, one in job.schema.fields.items() if not one.optional]
    form = Form(job.schema, (names or [*job.schema.fields])[:_SHORT_FORM], decoy=True, boxes=False)
    whole, job.notes = job.views(whole_view, number)
    return not job.fill_in(form, whole) and len(job.errors) == failures


def _fill_in_forms(job: _Job, number: int, page: Page | None) -> Evidence | None:
    """One form for OCR to check. With no lines from OCR, a second form with a transcript is the witness."""
    names, has_items = list(job.schema.fields), bool(job.schema.item_fields)
    form = Form(job.schema, names, items=has_items, overview=True, decoy=True, boxes=not page)
    is_legible = page and page.text.unread_share < PARTLY_UNREAD
    whole, job.notes = job.views(whole_view, number)
    first = job.fill_in(
        form, whole, sum(bool(row.figures) for row in page.rows) if page and is_legible else None
    )
    if first and page:
        judged = job.judge(Evidence({number: page}) + replace(first, tables=()))
        given = [case for one in judged.hearings.values() for case in one.cases if case.claims]
        missing = [case.field.type for case in given if not case.place]
        if 2 * len(missing) <= len(given):
            return first
        if any(entry.kinds for entry in judged.roles.ledger.entries):  # else the script is not OCR's
            return None if missing.count("amount") >= _MIN_INVENTED and is_legible else first
    elif first and number > 1 and not any(first.tables) and not any(one.text for _, one in first.claims):
        return first  # most pages of a contract hold none of its fields
    elif not first and (page or not (job.errors and isinstance(job.errors[-1], EndpointTimeoutError))):
        return None
    area = job.close_up(number, PRINTED_AREA)
    second = job.fill_in(form._replace(lines=True), area)
    if (
        second
        and not second.pages
        and (reply := job.ask(area, prompt("extract-transcribe")))
        and reply.complete
    ):
        second += Evidence({number: Page.transcribed(number, [reply.text], area.label)})
    return (first or Evidence()) + second if second else first if job.errors else None


def _transcribe_strips(job: _Job, number: int) -> Evidence:
    """A small model's transcript, from strips. They overlap by half, so every other one will do."""
    strips, lines = job.views(strip_views, number), list[str]()
    for strip in [*strips[:-1:2], strips[-1]]:
        reply = job.ask(strip, prompt("extract-transcribe"), max_tokens=_STRIP_TOKENS, keep_partial=True)
        if reply is None:
            return Evidence()
        own = reply.text.splitlines()
        own = own[:-1] if reply.cut_off and not reply.looped else own  # 12.5 may be the start of 12.50
        lines += [line for line in own if line not in lines]
    return Evidence({number: Page.transcribed(number, lines, "strips")})


def _with_codes(job: _Job, judged: Judgement) -> Judgement:
    """Decoding a page again is slow, so codes are looked for only on invoices and pages that speak of one."""
    is_likely = "invoice_number" in job.schema.fields or _MAY_HAVE_A_CODE.search(judged.roles.document.text)
    readers = code_readers(job.run.settings) if is_likely else {}
    due, total = (judged.fields.get(name, {}).get("value") for name in ("amount_due", "total"))
    found = Evidence()
    for page in dict.fromkeys((1, job.source.pages)) if readers else ():
        codes = job.run.compute(find_codes, job.source, readers, page)
        found += parse_codes(codes, job.schema, page, due if due != total else None)
    job.evidence += found
    return job.judge() if found.claims else judged


def _with_second_opinions(job: _Job, judged: Judgement) -> Judgement:
    """OCR errs too. Its word gives way to the model's if it reads that when enlarged, or a sum needs it."""
    hearings = [*judged.hearings.values(), *(one for row in judged.item_hearings for one in row.values())]
    before, unsettled = job.evidence, []

    def amended(printed: Printed, text: str, borrowed: bool) -> Evidence:
        number = printed.page.number
        return job.evidence + Evidence({number: job.evidence.pages[number].amended(printed, text, borrowed)})

    for case, printed in [one for hearing in hearings for one in _disputes(hearing)][:_MOST_REREADS]:
        box, is_amount = joined(printed.words).box, case.field.type == "amount"
        lacks_only_its_mark = re.sub(r"[^\d.,-]", "", printed.text) == re.sub(r"\.(?=\d\d$)", "", case.value)
        if is_amount and lacks_only_its_mark and judged.roles.ledger.has_cents:
            job.evidence = amended(printed, case.text, borrowed=False)
            continue
        again = job.run.ocr.reread(job.source, printed.page.number, box)
        text = " ".join(
            word.text for word in (again.words if again else ()) if word.box.share_inside(box) > 0.5
        )
        if judged.roles.key(case.field, text) == case.field.key(case.value):
            job.evidence = amended(printed, text, borrowed=False)
        elif is_amount and not (text == printed.text and printed.confidence >= SURE):
            # A value from another line is proved by that line's sum, which says nothing of this one.
            is_alike = edit_distance(digits_of(printed.text), digits_of(case.text), 1) < 2
            unsettled += [(case, printed)] * (is_alike or not case.place)
    for case, printed in unsettled:
        trial = amended(printed, case.text, borrowed=True)
        if bill := job.judge(replace(trial, tables=())).roles.bill:
            sums = (one for one in bill.lines if one is bill.line or one.kinds & SUMS)
            counted = (entry.printed.box for entry in (*sums, *bill.parts, *bill.paying))
            job.evidence = trial if bill.is_proved and printed.box in counted else job.evidence
    return judged if job.evidence is before else job.judge()


def _disputes(hearing: Hearing) -> Iterator[tuple[Case, Printed]]:
    """Each value of a model that is not at its place, with the likest thing that an engine read instead."""
    document, blanks = hearing.roles.document, hearing.roles.ledger.blanks
    for case in hearing.cases:
        if not case.is_given_by(Witness.FORM, Witness.GLANCE) or case.tie > Tie.GUESS:
            continue
        near = [one.printed for one in hearing.cases if one.printed and not (one.claims or one.is_proved)]
        if case.field.type in FIGURES and not case.place:
            rows, digits = (
                {label.row for label, one in blanks if case.field.name in one.kinds},
                digits_of(case.text),
            )
            for figure in reversed(document.figures):
                is_alike = edit_distance(digits_of(figure.text), digits, 1) < 1 + (figure.confidence < SURE)
                near += [figure] * (figure.row in rows or (is_alike and len(digits) > 2))
        elif not case.place:
            near += document.find(case.text, min(len(case.text) // 5, 2))
        for printed in near[:1]:
            if printed.page.is_upright and not (printed.is_exact or printed.rest):
                yield case, printed


def _look_closer(job: _Job, judged: Judgement) -> Evidence:
    """One more form for each page, of the values that another look could settle, on the rows around them."""
    evidence = Evidence()
    for number in dict.fromkeys(
        claim.page for _, claim in job.evidence.claims if claim.witness is Witness.FORM
    ):
        page, box = job.evidence.pages.get(number), None
        here = {name: one for name, one in judged.fields.items() if (one["page"] or 1) == number}
        names = [name for name, one in here.items() if _needs_a_look(one, judged.hearings[name])]
        cells = (cell for row in judged.items for cell in row.values() if cell["page"] == number)
        items = bool(page and page.view) and any(cell["status"] == REVIEW for cell in cells)
        if not (names or items):
            continue
        if page and page.is_upright and all(here[name]["box"] for name in names):
            boxes = [Box(*here[name]["box"]) for name in names]
            (left, _, right, _), height = joined(page.text.words).box, min(one.height for one in boxes)
            box = Box.around(boxes)._replace(left=left, right=right).padded(2 * height, 4 * height)
        form = Form(job.schema, names, items=items, boxes=not page or bool(page.view))
        if found := job.fill_in(form, job.close_up(number, "closer look", box)):
            # A crop that lacks a value proves nothing.
            evidence += replace(
                found, claims=tuple(one for one in found.claims if one[1].text or one[1].illegible)
            )
    return evidence


def _needs_a_look(described: dict[str, Any], hearing: Hearing) -> bool:
    """A model's second look can mend its own slip, but with OCR's lines it is no new witness."""
    kinds, best = {doubt.kind for doubt in doubts_of(described)}, next(iter(hearing.cases), None)
    was_missed = best and not best.claims and best.tie >= Tie.FITS and kinds & {"role", "one_witness"}
    is_alone = best and "one_witness" in kinds and not (best.printed and best.printed.box)
    return hearing.field.type != "currency" and bool(was_missed or is_alone or kinds & _MISREAD)


def _glance(job: _Job, judged: Judgement) -> Evidence:
    """A small model reads each main figure and date where it was found, and is asked for the rest.

    It mostly invents a name or a date that OCR did not find, so those are asked for only with no OCR.
    """
    claims, has_ocr = [], any(not page.view for page in job.evidence.pages.values())
    for name, described in judged.fields.items():
        wanted, kinds = job.schema.fields[name], {doubt.kind for doubt in doubts_of(described)}
        is_known = described["value"] is not None
        can_help = wanted.type != "text" if is_known else wanted.type in (*FIGURES, "choice") or not has_ocr
        if wanted.optional or not (can_help and kinds & {*_MISREAD, "one_witness", "not_found"}):
            continue
        box = Box(*described["box"]) if is_known and described["box"] else None
        view = job.close_up(
            described["page"] or 1, f"close-up of {name}", box and box.padded(box.height, box.height // 5)
        )
        task = prompt("extract-transcribe") if box else question(wanted)
        if (reply := job.ask(view, task, max_tokens=_ANSWER_TOKENS, keep_partial=True)) and reply.complete:
            claims.append((name, parse_answer(reply, view, wanted)))
    return Evidence(claims=tuple(claims))


def _record(job: _Job, judged: Judgement) -> dict[str, Any]:
    evidence, schema, bill = job.evidence, job.schema, judged.roles.bill
    remarks = [*(f"a read failed: {error.cause}" for error in job.errors), *evidence.unread, *job.remarks]
    remarks += [NO_MODEL] * (not job.replies) + ["the OCR engine failed"] * (
        job.ocr_failed and not job.replies
    )
    remarks += ["line items were not read"] * bool(schema.item_fields and not (job.has_forms or judged.items))
    offered = [case.printed for one in judged.hearings.values() for case in one.cases[:1]]
    strangers = [one for one in bill.strangers if one.printed not in offered] if bill else []
    remarks += [f"we could not tell what {entry} is for; it is part of the total" for entry in strangers[:3]]
    engines = (page.text.engine for page in evidence.pages.values() if not page.view)
    record = {
        "image": job.source.id,
        "source": job.source.name,
        "schema": schema.name,
        "model": ", ".join(dict.fromkeys(reply.model for _, reply in job.replies)) or None,
        "ocr": ", ".join(dict.fromkeys(engines)) or None,
        "fields": judged.fields,
        "items": judged.items,
        "summary": evidence.summary,
        "references": judged.roles.references(),
        "uncertainty": [*under_review(judged.fields, judged.items), *dict.fromkeys(remarks)],
        "calls": len(job.replies),
        "version": _RECORD_VERSION,
    }
    if not schema.built_in and (schema.rules or schema.item_rules):
        record["rules"] = portable_rules(schema, judged.roles.document.text)
    return record
