"""One picture's part of the report: the picture, its doubts, its other fields, and its trace."""

from __future__ import annotations

from collections.abc import Iterator

from sight.errors import VisionError
from sight.records.collection import type_of
from sight.records.corrections import correction_note
from sight.records.report.doubts import find_doubts, question, title_of
from sight.records.report.figure import Figure, Mark, find_source
from sight.records.report.markup import Markup, sentence, tag
from sight.records.report.places import Locations
from sight.records.report.trace import readers_of, trace
from sight.records.times import show_time
from sight.runner.processes import ProcessPool
from sight.store.archive import Archive, SearchEntry
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Field, Record, each_field, item_path
from sight.views.source import is_id

_MAX_PAGES = 6


class Card:
    def __init__(self, archive: Archive, image: str, record: Record | None, anchor: str) -> None:
        self._archive, self._image, self._record, self._anchor = archive, image, record, anchor
        self._calls = archive.calls(image)
        entries = archive.entries(image)
        self._answers = [entry for entry in entries if entry.schema is None]
        self._is_stored = len(entries) > len(self._answers)
        stored = archive.stored_image(image)
        asked = self._answers[0].body["source"] if self._answers else image
        self.source = str((record or {}).get("source") or (stored.name if stored else asked))
        self._places = Locations(self._calls)
        self._doubts = find_doubts(record, self._places) if record else []
        self._verified = {
            path: Mark(f"v{number}", "", VERIFIED, place)
            for number, (path, field) in enumerate(each_field(record) if record else ())
            if field["status"] == VERIFIED and (place := self._places.of_field(field))
        }
        self._marks = [*(mark for doubt in self._doubts for mark in doubt.marks()), *self._verified.values()]
        self.figures: dict[int, Figure] = {}
        self.missing: str | None = None  # why there is no picture

    def load_figures(self, pool: ProcessPool, pixels: int) -> None:
        pages = list(dict.fromkeys([*(mark.place.page for mark in self._marks), 1]))[:_MAX_PAGES]
        try:
            source = find_source(self._archive, self._image, self.source)
            if source is None:
                self.missing = "The picture is not in the store, and its file is gone or has changed."
                return
            for page in sorted(pages):
                self.figures[page] = pool.run(Figure, source, page, f"{self._anchor}-page{page}", pixels)
        except VisionError as error:
            self.missing = f"The picture cannot be shown: {error.one_line}"

    def html(self, remark: Markup | None) -> Markup:
        record, doubts = self._record or {}, self._doubts
        facts = " · ".join(filter(None, [str(record.get("schema") or ""), readers_of(record)]))
        unstored = "This record is not in the store, so read the picture with extract.py before you confirm."
        questions = [question(doubt, self._anchor, self.figures, is_id(self._image)) for doubt in doubts]
        return tag(
            "article",
            tag(
                "header",
                tag("h2", self.source),
                tag("code", self._image),
                tag("span.faint", facts),
                tag("span.badge.review", f"{len(doubts)} to review") if doubts else None,
                tag("a.faint", "Back to the list", href="#list"),
            ),
            tag("p.remark.review", remark) if remark else None,
            tag("p.remark.review", unstored) if doubts and not self._is_stored else None,
            tag(
                "div.body",
                tag("div.doubts", questions) if doubts else None,
                tag("figure", self._pictures()),
                tag("div.findings", self._findings(), [_answer(entry) for entry in self._answers]),
            ),
            trace(self._calls, self._archive.readings(self._image), doubts),
            id=self._anchor,
            data_image=self._image,
        )

    def _pictures(self) -> Iterator[Markup]:
        drawings = []
        for page, figure in self.figures.items():
            whole = (0, 0, figure.width, figure.height)
            views = self._places.views.items()
            tiles = [(label, view.box) for view, label in views if view.page == page and view.box != whole]
            marks = [mark for mark in self._marks if mark.place.page == page]
            if len(self.figures) > 1 or page > 1:
                drawings.append(tag("p.faint", f"Page {page}"))
            drawings.append(figure.draw(f"{self.source}, page {page}", tiles, marks))
        if drawings:
            yield tag("div.pages", drawings)
            yield tag("figcaption", tag("label", tag("input.zoom", type="checkbox"), "Enlarge"))
        if self.missing:
            yield tag("p.missing", self.missing)

    def _findings(self) -> Iterator[Markup]:
        if self._record is None:
            return
        fields = self._record["fields"].items()
        rows = [self._row(name, field) for name, field in fields if _is_settled(field)]
        if rows:
            yield tag("table.fields", rows)
        if self._record.get("items"):
            yield self._items(self._record["items"])
        absent = [(name, one) for name, one in fields if one["status"] == ABSENT and not _is_settled(one)]
        if absent:
            names = [self._changer(name, field, name.replace("_", " ")) for name, field in absent]
            yield tag("p.unprinted.faint", "Not printed: ", names)
        if self._record.get("summary"):
            yield tag("p.faint", "Summary, not checked: ", str(self._record["summary"]))
        remarks = self._record.get("uncertainty")
        for remark in map(str, remarks if isinstance(remarks, list) else ()):
            if not remark.startswith("under review"):  # the doubts above already show the current status
                yield tag("p.faint", sentence(remark))

    def _row(self, name: str, field: Field) -> Markup:
        mark, value, printed = self._verified.get(name), field.get("value"), field.get("text")
        figure = self.figures.get(mark.place.page) if mark else None
        note = correction_note(field)
        reading = tag(
            "div",
            self._changer(name, field, "not printed" if value is None else str(value)),
            tag("div.faint", "read as ", tag("q", str(printed))) if printed and printed != value else None,
        )
        return tag(
            "tr.verified",
            tag("th", title_of(name), scope="row"),
            tag(
                "td",
                tag("div.beside", reading, figure.close_up(mark.place, False) if figure and mark else None),
                tag("p.reason.review", sentence(note)) if note else None,
            ),
            tag("td.status", tag("span.badge", "confirmed" if field.get("confirmed") else VERIFIED)),
            data_mark=mark.key if mark else None,
        )

    def _changer(self, path: str, field: Field, text: str) -> Markup:
        """A settled value. The script makes it a button that opens it for change."""
        if not is_id(self._image):
            return tag("span.value", text)
        return tag("span.value", text, data_change=path, data_type=type_of(path.rpartition(".")[2], [field]))

    def _items(self, items: list[dict[str, Field]]) -> Markup:
        names = list(dict.fromkeys(name for row in items for name in row))
        rows = [
            tag("tr", tag("td.faint", number), [self._cell(item_path(number, n), row.get(n)) for n in names])
            for number, row in enumerate(items, 1)
        ]
        heading = tag("tr", [tag("th", title_of(name), scope="col") for name in ("item", *names)])
        return tag("div.wide", tag("table.items", heading, rows))

    def _cell(self, path: str, field: Field | None) -> Markup:
        if field is None or field["status"] == ABSENT:
            return tag("td")
        if field["status"] == REVIEW:
            return tag("td.review", "" if field.get("value") is None else str(field["value"]), " ?")
        mark = self._verified.get(path)
        return tag(
            "td", self._changer(path, field, str(field["value"])), data_mark=mark.key if mark else None
        )


def _is_settled(field: Field) -> bool:
    return field["status"] == VERIFIED or bool(field["status"] == ABSENT and field.get("confirmed"))


def _answer(entry: SearchEntry) -> Markup:
    body = entry.body
    facts = " · ".join(filter(None, [body["mode"], body["model"], show_time(entry.at), "not checked"]))
    return tag(
        "section.answer",
        tag("h3", body["question"] or "Answer"),
        tag("pre", body["text"]),
        tag("p.faint", facts),
    )
