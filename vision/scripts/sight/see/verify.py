"""Checks the exact strings of an answer: against OCR, and against the notes that it was made from."""

from __future__ import annotations

import re

from sight.ocr.strings import exact_strings
from sight.raster.boxes import enclosing
from sight.see.page_reader import PageReader
from sight.see.query import Answer
from sight.text import clip, counted
from sight.views.source import Source

_MOST_LISTED = 10


def verify(reader: PageReader, result: Answer) -> None:
    if reader.parts:
        _check_against_parts(reader, result)
    if reader.texts.places:
        _check_against_ocr(reader, result)


def _check_against_ocr(reader: PageReader, result: Answer) -> None:
    """Adds `strings`, and a warning for each one that OCR reads otherwise. The text is never changed."""
    texts = reader.texts
    if not exact_strings(result.quoted):
        result.data.update({"strings": []} if result.quoted else {})
        return
    from sight.ocr.check import CheckedString, check_strings, dispute_warnings

    def check() -> tuple[list[tuple[Source, int]], list[CheckedString]]:
        read = [(place, text) for place, text in zip(texts.places, texts.read()) if text]
        places, pages = [place for place, _ in read], [text for _, text in read]
        reread = reader.session.ocr.reread
        question = reader.query.question
        return places, check_strings(result.quoted, pages, lambda at, box: reread(*places[at], box), question)

    places, entries = texts.in_time(check) or ([], [])
    if not places:
        return
    strings = []
    for entry in entries:
        shown = {name: value for name, value in entry.items() if name != "picture"}
        if entry["picture"] is not None:
            source, page = places[entry["picture"]]
            shown.update({"image": source.id} if len(reader.sources) > 1 else {})
            shown.update({"page": page} if source.moving else {})
        strings.append(shown)
    result.data["strings"] = strings
    result.checked = _tally([(entry["text"], entry["status"]) for entry in entries])
    result.warnings += [warning.removeprefix("warning: ") for warning in dispute_warnings(entries)]


def _tally(statuses: list[tuple[str, str]]) -> str:
    """Silence must not pass for confirmation, so the strings that OCR could not judge are named."""
    confirmed = sum(status == "confirmed" for _, status in statuses)
    unseen = [text for text, status in statuses if status == "unseen"]
    text = f"OCR confirms {confirmed} of {counted(len(statuses), 'exact string')}"
    return f"{text}, and has no evidence on {_listed(unseen)}" if unseen else text


def _listed(texts: list[str]) -> str:
    more = f" and {len(texts) - _MOST_LISTED} more" if texts[_MOST_LISTED:] else ""
    return ", ".join(f'"{clip(text, 60)}"' for text in texts[:_MOST_LISTED]) + more


def _check_against_parts(reader: PageReader, result: Answer) -> None:
    """Adds `parts`, and a warning for strings that no part reported: merging is a chance to invent."""
    result.data["parts"] = [
        {"place": part.place, "box": list(enclosing([view.box for view in part.views])), "text": part.text}
        for part in reader.parts
    ]
    # The question may be quoted back, and a frame's time comes from its label.
    known = [
        reader.query.question,
        *(part.view.label for part in reader.parts if part.view.label.startswith("frame")),
    ]
    # A reply in JSON has its quotes and backslashes escaped.
    known += [text for part in reader.parts for text in (part.text, re.sub(r"\\(.)", r"\1", part.text))]
    reported = " ".join(" ".join(known).split())
    new = [
        text
        for text in exact_strings(result.quoted)
        if not re.search(
            rf"(?<![0-9A-Za-z])(?<!\d[.,]){re.escape(' '.join(text.split()))}(?![0-9A-Za-z]|[.,]\d)", reported
        )
    ]
    if new:
        result.warnings.append(
            f"no part reported {_listed(new)}: the model may have worked that out, or invented it"
        )
