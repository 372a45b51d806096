"""The table of modes, which both --help and dispatch read. Each mode is the module of its name, here."""

from __future__ import annotations


class Mode:
    def __init__(self, summary: str, one_image: bool = False, needs_pixels: bool = False) -> None:
        self.summary = summary
        self.one_image = one_image  # it cannot compare several images
        self.needs_pixels = needs_pixels  # an image on the web must be fetched, not passed on as a URL


MODES = {
    "describe": Mode("what the image shows"),
    "ocr": Mode("all its text"),
    "error": Mode("an error message, verbatim"),
    "design": Mode("enough to rebuild it", one_image=True, needs_pixels=True),
    "check": Mode("pass or fail for each expectation in the question"),
    "table": Mode("its tables, as Markdown", one_image=True),
    "chart": Mode("a chart's data", one_image=True),
    "ui": Mode("its controls, with boxes", one_image=True, needs_pixels=True),
}
# These two are chosen without --mode: by a bare question, and by --find.
ALL_MODES = {
    **MODES,
    "question": Mode("an answer to the question"),
    "find": Mode("the box of each match", one_image=True, needs_pixels=True),
}
