"""The report: one HTML file, which loads nothing and runs only its own script."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence

from sight.errors import VisionError
from sight.files import SKILL_FOLDER, read_asset
from sight.records.collection import RecordSet
from sight.records.duplicates import duplicates_by_image
from sight.records.report.card import Card
from sight.records.report.doubts import other_answers
from sight.records.report.markup import Markup, join, tag
from sight.records.report.overview import Listed, overview, review_count
from sight.runner.pool import in_order
from sight.runner.processes import ProcessPool
from sight.store.archive import Archive
from sight.store.merge import Record
from sight.text import counted

# The pictures share the page's pixels, within these bounds. One with a doubt gets several shares,
# since its close-ups have to be read.
_PAGE_PIXELS, _MAX_PIXELS, _MIN_PIXELS, _DOUBT_SHARES = 200_000_000, 1_200_000, 150_000, 4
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
    names = {image: str(record.get("source") or "") for image, record in records.items()}
    images = sorted(
        dict.fromkeys([*records, *other_images]),
        key=lambda image: (
            not review_count(records.get(image)),
            image not in duplicates,
            image not in records,
            names.get(image, ""),
        ),
    )
    anchors = {image: f"p{number}" for number, image in enumerate(images[:limit], 1)}
    cards, pictures, sources, missing, last_note = [], [], {}, 0, time.monotonic()
    for image, card in _cards(archive, records, anchors):
        cards.append(card.html(_duplicate_remark(duplicates.get(image), anchors)))
        pictures += [figure.definition() for figure in card.figures.values()]
        sources[image] = card.source
        missing += bool(card.missing)
        if time.monotonic() - last_note > _PROGRESS_SECONDS:
            last_note = time.monotonic()
            note(f"{len(cards)} of {len(anchors)} pictures drawn")
    for image in images[limit:]:
        stored = None if image in records else archive.stored_image(image)
        sources[image] = str(records.get(image, {}).get("source") or (stored.name if stored else image))
    listed = [Listed(sources[one], records.get(one), anchors.get(one), one in duplicates) for one in images]
    page = _fill(join(overview(record_set, listed)), join(cards), join(pictures))
    summary = counted(len(images), "picture")
    if len(images) > limit:
        summary = f"{limit:,} of {summary} (see --limit)"
    summary += f", {counted(sum(map(review_count, records.values())), 'field')} to review"
    if missing:
        summary += f", {counted(missing, 'picture')} not available"
    if record_set.failed:
        summary += f", {counted(len(record_set.failed), 'file')} failed"
    return page.encode("utf-8", "replace"), list(sources.values()), summary


def _cards(
    archive: Archive, records: dict[str, Record], anchors: dict[str, str]
) -> Iterator[tuple[str, Card]]:
    """Yields the cards in order. Large photos are shrunk in parallel processes."""
    shares = {image: _DOUBT_SHARES if review_count(records.get(image)) else 1 for image in anchors}
    share = max(_MIN_PIXELS, _PAGE_PIXELS // max(1, sum(shares.values())))

    def make(image: str) -> Card:
        card = Card(archive, image, records.get(image), anchors[image])
        card.load_figures(pool, min(_MAX_PIXELS, share * shares[image]))
        return card

    with contextlib.closing(ProcessPool()) as pool:
        for image, card in in_order(list(anchors), make, None):
            if isinstance(card, VisionError):
                raise card
            yield image, card


def _duplicate_remark(duplicate: Record | None, anchors: dict[str, str]) -> Markup | None:
    if duplicate is None:
        return None
    target = "#" + anchors.get(duplicate["image"], "list")
    link = tag("a", duplicate.get("source") or duplicate["image"], href=target)
    reason = ": same merchant, date and total. Sums do not merge them."
    return join(["Looks like the same receipt as ", link, reason])


def _fill(top: Markup, cards: Markup, pictures: Markup) -> str:
    style, script = read_asset("report", "style.css"), read_asset("report", "script.js")
    home = os.environ.get("VISION_HOME")
    parts = {
        "style": style,
        "script": script,
        "style_hash": _hash(style),
        "script_hash": _hash(script),
        "overview": top,
        "cards": cards,
        "pictures": pictures,
        "answers": other_answers("", has_options=False),
        # The command is pasted into a terminal that may have another folder and other settings.
        "python": join(sys.executable),
        "recall": join(os.path.join(SKILL_FOLDER, "scripts", "recall.py")),
        "home": join(os.path.abspath(os.path.expanduser(home)) if home else ""),
        "shell": "powershell" if os.name == "nt" else "posix",
        "identity": _hash(cards),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], read_asset("report", "page.html"))


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode("utf-8", "replace")).digest()).decode()
