"""The questions put about one image, and the evidence that they gather."""

from __future__ import annotations

import re
from typing import Any

from sight.errors import BudgetError, EndpointError, FinalEndpointError, VisionError
from sight.extract.evidence import ANSWER, Evidence, Observation, Reading, Transcript
from sight.extract.field_values import says_none
from sight.extract.forms import Form
from sight.extract.judging import Judgement
from sight.extract.schema import FIGURES, Field, Schema
from sight.extract.transcripts import transcribe
from sight.model.json_schema import LONG_REPLY_TOKENS
from sight.prompts import prompt
from sight.raster.image import Box
from sight.runner.session import Session
from sight.values.amounts import find_numbers, plain_digits
from sight.values.locales import Locale
from sight.views.source import Source
from sight.views.strips import closer_view
from sight.views.view import View

MOST_FAILURES = 2  # failed calls about one image, after which the rest of it is left unread
_SHORT_FORM_TOKENS = 2048
_TOKENS_A_FIELD = 100
_ANSWER_TOKENS = 64
_DENIAL = re.compile(
    r"^\W*(none|no)\b(?![.:]? ?\w*\d)|\b(there is no|not (shown|visible|printed|provided))", re.I
)


class EvidenceGatherer:
    """A failed call is noted and gives None, so that what the other calls found is not lost."""

    def __init__(self, session: Session, source: Source, schema: Schema, locale: Locale) -> None:
        self.session = session
        self.source = source
        self.schema = schema
        self.evidence = Evidence()
        self.errors: list[VisionError] = []
        self.notes: list[str] = []  # what was done to the picture
        self._locale = locale

    def judge(self) -> Judgement:
        return Judgement(self.schema, self.evidence, self._locale)

    def cut(self, page: int, box: Box, label: str) -> View:
        """A view at a scale that no earlier view of about the same part had."""
        height = box[3] - box[1]
        views = [read.view for read in self.evidence.reads if read.view.page == page]
        used = [view.scale for view in views if view.box[3] - view.box[1] < height * 1.15]
        return self.session.compute(
            closer_view, self.source, self.session.settings.max_side, page, box, label, used
        )

    def fill_in(self, form: Form, view: View, stage: str) -> bool | None:
        """Whether the model can fill in this form; None if the call failed."""
        short = max(_SHORT_FORM_TOKENS, _TOKENS_A_FIELD * len(form.names))
        tokens = LONG_REPLY_TOKENS if form.lines or form.items else short
        read = self._ask(view, form.prompt(), stage, schema=form.json_schema(), max_tokens=tokens)
        if read:
            return form.take_in(read, self.evidence)
        # A small model on a CPU can run out of time on a form, and still answer short questions.
        if "timed out" in self.errors[-1].cause and stage.endswith("read"):
            self.evidence.remarks.append(self.evidence.failures.pop())
            return False
        return None

    def transcribe(self, view: View, max_tokens: int | None = None) -> Transcript | None:
        read = self._ask(view, prompt("extract-transcribe"), "transcript", max_tokens=max_tokens)
        if read is None:
            return None
        lines = read.reply.text.splitlines()
        if read.reply.cut_off and not read.reply.looped:
            lines[-1] = re.sub(r"\S*$", "", lines[-1][-2000:])  # 12.5 may be the start of 12.50
        self.evidence.transcripts.append(transcribe(read, lines))
        return self.evidence.transcripts[-1]

    def question(self, field: Field, view: View) -> None:
        task = prompt("extract-question", question=field.question)
        if field.choices:
            task = f"{field.question} Answer with one of: {', '.join(field.choices)}."
        if any(read.view is view and read.prompt == task for read in self.evidence.reads):
            return
        read = self._ask(view, task, f"question: {field.name}", max_tokens=_ANSWER_TOKENS)
        if read and read.reply.complete:
            text = _value_in(read.reply.text, field)
            self.evidence.add(field.name, Observation(read, ANSWER, text, chance=read.chance(text or "")))

    def _ask(self, view: View, task: str, stage: str, **options: Any) -> Reading | None:
        options.update(
            stage=stage, notes=self.notes, logprobs=True, temperature=0, keep_partial="schema" not in options
        )
        try:
            reply = self.session.ask([self.source], [view], task, **options)
        except FinalEndpointError:
            raise
        except (EndpointError, BudgetError) as error:
            self.errors.append(error)
            self.evidence.failures.append(f"a read failed: {error.cause}")
            return None
        return self.evidence.add_read(Reading(view, task, reply))


def _value_in(answer: str, field: Field) -> str | None:
    """The value in an answer that may be a sentence."""
    text = answer.replace("**", "").strip()
    if not field.choices and (says_none(text) or _DENIAL.search(text)):
        return None
    text = re.sub(r"(?is)^the\b.{0,100}?\b(?:is|was|are)\b:?\s*", "", text).strip("\"'`“” ")
    text = text.removesuffix(".").strip("\"'`“” ")
    if field.type in FIGURES and len(figures := find_numbers(plain_digits(text))) > 1:
        return figures[0][0] if len({figure[0] for figure in figures}) == 1 else text
    return text
