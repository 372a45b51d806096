"""Which value each field gets, and whether it has earned `verified`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from sight.extract.candidates import Candidate, CandidateFinder
from sight.extract.evidence import ANSWER, CLOSER_LOOK, FORM, LINE, Observation
from sight.extract.field_values import as_figure
from sight.extract.labels import RIGHT, WRONG
from sight.extract.rules import Outcome, Rule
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
        self.worth_a_look = False  # another read could change it
        self.in_rules = True
        self.text: str | None = None  # what was printed, where that gave no value
        self.rank()

    def rank(self) -> None:
        self.candidates.sort(key=lambda candidate: -candidate.weight)
        self.best = self.candidates[0] if self.candidates else None

    def doubt(self, reason: str | None, worth_a_look: bool = True) -> None:
        if reason:
            self.reasons.append(reason)
            self.worth_a_look |= worth_a_look

    def describe(self) -> dict[str, Any]:
        best, first = self.best, self.best.sightings[0] if self.best else None
        figures = [one.confidence for one in best.sightings if one.confidence is not None] if best else []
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


def judge_fields(page: CandidateFinder, item_sums: Mapping[str, Decimal]) -> dict[str, Verdict]:
    """Before the rules' failures are counted against them."""
    verdicts = {name: Verdict(field, page.candidates(field)) for name, field in page.schema.fields.items()}
    for rule in page.schema.rules:
        credit_by_rule(rule, verdicts, item_sums, page.text)
    for name, verdict in verdicts.items():
        verdict.rank()
        _examine(verdict, page, page.evidence.sightings.get(name, []))
    return verdicts


def credit_by_rule(
    rule: Rule, verdicts: Mapping[str, Verdict], fixed: Mapping[str, Decimal], text: str
) -> None:
    """Marks the candidates that satisfy `rule` together, which lets arithmetic choose between reads."""
    choices = {
        name: [
            one
            for one in verdicts[name].candidates[:3]
            if one.label != WRONG or len(verdicts[name].candidates) == 1
        ]
        for name in rule.names
        if name in verdicts
    }
    names = [name for name in choices if choices[name]]
    for picks in itertools.islice(itertools.product(*(choices[name] for name in names)), _MAX_COMBINATIONS):
        picked = dict(zip(names, picks))
        figures = {name: as_figure(verdicts[name].field, one.value) for name, one in picked.items()}
        outcome = rule.apply({**fixed, **figures}, text)
        for name in picked.keys() & set(outcome.names) if outcome.passed and outcome.is_equation else ():
            picked[name].consistent = True
            picked[name].proved |= outcome.proves


def apply_rules(
    rules: Iterable[Rule], verdicts: Mapping[str, Verdict], fixed: Mapping[str, Decimal], text: str
) -> list[tuple[Rule, Outcome]]:
    """Each rule's outcome. One that fails puts all its fields under review: any may be the misread one."""
    figures = {
        name: as_figure(verdict.field, verdict.best.value)
        for name, verdict in verdicts.items()
        if verdict.best and verdict.in_rules and verdict.field.type in (*FIGURES, "date")
    }
    outcomes = [(rule, rule.apply({**fixed, **figures}, text)) for rule in rules]
    for rule, outcome in outcomes:
        for name in outcome.names if outcome.passed is False else ():
            if name in verdicts:
                verdicts[name].doubt(broken(rule, outcome.detail))
    return outcomes


def broken(rule: Rule, detail: str) -> str:
    return f'the rule "{rule.name}" fails: {detail}'


def examine_value(verdict: Verdict, denials: int, page: CandidateFinder) -> None:
    """What holds for a field and for a cell of a line item alike."""
    best = verdict.best
    assert best
    verdict.doubt(_disagreement(best, verdict.candidates[1:], denials))
    if not verdict.reasons and len(best.places) < 2:
        verdict.doubt("only one view gave this value")
    elif not verdict.reasons and len(best.sure_places) < 2 and not best.proved:
        verdict.doubt("the model was unsure of a digit")
    if not best.grounded:
        verdict.doubt("no transcript of the picture holds this value")
    verdict.doubt(best.flaw)
    verdict.doubt(best.parsed.doubt and f"{best.parsed.doubt} (--locale settles it)", worth_a_look=False)
    if any(one.read.reply.warning for one in best.sightings):
        verdict.doubt("the endpoint may have dropped the picture", worth_a_look=False)
    if page.evidence.unread:
        verdict.doubt("part of the document was not read", worth_a_look=False)


