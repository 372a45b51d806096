"""Asks the model about one image, and collects its replies as evidence."""

from __future__ import annotations

import re
from typing import Any

from sight.errors import BudgetError, EndpointError, FinalEndpointError, VisionError
from sight.extract.candidates import CandidateFinder
from sight.extract.evidence import Evidence, Reading, Transcript
from sight.extract.forms import Form
from sight.extract.judging import Judgement
from sight.extract.schema import Schema
from sight.extract.transcripts import add_transcript
from sight.model.json_schema import LONG_REPLY_TOKENS
from sight.prompts import prompt
from sight.raster.image import Box
from sight.raster.text_line import TextLine
from sight.runner.session import Session
from sight.values.locales import Locale
from sight.views.source import Source
from sight.views.strips import closer_view
from sight.views.view import View

MAX_FAILURES = 2  # after this many failed calls, the rest of the image is left unread
_SHORT_FORM_TOKENS = 2048
_TOKENS_PER_FIELD = 100


class EvidenceGatherer:
    """A failed call is recorded and returns None, so the results of the other calls are kept."""

    def __init__(self, session: Session, source: Source, schema: Schema, locale: Locale) -> None:
        self.session = session
        self.source = source
        self.schema = schema
        self.evidence = Evidence()
        self.errors: list[VisionError] = []
        self.notes: list[str] = []  # what was done to the picture
        self.finder_class = CandidateFinder
        self._locale = locale

    def judge(self) -> Judgement:
        return Judgement(self.finder_class(self.schema, self.evidence, self._locale))

    def crop(self, page: int, box: Box, label: str) -> View:
        """A view of `box` at a new scale, so that the model is unlikely to repeat a misreading."""
        height = box[3] - box[1]
        views = [read.view for read in self.evidence.reads if read.view.page == page]
        used = [view.scale for view in views if view.box[3] - view.box[1] < height * 1.15]
        max_side = self.session.settings.max_side
        return self.session.compute(closer_view, self.source, max_side, page, box, label, used)

    def fill_in(self, form: Form, view: View, stage: str) -> bool | None:
        """Whether the model can fill in this form; None if the call failed."""
        short = max(_SHORT_FORM_TOKENS, _TOKENS_PER_FIELD * len(form.names))
        tokens = LONG_REPLY_TOKENS if form.lines or form.items else short
        read = self.ask(view, form.prompt(), stage, schema=form.json_schema(), max_tokens=tokens)
        if read:
            return form.parse_reply(read, self.evidence)
        # A small model on a CPU can run out of time on a form, and still answer short questions.
        if "timed out" in self.errors[-1].cause and stage.endswith("read"):
            self.evidence.remarks.append(self.evidence.failures.pop())
            return False
        return None

    def transcribe(self, view: View, max_tokens: int | None = None) -> Transcript | None:
        read = self.ask(view, prompt("extract-transcribe"), "transcript", max_tokens=max_tokens)
        if read is None:
            return None
        lines = read.reply.text.splitlines()
        if read.reply.cut_off and not read.reply.looped:
            lines[-1] = re.sub(r"\S*$", "", lines[-1][-2000:])  # 12.5 may be the start of 12.50
        return add_transcript(self.evidence, read, map(TextLine, lines))

    def ask(self, view: View, task: str, stage: str, **options: Any) -> Reading | None:
        options.update(stage=stage, notes=self.notes, logprobs=True, temperature=0)
        options["keep_partial"] = "schema" not in options
        try:
            reply = self.session.ask([self.source], [view], task, **options)
        except FinalEndpointError:
            raise
        except (EndpointError, BudgetError) as error:
            self.errors.append(error)
            self.evidence.failures.append(f"a read failed: {error.cause}")
            return None
        return self.evidence.add_read(Reading(view, task, reply))
