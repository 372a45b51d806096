"""The top of the report: how things stand, the files that failed, and a line for each picture."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sight.records.collection import RecordSet, Row
from sight.records.money import currency_of, label_of
from sight.records.report.doubts import title_of
from sight.records.report.markup import Markup, sentence, tag
from sight.store.merge import REVIEW, Record, each_field
from sight.text import clip, counted


class Listed(NamedTuple):
    source: str
    record: Record | None
    anchor: str | None  # None past the limit
    is_duplicate: bool


def review_count(record: Record | None) -> int:
    return sum(field["status"] == REVIEW for _, field in each_field(record)) if record else 0


def overview(record_set: RecordSet, listed: Sequence[Listed]) -> Iterator[Markup]:
    yield _heading(record_set, listed)
    if record_set.store_error:
        yield tag("p.notice.failed", sentence(record_set.store_error), role="alert")
    if hidden := sum(one.anchor is None for one in listed):
        shown = f"Only the first {len(listed) - hidden:,} of {counted(len(listed), 'picture')} are drawn."
        yield tag("p.notice.review", shown, " Write the report with a higher --limit to see the rest.")
    if record_set.failed:
        title = f"{counted(len(record_set.failed), 'file')} could not be read"
        yield tag("section.panel.unread.failed", tag("h2", title), _unread(record_set.failed, "error"))
    if record_set.skipped:
        summary = tag("summary", f"{counted(len(record_set.skipped), 'file')} skipped")
        yield tag("details.panel.unread", summary, _unread(record_set.skipped, "skipped"))
    if listed:
        yield _list(record_set.types, listed)


def _heading(record_set: RecordSet, listed: Sequence[Listed]) -> Markup:
    doubts = [review_count(record) for record in record_set.records]
    in_doubt, failed = sum(map(bool, doubts)), len(record_set.failed)
    schemas = {str(record["schema"]) for record in record_set.records}
    known = len(schemas) == 1 and schemas < {"receipt", "invoice", "contract"} and len(doubts) == len(listed)
    noun = schemas.pop() if known else "picture"
    if in_doubt:
        state = f"{counted(sum(doubts), 'value')} to review, in {counted(in_doubt, noun)}."
    else:
        state = "No value is in doubt." if doubts else ""
    counts = [("review", in_doubt, "to review"), ("verified", len(doubts) - in_doubt, "with no doubt")]
    counts = counts * bool(doubts) + [("failed", failed, "failed")] * bool(failed)
    first = next((one.anchor for one in listed if review_count(one.record)), None)
    return tag(
        "header.top",
        tag(
            "div",
            tag("h1", f"{counted(len(listed), noun)} read"),
            tag("p", state, " ", tag("a.start", "Start with the first", href=f"#{first}") if first else None),
            tag("p.faint", f"Written {time.strftime('%Y-%m-%d %H:%M')}"),
        ),
        tag("div.counts", [tag(f"div.count.{css}", tag("b", f"{n:,}"), label) for css, n, label in counts]),
    )


def _unread(lines: Sequence[Record], key: str) -> Markup:
    causes = ((line["source"] or line["image"], str(line[key])) for line in lines)
    rows = [tag("li", tag("b", name), " ", cause.removeprefix(f"{name}: ")) for name, cause in causes]
    return tag("ul.scrolls", rows)


def _list(types: Mapping[str, str], listed: Sequence[Listed]) -> Markup:
    columns = _columns(types, [one.record for one in listed if one.record])
    folder = listed[0].source[: -len(os.path.basename(listed[0].source))]
    if not all(one.source.startswith(folder) for one in listed):
        folder = ""
    heading = tag(
        "tr",
        tag("th", f"File in {folder}" if folder else "File", scope="col"),
        [tag(f"th.{kind}", title_of(name), scope="col") for kind, name in columns.items()],
        tag("th.status", "Status", scope="col"),
    )
    rows = [
        tag(
            "tr",
            tag("th", tag("a", one.source[len(folder) :], href=one.anchor and f"#{one.anchor}"), scope="row"),
            [_cell(one.record, kind, name) for kind, name in columns.items()],
            tag("td.status", _status(one)),
            id=one.anchor and f"{one.anchor}-line",
        )
        for one in listed
    ]
    table = tag("table", tag("thead", heading), tag("tbody", rows))
    return tag("nav.panel.list.scrolls", table, id="list", aria_label="Pictures, doubtful ones first")


def _columns(types: Mapping[str, str], records: Sequence[Record]) -> dict[str, str]:
    """A text, a date and an amount to know each record by: the total, else those most often filled in."""
    filled = Counter(name for one in records for name, field in one["fields"].items() if field.get("value"))
    ranked = sorted(filled, key=lambda name: (name not in ("merchant", "date", "total"), -filled[name]))
    named = {kind: next((n for n in ranked if types[n] == kind), None) for kind in ("text", "date", "amount")}
    return {kind: name for kind, name in named.items() if name}


def _cell(record: Record | None, kind: str, name: str) -> Markup:
    field = record["fields"].get(name) if record else None
    if not (record and field):
        return tag(f"td.{kind}")
    value = clip(str(field.get("value") or ""), 60)
    currency = label_of(currency_of(Row(record), name)) if kind == "amount" and value else None
    if field["status"] == REVIEW and not value:
        return tag(f"td.{kind}", tag("span.faint", f"{name.replace('_', ' ')} not read"))
    shown = tag("span.unsure.review", value, " ?") if field["status"] == REVIEW else value
    return tag(
        f"td.{kind}", tag("span.faint", currency, " ") if currency and currency != "?" else None, shown
    )


def _status(one: Listed) -> Iterator[Markup]:
    if one.is_duplicate:
        yield tag("span.badge.absent", "duplicate?")
    if doubts := review_count(one.record):
        yield tag("span.badge.review", f"{doubts} to review")
    else:
        yield (
            tag("span.badge.verified", "no doubt") if one.record else tag("span.badge.absent", "not checked")
        )