def _examine(verdict: Verdict, page: CandidateFinder, sightings: list[Observation]) -> None:
    field, best = verdict.field, verdict.best
    if best and _rests_on_lines_alone(best) and not page.evidence.plain:
        # A word list found it where the forms found nothing: a suggested tip, the digits of a card.
        verdict.in_rules = False
        if field.optional and any(one.read.view.label == CLOSER_LOOK for one in sightings):
            verdict.best = best = None
    if field.type == "currency" and not (best and best.grounded) and page.transcripts:
        # Models name the currency that they suppose, and $ alone settles none.
        signs = [
            sign for one in sightings for sign in find_signs(one.text or "") if sign in find_signs(page.text)
        ]
        verdict.best, verdict.text = None, next(iter(signs), None)
        verdict.doubt(_why_not_absent(page))
    elif best is None:
        verdict.text = next((one.text for one in sightings if one.text and one.how == FORM), None)
        if verdict.text:
            verdict.doubt(f"{verdict.text[:80]!r} is not a valid {field.type}")
        elif any(one.text for one in sightings):
            verdict.doubt(f"no answer was a valid {field.type}")
        else:
            verdict.doubt(_why_not_absent(page))
    else:
        denials = {one.read.place for one in sightings if _denies(one) and one.read.view.page in best.pages}
        examine_value(verdict, len(denials), page)
        if best.label == WRONG and not (best.proved and _is_claimed(page, field, best)):
            verdict.doubt(f"it stands beside the label {best.label_text!r}")
        elif field.label_needed and best.label not in (RIGHT, WRONG) and not best.proved:
            verdict.doubt(f"no label for {field.name} was seen beside it")
        elif field.type == "text" and best.label != RIGHT and all(one.how != FORM for one in best.sightings):
            verdict.doubt(f"nothing shows that this text is the {field.name}", worth_a_look=False)
        elif field.type in FIGURES and _rests_on_lines_alone(best) and _is_in_a_rule(field, page):
            verdict.doubt("only transcripts give it, and no sum bears it out")
        lone = len(best.places) < 2
        asked = best.sightings[0].how == ANSWER and (lone or field.type not in FIGURES)
        if not best.grounded and (asked or (lone and denials)):
            verdict.best = None  # most likely invented; it stays among the candidates


def _is_claimed(page: CandidateFinder, field: Field, candidate: Candidate) -> bool:
    """A transcript can run a table's headings together. The forms' labels and a sum then outweigh it."""
    labels = {page.schema.judge_label(field, one.label) for one in candidate.sightings}
    return RIGHT in labels and WRONG not in labels


def _rests_on_lines_alone(candidate: Candidate) -> bool:
    """Transcripts slip a row, so that a label without a value takes the next one's."""
    return not candidate.consistent and all(one.how == LINE for one in candidate.sightings)


def _is_in_a_rule(field: Field, page: CandidateFinder) -> bool:
    return any(field.name in rule.names for rule in page.schema.rules)


def _denies(sighting: Observation) -> bool:
    """A part of a page that lacks a field says nothing of the rest."""
    return sighting.text is None and sighting.read.view.label in (WHOLE, PRINTED_AREA)


def _disagreement(best: Candidate, others: list[Candidate], denials: int) -> str | None:
    rivals = [other for other in others if _is_rival(other, best)]
    if rivals:
        return "reads disagree: " + " or ".join(one.value[:80] for one in (best, *rivals[:3]))
    return "another read found no such value" if denials >= len(best.places) else None


def _is_rival(other: Candidate, best: Candidate) -> bool:
    """A value must be read more often than each other; against one that two views gave, it needs a sum."""
    if best.label == RIGHT and (other.label == WRONG or other.flaw):
        return False
    views, attested = len(best.places), len(other.places) >= 2 and other.label >= best.label
    if attested and not other.pages & best.pages:
        return True  # no misread: the pages themselves differ
    if views >= 2 and best.proved and not other.proved:
        return False
    return attested or len(other.places) >= views or other.proved > best.proved


def _why_not_absent(page: CandidateFinder) -> str | None:
    evidence = page.evidence
    if evidence.unread or evidence.failures or evidence.blind_spots:
        return f"not found, but {(evidence.unread + evidence.failures + evidence.blind_spots)[0]}"
    if not page.transcripts and any(map(evidence.is_stock_reply, evidence.reads)):
        return "not found, but the model gave one reply to different questions"
    if any(read.reply.warning for read in evidence.reads):
        return "not found, but the endpoint may have dropped the picture"
    return None
