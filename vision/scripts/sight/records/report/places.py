"""Where in its picture a value was read, and the values that a doubtful field could have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sight.raster.image import Box
from sight.store.archive import Call
from sight.store.merge import Field, candidates_of


class Location(NamedTuple):
    """The value's own box if `is_exact`, otherwise that of the view which it was read from."""

    box: Box
    page: int
    is_exact: bool


class Option(NamedTuple):
    value: str
    text: str | None
    readers: list[str]
    place: Location | None


class Locations:
    def __init__(self, calls: Sequence[Call]) -> None:
        # Skip calls about several pictures: their views do not record which picture they came from.
        views = (
            v for call in calls if len(call.body.get("images", ())) == 1 for v in call.body.get("views") or ()
        )
        self.views = {
            Location(box, view.get("page") or 1, False): str(view["label"])
            for view in views
            if (box := as_box(view.get("box")))
        }

    def of_field(self, field: Field) -> Location | None:
        return self._find(field, [field.get("view")])

    def options(self, field: Field) -> list[Option]:
        """Each value that some read gave. One with no box of its own is shown where the field was read."""
        listed = [one for one in field.get("candidates") or () if isinstance(one, dict)]
        own, options = self.of_field(field), []
        for value in candidates_of(field):
            is_best = value == field.get("value")
            read = next((one for one in listed if one.get("value") == value), field if is_best else {})
            views = read.get("views") if isinstance(read.get("views"), list) else [read.get("view")]
            place = self._find({"page": field.get("page"), **read}, views or ())
            if own and (
                not place or (own.is_exact and not place.is_exact and (is_best or _holds(place, own)))
            ):
                place = own
            readers = [str(view) for view in views or () if view]
            options.append(Option(str(value), str(read.get("text") or "") or None, readers, place))
        return options

    def _find(self, read: dict[str, Any], labels: Iterable[object]) -> Location | None:
        page = read["page"] if isinstance(read.get("page"), int) and read["page"] > 0 else None
        named = [one for one, label in self.views.items() if label in labels and page in (None, one.page)]
        view = min(named, key=lambda one: area(one.box), default=None)
        box = as_box(read.get("box"))
        if box is None:
            return view
        # A small model gives no box, so the field's box is that of the whole strip it was read from.
        return Location(box, page or (view.page if view else 1), all(box != one.box for one in self.views))


def _holds(outer: Location, inner: Location) -> bool:
    a, b = outer.box, inner.box
    return outer.page == inner.page and a[0] <= b[0] and a[1] <= b[1] and a[2] >= b[2] and a[3] >= b[3]


def area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


def as_box(value: Any) -> Box | None:
    is_four = isinstance(value, list) and len(value) == 4
    if not (is_four and all(isinstance(one, (int, float)) and 0 <= one < 1e9 for one in value)):
        return None
    left, top, right, bottom = map(round, value)
    return (left, top, right, bottom) if right > left and bottom > top else None
