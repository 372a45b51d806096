"""One picture's part of the report: the picture, its fields with the doubtful ones first, and its trace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sight.errors import VisionError
from sight.raster.image import Box
from sight.records.report.figure import Figure, Mark, as_box, find_source
from sight.records.report.markup import Markup, tag
from sight.records.report.trace import trace
from sight.records.times import show_time
from sight.runner.processes import ProcessPool
from sight.store.archive import Archive, SearchEntry
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Field, Record, candidates_of, each_field
from sight.text import counted

_ORDER = (REVIEW, VERIFIED, ABSENT)
_MAX_PAGES = 6


def review_count(record: Record | None) -> int:
    return sum(field["status"] == REVIEW for _, field in each_field(record)) if record else 0


class Card:
    def __init__(self, archive: Archive, image: str, record: Record | None, anchor: str) -> None:
        self._archive, self._image, self._record, self._anchor = archive, image, record, anchor
        self._calls = archive.calls(image)
        self._answers = [entry for entry in archive.entries(image) if entry.schema is None]
        stored = archive.stored_image(image)
        asked = self._answers[0].body["source"] if self._answers else image
        self.source = str((record or {}).get("source") or (stored.name if stored else asked))
        # Skip calls about several pictures: their views do not record which picture they came from.
        self._views = [
            view
            for call in self._calls
            if len(call.body.get("images", ())) == 1
            for view in call.body.get("views") or ()
            if as_box(view.get("box"))
        ]
        own = record["fields"] if record else {}
        self._fields = sorted(own.items(), key=lambda pair: _ORDER.index(pair[1]["status"]))
        with_content = (name for name, field in self._fields if _has_content(field))
        self._numbers = {name: number for number, name in enumerate(with_content, 1)}
        marks = ((path, self._mark(path, field)) for path, field in (each_field(record) if record else ()))
        self._marks = {path: mark for path, mark in marks if mark}
        self._figures: dict[int, Figure] = {}
        self.missing: str | None = None  # why there is no picture

    def html(self, remark: Markup | None) -> Markup:
        record, doubts = self._record or {}, review_count(self._record)
        facts = " · ".join(str(fact) for fact in (record.get("schema"), record.get("model")) if fact)
        return tag(
            "article",
            tag(
                "header",
                tag("h2", self.source),
                tag("code", self._image),
                tag("span.faint", facts),
                tag("span.badge.review", f"{doubts} to review") if doubts else None,
            ),
            tag("p.remark", remark) if remark else None,
            tag(
                "div.body",
                tag("figure", self._pictures()),
                tag("div.findings", self._findings(), [_answer(entry) for entry in self._answers]),
            ),
            trace(self._calls, self._archive.readings(self._image)),
            id=self._anchor,
        )

    def _mark(self, path: str, field: Field) -> Mark | None:
        if field["status"] == ABSENT:
            return None
        page = field["page"] if isinstance(field.get("page"), int) else None
        named = (one for one in reversed(self._views) if one["label"] == field.get("view"))
        view: dict[str, Any] = next((one for one in named if page in (None, one.get("page"))), {})
        box = as_box(field.get("box")) or as_box(view.get("box"))
        # A small model gives no box, so the field's box is that of the whole strip it was read from.
        exact = all(box != as_box(one["box"]) for one in self._views)
        page = page or view.get("page") or 1
        return Mark(self._numbers.get(path, 0), field["status"], box, page, exact) if box else None

    def load_figures(self, pool: ProcessPool, pixels: int) -> None:
        pages = list(dict.fromkeys([*(mark.page for mark in self._marks.values()), 1]))[:_MAX_PAGES]
        try:
            source = find_source(self._archive, self._image, self.source)
            if source is None:
                self.missing = "The picture is not in the store, and its file is gone or has changed."
                return
            for page in sorted(pages):
                self._figures[page] = pool.run(Figure, source, page, f"{self._anchor}-{page}", pixels)
        except VisionError as error:
            self.missing = f"The picture cannot be shown: {error.one_line}"

    def _pictures(self) -> Iterator[Markup]:
        for page, figure in self._figures.items():
            tiles: dict[Box, str] = {}
            for view in self._views:
                box = as_box(view["box"])
                if box and (view.get("page") or 1) == page and box != (0, 0, figure.width, figure.height):
                    tiles[box] = view["label"]
            marks = [mark for mark in self._marks.values() if mark.page == page]
            yield figure.draw([(label, box) for box, label in tiles.items()], marks)
            caption = [f"page {page}"] * (len(self._figures) > 1) + [f"{figure.width}×{figure.height}"]
            yield tag("figcaption", " · ".join(caption + [counted(len(tiles), "tile")] * bool(tiles)))
        if self.missing:
            yield tag("p.missing", self.missing)

    def _findings(self) -> Iterator[Markup]:
        if self._record is None:
            return
        yield tag("table.fields", [self._row(name, self._record["fields"][name]) for name in self._numbers])
        valueless: dict[tuple[str, str], list[str]] = {}
        for name, field in self._fields:
            if name not in self._numbers:
                valueless.setdefault((field["status"], str(field.get("reason") or "")), []).append(name)
        for (status, reason), names in valueless.items():
            badge = tag(f"span.badge.{status}", ABSENT if status == ABSENT else "not read")
            yield tag(f"p.valueless.{status}", badge, ", ".join(names), tag("span.reason", reason))
        if self._record.get("items"):
            yield _items(self._record["items"])
        if self._record.get("summary"):
            yield tag("p.faint", "Summary, not checked: ", str(self._record["summary"]))
        remarks = self._record.get("uncertainty")
        for remark in map(str, remarks if isinstance(remarks, list) else ()):
            if not remark.startswith("under review"):  # the rows above already show the current status
                yield tag("p.faint", "Uncertain: ", remark)

    def _row(self, name: str, field: Field) -> Markup:
        mark, number, status = self._marks.get(name), self._numbers[name], field["status"]
        figure = self._figures.get(mark.page) if mark else None
        value, printed = field.get("value"), field.get("text")
        others = [str(one) for one in candidates_of(field) if one != value and status == REVIEW]
        reading = [
            tag("div.value", "not read" if value is None else str(value)),
            tag("div.faint", "read as ", tag("q", str(printed))) if printed and printed != value else None,
            tag("div", "or ", [tag("span.candidate", one) for one in others]) if others else None,
        ]
        return tag(
            f"tr.{status}.n{number}",
            tag("th", tag("span.number", number), name),
            tag(
                "td",
                tag("div.beside", tag("div", reading), figure.close_up(mark) if figure and mark else None),
                tag("div.reason", str(field["reason"])) if field.get("reason") else None,
            ),
            tag("td.status", tag(f"span.badge.{status}", "confirmed" if field.get("confirmed") else status)),
        )


def _has_content(field: Field) -> bool:
    return field["status"] != ABSENT and bool(candidates_of(field) or field.get("text"))


def _items(items: list[dict[str, Field]]) -> Markup:
    names = list(dict.fromkeys(name for row in items for name in row))
    doubtful = [any(field["status"] == REVIEW for field in row.values()) for row in items]
    rows = [
        tag("tr", tag("td.faint", index + 1), [_item_cell(items[index].get(name)) for name in names])
        for index in sorted(range(len(items)), key=lambda index: not doubtful[index])
    ]
    return tag("table.items", tag("tr", tag("th", "item"), [tag("th", name) for name in names]), rows)


def _item_cell(field: Field | None) -> Markup:
    if field is None or field["status"] == ABSENT:
        return tag("td")
    value = "?" if field.get("value") is None else str(field["value"])
    return tag(f"td.{field['status']}", value, title=field.get("reason"))


def _answer(entry: SearchEntry) -> Markup:
    body = entry.body
    facts = " · ".join(filter(None, [body["mode"], body["model"], show_time(entry.at), "not checked"]))
    return tag(
        "section.answer",
        tag("h3", body["question"] or "Answer"),
        tag("pre", body["text"]),
        tag("p.faint", facts),
    )
