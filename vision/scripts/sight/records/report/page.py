"""The report: one HTML file with no script, which loads nothing."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from sight.errors import VisionError
from sight.files import read_asset
from sight.records.collection import RecordSet
from sight.records.duplicates import twins_by_image
from sight.records.report.card import Card, doubts_in
from sight.records.report.markup import Markup, join, tag
from sight.runner.batch import in_order
from sight.runner.processes import ProcessPool
from sight.store.archive import Archive
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Record, each_field
from sight.text import counted

# Each picture gets an even share of the page's pixels, within these bounds.
_PAGE_PIXELS, _MOST_PIXELS, _LEAST_PIXELS = 200_000_000, 1_200_000, 250_000
_LINKED_FIELDS = 40
_PROGRESS_SECONDS = 10


def build_report(
    archive: Archive, book: RecordSet, other_images: Sequence[str], limit: int, note: Callable[[str], None]
) -> tuple[bytes, list[str], str]:
    """The page, the files that its pictures came from, and a line about it. `other_images` have no record."""
    records = {record["image"]: record for record in book.records}
    twins = twins_by_image(book.records)
    images = sorted(
        dict.fromkeys([*records, *other_images]),
        key=lambda image: not (doubts_in(records.get(image)) or image in twins),
    )
    anchors = {image: f"p{number}" for number, image in enumerate(images[:limit], 1)}
    cards, sources, missing, last_note = [], [], 0, time.monotonic()
    for image, card in _cards(archive, records, anchors):
        twin, remark = twins.get(image), None
        if twin:
            link = tag("a", twin.get("source") or twin["image"], href="#" + anchors.get(twin["image"], ""))
            remark = join(
                [
                    "Looks like the same receipt as ",
                    link,
                    ": same merchant, date and total. Sums do not merge them.",
                ]
            )
        cards.append(card.html(remark))
        sources.append(card.source)
        missing += bool(card.missing)
        if time.monotonic() - last_note > _PROGRESS_SECONDS:
            last_note = time.monotonic()
            note(f"{len(cards)} of {len(anchors)} pictures drawn")
    scope = counted(len(images), "picture")
    if len(images) > limit:
        scope = f"{limit:,} of {scope} (see --limit)"
    statuses = Counter(field["status"] for record in book.records for _, field in each_field(record))
    body = [_heading(scope, statuses, len(book.failed)), _unread(book), tag("main", cards)]
    before, _, after = read_asset("report", "page.html").partition("<!-- content -->")
    before = before.replace("/* style */", read_asset("report", "style.css") + _hover_rules())
    summary = f"{scope}, {counted(statuses[REVIEW], 'field')} to review"
    if missing:
        summary += f", {counted(missing, 'picture')} not available"
    return (before + join(body) + after).encode("utf-8", "replace"), sources, summary


def _cards(
    archive: Archive, records: dict[str, Record], anchors: dict[str, str]
) -> Iterator[tuple[str, Card]]:
    """In order, with large photos shrunk on every core."""
    pixels = max(_LEAST_PIXELS, min(_MOST_PIXELS, _PAGE_PIXELS // max(1, len(anchors))))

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
        [tag(f"div.count.{look}", tag("b", f"{count:,}"), label) for look, count, label in counts],
    )  # fmt: skip


def _unread(book: RecordSet) -> Markup | None:
    rows = [
        tag(
            "tr",
            tag("th", line["source"]),
            tag("td", str(line.get("error") or f"skipped: {line['skipped']}")),
        )
        for line in [*book.failed, *book.skipped]
    ]
    title = tag("summary", tag("b", "Not read"), " ", counted(len(rows), "file"))
    return (
        tag("details.unread", title, tag("table", rows), open="" if book.failed else None) if rows else None
    )


def _hover_rules() -> str:
    """Pointing at a field lights up its place in the picture."""
    places = (f"article:has(tr.n{number}:hover) .n{number} .box" for number in range(1, _LINKED_FIELDS + 1))
    return ",".join(places) + "{fill-opacity:.28;stroke-opacity:1;stroke-width:3px}"
