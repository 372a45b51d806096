"""A doubtful field as a question: its cause, each value read with its close-up, and other answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sight.records.collection import as_date, type_of
from sight.records.corrections import correction_note
from sight.records.report.figure import Figure, Mark
from sight.records.report.markup import Markup, sentence, tag
from sight.records.report.places import Location, Locations, Option
from sight.store.merge import REVIEW, Field, Record, item_path
from sight.text import clip

_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Doubt(NamedTuple):
    number: int
    path: str
    title: str
    field: Field
    options: list[Option]
    place: Location | None  # of the field, for when no value was read

    @property
    def reasons(self) -> list[str]:
        listed = self.field.get("reasons")
        more = listed if isinstance(listed, list) and self.field.get("reason") in listed else []
        return list(dict.fromkeys(map(str, [self.field.get("reason") or "no cause was recorded", *more])))

    def label(self, index: int) -> str:
        return f"{self.number}{_LETTERS[index] * (len(self.options) > 1)}"

    def marks(self) -> Iterator[Mark]:
        for index, place in enumerate([option.place for option in self.options] or [self.place]):
            if place:
                yield Mark(self.label(index), self.label(index), REVIEW, place)


def find_doubts(record: Record, places: Locations) -> list[Doubt]:
    """Those with a value to choose come first; line items follow the record's own fields."""
    named = [(name, title_of(name), field) for name, field in record["fields"].items()]
    for number, row in enumerate(record.get("items") or (), 1):
        first = next((str(one["value"]) for one in row.values() if one.get("value")), "")
        for name, field in row.items():
            which = f" ({clip(first, 40)})" if first and first != field.get("value") else ""
            named.append((item_path(number, name), f"Item {number}{which} {name.replace('_', ' ')}", field))
    found = [
        (path, title, field, places.options(field)[: len(_LETTERS)], places.of_field(field))
        for path, title, field in named
        if field["status"] == REVIEW
    ]
    found.sort(key=lambda one: not (one[3] or one[4] or one[2].get("text")))
    return [Doubt(number, *one) for number, one in enumerate(found, 1)]


def title_of(name: str) -> str:
    return (name[:1].upper() + name[1:]).replace("_", " ")


def question(doubt: Doubt, anchor: str, figures: Mapping[int, Figure], is_open: bool) -> Markup:
    """`is_open` says whether `confirm` can name this picture."""
    field, group = doubt.field, f"{anchor}-{doubt.number}"
    cause, *further = doubt.reasons

    def close_up(place: Location | None) -> Markup | None:
        figure = figures.get(place.page) if place else None
        return figure.close_up(place, in_doubt=True) if figure and place else None

    options = [
        tag(
            "label.option",
            tag("input", type="radio", name=group, value=option.value),
            tag("span.reading", _reading(doubt, index)),
            close_up(option.place) or (tag("span.faint", "Its place is not known.") if figures else None),
            data_mark=doubt.label(index),
        )
        for index, option in enumerate(doubt.options)
    ]
    note = correction_note(field)
    return tag(
        "fieldset.doubt.review" + ".bare" * (not options),
        tag("legend", tag("span.number", doubt.number), doubt.title, tag("code.path", doubt.path)),
        tag("p.reason", sentence(cause), id=f"{group}-cause"),
        [tag("p.faint", sentence(reason)) for reason in filter(None, [*further, note])],
        options or [_printed(field.get("text"), None), close_up(doubt.place)],
        other_answers(group, bool(options)) if is_open else None,
        aria_describedby=f"{group}-cause",
        data_path=doubt.path if is_open else None,
        data_type=type_of(doubt.path.rpartition(".")[2], [field]),
        data_mark=None if options else doubt.label(0),
        disabled=None if is_open else "",
    )


def other_answers(group: str, has_options: bool) -> Markup:
    prompt = "Another value" if has_options else "Value"
    return tag(
        "div.answers.scripted",
        tag("label.typed", prompt, tag("input", type="text", autocomplete="off", spellcheck="false")),
        tag("label.none", tag("input", type="radio", name=group, data_absent=""), "Not printed"),
        tag("button.undo", "Undo", type="button"),
        tag("p.problem", aria_live="polite"),
    )


def _reading(doubt: Doubt, index: int) -> Iterator[Markup | None]:
    option = doubt.options[index]
    yield tag("span.value", option.value)
    if len(doubt.options) > 1 and (day := as_date(option.value)):
        yield tag("span", f"{day.day} {day:%B}")  # 04-07 and 07-04 are easy to mix up
    yield _printed(option.text, option.value)
    readers = ", ".join("OCR" if one == "ocr" else f"model ({one})" for one in option.readers)
    label = tag("b", doubt.label(index), " ") if len(doubt.options) > 1 else None
    yield tag("span.faint", label, readers) if label or readers else None


def _printed(text: object, value: str | None) -> Markup | None:
    return tag("span.faint", "read as ", tag("q", str(text))) if text and text != value else None
