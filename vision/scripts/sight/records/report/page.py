"""The report: one HTML file with no script, which loads nothing."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from sight.errors import VisionError
from sight.files import read_asset
from sight.records.collection import RecordSet
from sight.records.duplicates import duplicates_by_image
from sight.records.report.card import Card, review_count
from sight.records.report.markup import Markup, join, tag
from sight.runner.pool import in_order
from sight.runner.processes import ProcessPool
from sight.store.archive import Archive
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Record, each_field
from sight.text import counted

# Each picture gets an even share of the page's pixels, within these bounds.
_PAGE_PIXELS, _MAX_PIXELS, _MIN_PIXELS = 200_000_000, 1_200_000, 250_000
_LINKED_FIELDS = 40
_PROGRESS_SECONDS = 10


def build_report(
    archive: Archive,
    record_set: RecordSet,
    other_images: Sequence[str],
    limit: int,
    note: Callable[[str], None],
) -> tuple[bytes, list[str], str]:
    """Returns the HTML, the pictures' source files and a summary. `other_images` have no record."""
    records = {record["image"]: record for record in record_set.records}
    duplicates = duplicates_by_image(record_set.records)
    images = sorted(
        dict.fromkeys([*records, *other_images]),
        key=lambda image: not (review_count(records.get(image)) or image in duplicates),
    )
    anchors = {image: f"p{number}" for number, image in enumerate(images[:limit], 1)}
    cards, sources, missing, last_note = [], [], 0, time.monotonic()
    for image, card in _cards(archive, records, anchors):
        duplicate, remark = duplicates.get(image), None
        if duplicate:
            target = "#" + anchors.get(duplicate["image"], "")
            link = tag("a", duplicate.get("source") or duplicate["image"], href=target)
            reason = ": same merchant, date and total. Sums do not merge them."
            remark = join(["Looks like the same receipt as ", link, reason])
        cards.append(card.html(remark))
        sources.append(card.source)
        missing += bool(card.missing)
        if time.monotonic() - last_note > _PROGRESS_SECONDS:
            last_note = time.monotonic()
            note(f"{len(cards)} of {len(anchors)} pictures drawn")
    scope = counted(len(images), "picture")
    if len(images) > limit:
        scope = f"{limit:,} of {scope} (see --limit)"
    statuses = Counter(field["status"] for record in record_set.records for _, field in each_field(record))
    body = [_heading(scope, statuses, len(record_set.failed)), _unread(record_set), tag("main", cards)]
    before, _, after = read_asset("report", "page.html").partition("<!-- content -->")
    before = before.replace("/* style */", read_asset("report", "style.css") + _hover_rules())
    summary = f"{scope}, {counted(statuses[REVIEW], 'field')} to review"
    if missing:
        summary += f", {counted(missing, 'picture')} not available"
    return (before + join(body) + after).encode("utf-8", "replace"), sources, summary


def _cards(
    archive: Archive, records: dict[str, Record], anchors: dict[str, str]
) -> Iterator[tuple[str, Card]]:
    """Yields the cards in order. Large photos are shrunk in parallel processes."""
    pixels = max(_MIN_PIXELS, min(_MAX_PIXELS, _PAGE_PIXELS // max(1, len(anchors))))

    def make(image: str) -> Card:
        card = Card(archive, image, records.get(image), anchors[image])
        card.load_figures(pool, pixels)
        return card

    with contextlib.closing(ProcessPool()) as pool:
        for image, card in in_order(list(anchors), make, None):
            if isinstance(card, VisionError):
                raise card
            yield image, card


def _heading(scope: str, statuses: Counter[str], failed: int) -> Markup:
    counts = [
        (REVIEW, statuses[REVIEW], "to review"),
        (VERIFIED, statuses[VERIFIED], VERIFIED),
        (ABSENT, statuses[ABSENT], ABSENT),
    ]
    counts = counts * bool(statuses) + [("failed", failed, "failed")] * bool(failed)
    return tag(
        "header.top",
        tag(
            "div",
            tag("h1", "What was read"),
            tag("p.faint", f"{scope}, doubtful ones first · {time.strftime('%Y-%m-%d %H:%M')}"),
            tag(
                "p.legend",
                tag("span.key.tile"), "a tile sent to the model",
                tag("span.key.review"), "a doubtful value",
                tag("span.key.verified"), "a verified one",
            ),
        ),
        [tag(f"div.count.{css}", tag("b", f"{count:,}"), label) for css, count, label in counts],
    )  # fmt: skip


def _unread(record_set: RecordSet) -> Markup | None:
    rows = [
        tag(
            "tr",
            tag("th", line["source"]),
            tag("td", str(line.get("error") or f"skipped: {line['skipped']}")),
        )
        for line in [*record_set.failed, *record_set.skipped]
    ]
    title = tag("summary", tag("b", "Not read"), " ", counted(len(rows), "file"))
    return (
        tag("details.unread", title, tag("table", rows), open="" if record_set.failed else None)
        if rows
        else None
    )


def _hover_rules() -> str:
    """CSS that highlights a field's box in the picture when the pointer is over its row."""
    places = (f"article:has(tr.n{number}:hover) .n{number} .box" for number in range(1, _LINKED_FIELDS + 1))
    return ",".join(places) + "{fill-opacity:.28;stroke-opacity:1;stroke-width:3px}"
