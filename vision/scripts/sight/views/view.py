"""An image as it is sent to the model, and how its coordinates map back to the source."""

from __future__ import annotations

from collections.abc import Sequence

from sight.raster.image import Box


class View:
    def __init__(
        self, data: bytes, mime: str, size: tuple[int, int], box: Box, label: str = "whole", page: int = 1
    ) -> None:
        self.data = data
        self.mime = mime
        self.width, self.height = size
        self.box = box  # what it shows, in pixels of the upright source
        self.label = label
        self.page = page
        self.content = size  # the part that `box` fills; the rest, right and below, is padding
        self.url: str | None = None  # passed on in place of `data`
        self.trimmed = False  # all that lies outside `box` is an empty margin
        self.folded = False  # long lines were wrapped, so its coordinates do not map to the source
        self.overlaps = False  # it repeats the end of the tile before it
        self.too_small = False  # its text had to be shrunk until it may be unreadable
        self.may_shrink = True  # False if the exact size or bytes must be kept

    @classmethod
    def of_url(cls, url: str) -> View:
        view = cls(b"", "", (0, 0), (0, 0, 0, 0), "url")
        view.url = url
        return view

    def unshrinkable(self) -> View:
        twin = View(self.data, self.mime, (self.width, self.height), self.box)
        vars(twin).update(vars(self), may_shrink=False)
        return twin

    @property
    def scale(self) -> float:
        return self.content[0] / max(1, self.box[2] - self.box[0])

    def to_source(self, box: Sequence[float]) -> Box:
        """Convert a box from this view's pixels to the source's pixels."""
        left, top, right, bottom = self.box

        def place(value: float, shown: int, start: int, end: int) -> int:
            return start + round(min(max(value / shown, 0), 1) * (end - start))

        return (
            place(box[0], self.content[0], left, right),
            place(box[1], self.content[1], top, bottom),
            place(box[2], self.content[0], left, right),
            place(box[3], self.content[1], top, bottom),
        )

    def describe(self) -> dict[str, object]:
        if self.url:
            return {"label": self.label, "box": None, "size": None, "format": "url", "bytes": 0, "page": 1}
        return {
            "label": self.label,
            "box": list(self.box),
            "size": [self.width, self.height],
            "format": self.mime.partition("/")[2],
            "bytes": len(self.data),
            "page": self.page,
        }
