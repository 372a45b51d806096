"""How a picture was read: why values are in doubt, each check, then each call with its prompt and reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sight.records.report.doubts import Doubt
from sight.records.report.markup import Markup, sentence, tag
from sight.records.times import show_time
from sight.store.archive import Call, StoredRecord
from sight.store.merge import Record
from sight.text import counted

_MAX_TEXT = 20_000
_VERDICTS = {True: ("verified", "passed"), False: ("review", "failed"), None: ("absent", "not applied")}


def trace(calls: Sequence[Call], readings: Sequence[StoredRecord], doubts: Sequence[Doubt]) -> Markup:
    if not calls and not readings:
        return tag("p.trace.faint", "No trace of this picture is in the store.")
    checks = sum(len(reading.checks) for reading in readings)
    checked = f", {counted(checks, 'check')}" if checks else None
    return tag(
        "details.trace",
        tag("summary", tag("b", "Trace"), f" {cost(calls)}", checked),
        tag("ul.causes", _causes(doubts)) if doubts else None,
        tag("ol", [_reading(reading) for reading in readings], [_call(call) for call in calls]),
    )


def _causes(doubts: Sequence[Doubt]) -> list[Markup]:
    titles: dict[str, list[str]] = {}
    for doubt in doubts:
        titles.setdefault("; ".join(doubt.reasons), []).append(doubt.title.lower())
    causes = []
    for reason, (*others, last) in titles.items():
        subject = f"{', '.join(others)} and {last} are" if others else f"{last} is"
        causes.append(tag("li", sentence(f"{subject} in doubt: {reason}")))
    return causes


def readers_of(record: Record) -> str:
    return " and ".join(str(record[key]) for key in ("model", "ocr") if record.get(key))


def cost(calls: Sequence[Call]) -> str:
    seconds = sum(call.body.get("seconds") or 0 for call in calls)
    tokens = sum(sum(_tokens(call.body)) for call in calls)
    return f"{counted(len(calls), 'call')}, {seconds:.1f} s, {counted(tokens, 'token')}"


def _tokens(body: dict[str, Any]) -> tuple[int, int]:
    reply = body.get("reply") or {}
    return reply.get("prompt_tokens") or 0, reply.get("completion_tokens") or 0


def _call(call: Call) -> Markup:
    body, reply = call.body, call.body.get("reply") or {}
    facts = [
        show_time(call.at),
        reply.get("model"),
        f"{body.get('seconds') or 0:.2f} s",
        "{} tokens in, {} out".format(*_tokens(body)) if any(_tokens(body)) else None,
    ]
    raw = reply.get("raw") or reply.get("text")
    outcome = ("Error", body["error"]) if body.get("error") else ("Raw reply", raw)
    return tag(
        "li" + ".failed" * bool(body.get("error")),
        tag("h4", body.get("stage"), tag("span.faint", " · ".join(map(str, filter(None, facts))))),
        [tag("p", "Picture: ", note) for note in body.get("notes") or ()],
        [tag("p", "Sent: ", _view(view)) for view in body.get("views") or ()],
        tag("div.exchange", _text("Prompt", body.get("prompt")), _text(*outcome)),
    )


def _view(view: dict[str, Any]) -> str:
    if not view.get("size"):
        return "the address only, for the endpoint to fetch"
    page = f" of page {view['page']}" if (view.get("page") or 1) > 1 else ""
    size, box = "×".join(map(str, view["size"])), ",".join(map(str, view["box"]))
    return f"{view['label']}, box {box}{page}, as {size} {view['format']}, {view['bytes'] / 1000:,.0f} KB"


def _text(title: str, text: object) -> Markup:
    text = str(text or "")
    rest = f"\n[{len(text):,} characters in all]" if len(text) > _MAX_TEXT else ""
    return tag("div", tag("h5", title), tag("pre", text[:_MAX_TEXT], rest))


def _reading(reading: StoredRecord) -> Markup:
    record = reading.record
    rows = []
    for check in reading.checks:
        css, verdict = _VERDICTS[check.get("passed")]
        cells = (tag(f"span.badge.{css}", verdict), check.get("check"), check.get("detail"))
        rows.append(tag("tr", [tag("td", cell) for cell in cells]))
    values = [
        f"{name}: {one['value']}" for name, one in record["fields"].items() if one.get("value") is not None
    ]
    facts = tag("span.faint", f"{show_time(reading.at)} · {readers_of(record)}")
    return tag(
        "li",
        tag("h4", f"checks of the {record['schema']}", facts),
        tag("p", "Read: ", "; ".join(values) or "nothing"),
        tag("table.checks", rows),
    )
