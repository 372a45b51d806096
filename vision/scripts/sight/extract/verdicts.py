"""Chooses each field's value, and lists the reasons why it cannot be `verified`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from sight.extract.candidates import Candidate, CandidateFinder
from sight.extract.evidence import ANSWER, CLOSER_LOOK, FORM, LINE, Observation
from sight.extract.field_values import as_figure
from sight.extract.labels import RIGHT, WRONG
from sight.extract.rules import Outcome, Rule, Values, rule_error
from sight.extract.schema import FIGURES, Field
from sight.store.merge import ABSENT, REVIEW, VERIFIED
from sight.values.currencies import find_signs
from sight.views.strips import PRINTED_AREA, WHOLE

_MAX_COMBINATIONS = 300
_MAX_CANDIDATES = 6


class Verdict:
    def __init__(self, field: Field, candidates: list[Candidate]) -> None:
        self.field = field
        self.candidates = candidates
        self.reasons: list[str] = []
        self.needs_reread = False  # another read could change it
        self.in_rules = True
        self.text: str | None = None  # the printed text, if it could not be parsed
        self.rank()

    def rank(self) -> None:
        self.candidates.sort(key=lambda candidate: -candidate.weight)
        self.best = self.candidates[0] if self.candidates else None

    def doubt(self, reason: str | None, needs_reread: bool = True) -> None:
        if reason:
            self.reasons.append(reason)
            self.needs_reread |= needs_reread

    def describe(self) -> dict[str, Any]:
        best, first = self.best, self.best.observations[0] if self.best else None
        figures = [one.confidence for one in best.observations if one.confidence is not None] if best else []
        described: dict[str, Any] = {
            "value": best.value if best else None,
            "text": first.text if first else self.text,
            "status": REVIEW if self.reasons else VERIFIED if best else ABSENT,
            "type": self.field.type,
            "label": best.label_text or None if best else None,
            "view": first.read.view.label if first else None,
            "page": first.read.view.page if first else None,
            "box": list(best.box) if best and best.box else None,
            "confidence": figures[0] if figures else None,
            "reason": "; ".join(self.reasons) or None,
        }
        if self.reasons:
            described["candidates"] = [
                {**candidate.describe(), "value": value}
                for candidate in self.candidates[:_MAX_CANDIDATES]
                for value in (candidate.value, *candidate.parsed.others)
            ]
        return described


def judge_fields(finder: CandidateFinder, item_sums: Values) -> dict[str, Verdict]:
    """A verdict for each field. Failed rules are added later, by `apply_rules`."""
    verdicts = {name: Verdict(one, finder.candidates(one)) for name, one in finder.schema.fields.items()}
    for rule in finder.schema.rules:
        mark_by_rule(rule, verdicts, item_sums, finder.text)
    for name, verdict in verdicts.items():
        verdict.rank()
        _check_field(verdict, finder, finder.evidence.observations.get(name, []))
    return verdicts


def mark_by_rule(rule: Rule, verdicts: Mapping[str, Verdict], fixed: Values, text: str) -> None:
    """Marks the candidates that satisfy `rule` together, which lets arithmetic choose between reads."""
    top = {name: verdicts[name].candidates[:3] for name in rule.names if name in verdicts}
    choices = {name: [one for one in top[name] if one.label != WRONG or len(top[name]) == 1] for name in top}
    names = [name for name in choices if choices[name]]
    for picks in itertools.islice(itertools.product(*(choices[name] for name in names)), _MAX_COMBINATIONS):
        picked = dict(zip(names, picks))
        figures = {name: as_figure(verdicts[name].field, one.value) for name, one in picked.items()}
        outcome = rule.apply({**fixed, **figures}, text)
        for name in picked.keys() & set(outcome.names) if outcome.passed and outcome.is_equation else ():
            picked[name].consistent = True
            picked[name].proved |= outcome.proves


def apply_rules(
    rules: Iterable[Rule], verdicts: Mapping[str, Verdict], fixed: Values, text: str
) -> list[tuple[Rule, Outcome]]:
    """Each rule's outcome. A failed rule puts all its fields under review, as any may be misread."""
    figures = {
        name: as_figure(verdict.field, verdict.best.value)
        for name, verdict in verdicts.items()
        if verdict.best and verdict.in_rules and verdict.field.type in (*FIGURES, "date")
    }
    outcomes = [(rule, rule.apply({**fixed, **figures}, text)) for rule in rules]
    for rule, outcome in outcomes:
        for name in outcome.names if outcome.passed is False else ():
            if name in verdicts:
                verdicts[name].doubt(rule_error(rule, outcome.detail))
    return outcomes


