"""For a model that cannot fill in a form: transcripts of strips, and one plain question at a time."""

from __future__ import annotations

from sight.extract.candidates import Candidate
from sight.extract.evidence import Evidence, Transcript
from sight.extract.gathering import MOST_FAILURES, EvidenceGatherer
from sight.extract.labels import RIGHT
from sight.extract.schema import FIGURES, Field
from sight.extract.verdicts import Verdict
from sight.raster.image import Box
from sight.views.strips import WHOLE, strip_views
from sight.views.view import View

# Ten lines fit in this with room to spare, and a model that loops is stopped soon.
_STRIP_TOKENS = 320
_MORE_QUESTIONS = 3


def read_plainly(inquiry: EvidenceGatherer, area: View) -> None:
    evidence, session = inquiry.evidence, inquiry.session
    evidence.plain = True
    if inquiry.schema.item_fields:
        evidence.remarks.append("line items were not read, as the model could not fill in a form")
    strips = session.compute(strip_views, inquiry.source, session.settings.max_side, area.page)
    asked = [field for field in inquiry.schema.fields.values() if not field.optional]
    transcripts: dict[View, Transcript] = {}
    for strip in strips:
        if len(inquiry.errors) >= MOST_FAILURES or not (
            transcript := inquiry.transcribe(strip, _STRIP_TOKENS)
        ):
            evidence.unread.append(f"{strip.label} on page {strip.page} was not read")
            continue
        transcripts[strip] = transcript
        if _answers_anything_alike(evidence, transcript):
            evidence.blind_spots.append("the model gave one reply to different questions")
            break
        # Straight after the transcript, while the server still holds its work on this picture.
        for field in asked:
            if field.label_needed and _names(transcript, field):
                inquiry.question(field, strip)
    whole = [strip in transcripts and transcripts[strip].read.reply.complete for strip in strips]
    if not all(
        this or (above and below) for above, this, below in zip([False, *whole], whole, [*whole[1:], False])
    ):
        evidence.blind_spots.append("the model did not transcribe all of the page")
    for field in asked:
        if len(inquiry.errors) < MOST_FAILURES:
            _pursue(inquiry, field, area, transcripts)


def _pursue(inquiry: EvidenceGatherer, field: Field, area: View, transcripts: dict[View, Transcript]) -> None:
    """More questions while they may help, then for a figure or a date one closer look."""
    for _ in range(_MORE_QUESTIONS if field.type in FIGURES else 2):
        verdict = inquiry.judge().fields[field.name]
        done = {one.read.view for one in inquiry.evidence.sightings.get(field.name, ())}
        views = [view for view in _likeliest_views(verdict, area, transcripts) if view not in done]
        if not views or (verdict.best and not verdict.worth_a_look):
            break
        inquiry.question(field, views[0])
    verdict = inquiry.judge().fields[field.name]
    has_digits = field.type in (*FIGURES, "date")
    if verdict.worth_a_look and verdict.best and has_digits and (box := _band(verdict.best, area)):
        view = inquiry.cut(area.page, box, f"closer look at {field.name}")
        inquiry.transcribe(view, _STRIP_TOKENS)
        inquiry.question(field, view)


def _likeliest_views(verdict: Verdict, area: View, transcripts: dict[View, Transcript]) -> list[View]:
    """Never a strip that shows no sign of the field, since a weak model answers whatever it is asked."""
    field, best, strips = verdict.field, verdict.best, list(transcripts)
    seen = [one.read.view for one in best.sightings if one.read.view is not area] if best else []
    near = [strip for strip in strips if any(_shared_rows(strip, view) for view in seen)]
    named = [strip for strip in strips if _names(transcripts[strip], field)]
    if field.type == "date":
        dated = [strip for strip in near if any(one.kind == "date" for one in transcripts[strip].printed)]
        return [*dated, *named]
    if field.type == "text" and not named:
        return [] if best else [*strips[:1], area]  # with no label, a second answer would verify nothing
    if field.type not in FIGURES:
        return [*near, *named, area, *strips[:1]]
    if best and best.label == RIGHT:
        return [*reversed(near), area] if len(best.sure_places) < 2 or len(verdict.candidates) > 1 else []
    # Sums stand low on a page, among other figures.
    with_figures = [
        strip for strip in strips if any(one.kind == "figure" for one in transcripts[strip].printed)
    ]
    return [*reversed(near), area, *reversed(with_figures)]


def _band(candidate: Candidate, area: View) -> Box | None:
    """Around the rows that two strips with the value share, or around the only one."""
    views = [
        one.read.view
        for one in candidate.sightings
        if one.read.view is not area and one.read.view.page == area.page
    ]
    if not views:
        return None
    first = views[0]
    top, bottom = next(
        filter(None, (_shared_rows(first, view) for view in views if view is not first)), first.box[1::2]
    )
    margin = (first.box[3] - first.box[1]) // 8
    return area.box[0], max(top - margin, area.box[1]), area.box[2], min(bottom + margin, area.box[3])


def _shared_rows(first: View, second: View) -> tuple[int, int] | None:
    top, bottom = max(first.box[1], second.box[1]), min(first.box[3], second.box[3])
    return (top, bottom) if first.page == second.page and top < bottom else None


def _answers_anything_alike(evidence: Evidence, transcript: Transcript) -> bool:
    read = transcript.read
    forms = (other for other in evidence.reads if other.view.label == WHOLE)
    return any(other.reply.text == read.reply.text for other in forms)


def _names(transcript: Transcript, field: Field) -> bool:
    return any(field.labels.spans(line) for line in transcript.lines)