def check_value(verdict: Verdict, denials: int, finder: CandidateFinder) -> None:
    """The checks that fields and the cells of line items share."""
    best = verdict.best
    assert best
    verdict.doubt(_disagreement(best, verdict.candidates[1:], denials))
    if not verdict.reasons and len(best.places) < 2:
        verdict.doubt("this value was read in only one view")
    elif not verdict.reasons and len(best.sure_places) < 2 and not best.proved:
        verdict.doubt("the model was unsure of a digit")
    if not best.grounded:
        verdict.doubt("no transcript of the picture contains this value")
    verdict.doubt(best.flaw)
    verdict.doubt(best.parsed.doubt and f"{best.parsed.doubt} (choose with --locale)", needs_reread=False)
    if any(one.read.reply.warning for one in best.observations):
        verdict.doubt("the endpoint may have dropped the picture", needs_reread=False)
    if finder.evidence.unread:
        verdict.doubt("part of the document was not read", needs_reread=False)


def _check_field(verdict: Verdict, finder: CandidateFinder, observations: list[Observation]) -> None:
    field, best = verdict.field, verdict.best
    if best and _only_in_transcripts(best) and finder.has_forms:
        # Only a label word matched, not the forms. It may be a suggested tip or a card number.
        verdict.in_rules = False
        if field.optional and any(one.read.view.label == CLOSER_LOOK for one in observations):
            verdict.best = best = None
    if field.type == "currency" and not (best and best.grounded) and finder.transcripts:
        # Models guess currencies, and a $ alone does not say which one is meant.
        said = (sign for one in observations for sign in find_signs(one.text or ""))
        signs = (sign for sign in said if sign in find_signs(finder.text))
        verdict.best, verdict.text = None, next(signs, None)
        verdict.doubt(_why_not_absent(finder))
    elif best is None:
        verdict.text = next((one.text for one in observations if one.text and one.how == FORM), None)
        if verdict.text:
            verdict.doubt(f"{verdict.text[:80]!r} is not a valid {field.type}")
        elif any(one.text for one in observations):
            verdict.doubt(f"no answer was a valid {field.type}")
        else:
            verdict.doubt(_why_not_absent(finder))
    else:
        absent = (one.read for one in observations if _reports_absent(one))
        denials = {read.place for read in absent if read.view.page in best.pages}
        in_a_form = any(one.how == FORM for one in best.observations)
        check_value(verdict, len(denials), finder)
        if best.label == WRONG and not (best.proved and _forms_label_it(finder, field, best)):
            verdict.doubt(f"it is printed beside the label {best.label_text!r}")
        elif field.label_needed and best.label not in (RIGHT, WRONG) and not best.proved:
            verdict.doubt(f"no label for {field.name} was seen beside it")
        elif field.type == "text" and best.label != RIGHT and not in_a_form:
            verdict.doubt(f"nothing shows that this text is the {field.name}", needs_reread=False)
        elif field.type in FIGURES and _only_in_transcripts(best) and _is_in_a_rule(field, finder):
            verdict.doubt("it was found only in transcripts, and no sum confirms it")
        lone = len(best.places) < 2
        asked = best.observations[0].how == ANSWER and (lone or field.type not in FIGURES)
        if not best.grounded and (asked or (lone and denials)):
            verdict.best = None  # most likely invented; it stays among the candidates


def _forms_label_it(finder: CandidateFinder, field: Field, candidate: Candidate) -> bool:
    """Whether the forms give it the right label. Transcripts can run a table's headings together."""
    labels = {finder.schema.judge_label(field, one.label) for one in candidate.observations}
    return RIGHT in labels and WRONG not in labels


def _only_in_transcripts(candidate: Candidate) -> bool:
    """Such a value is doubtful: a transcript can pair a label with the value of the next row."""
    return not candidate.consistent and all(one.how == LINE for one in candidate.observations)


def _is_in_a_rule(field: Field, finder: CandidateFinder) -> bool:
    return any(field.name in rule.names for rule in finder.schema.rules)


def _reports_absent(observation: Observation) -> bool:
    """Whether a view of the whole page lacks the field. A crop that lacks it proves nothing."""
    return observation.text is None and observation.read.view.label in (WHOLE, PRINTED_AREA)


def _disagreement(best: Candidate, others: list[Candidate], denials: int) -> str | None:
    rivals = [other for other in others if _is_rival(other, best)]
    if rivals:
        return "reads disagree: " + " or ".join(one.value[:80] for one in (best, *rivals[:3]))
    return "another read found no such value" if denials >= len(best.places) else None


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """Whether `other` casts doubt on `best`. If two views gave `other`, only a sum overrules it."""
    if best.label == RIGHT and (other.label == WRONG or other.flaw):
        return False
    views, well_read = len(best.places), len(other.places) >= 2 and other.label >= best.label
    if well_read and not other.pages & best.pages:
        return True  # different pages print different values
    if views >= 2 and best.proved and not other.proved:
        return False
    return well_read or len(other.places) >= views or other.proved > best.proved


def _why_not_absent(finder: CandidateFinder) -> str | None:
    evidence = finder.evidence
    if evidence.unread or evidence.failures or evidence.gaps:
        return f"not found, but {(evidence.unread + evidence.failures + evidence.gaps)[0]}"
    if not finder.transcripts and any(map(evidence.is_repeated_reply, evidence.reads)):
        return "not found, but the model gave one reply to different questions"
    if any(read.reply.warning for read in evidence.reads):
        return "not found, but the endpoint may have dropped the picture"
    return None
