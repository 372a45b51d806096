"""The table of modes, which both --help and dispatch read. Each mode is the module of its name, here."""

from __future__ import annotations


class Mode:
    def __init__(
        self,
        summary: str,
        one_image: bool = False,
        needs_pixels: bool = False,
        by_frame: bool = False,
        from_text: bool = False,
    ) -> None:
        self.summary = summary
        self.one_image = one_image  # it cannot compare several images
        self.needs_pixels = needs_pixels  # an image on the web must be fetched, not passed on as a URL
        self.by_frame = by_frame  # it is about one still picture, so an animation is read frame by frame
        self.from_text = from_text  # OCR alone can answer it


MODES = {
    "describe": Mode("what the image shows"),
    "ocr": Mode("all its text", by_frame=True, from_text=True),
    "error": Mode("an error message, verbatim", from_text=True),
    "design": Mode("enough to rebuild it", one_image=True, needs_pixels=True, by_frame=True),
    "check": Mode("pass or fail for each expectation in the question"),
    "table": Mode("its tables, as Markdown", one_image=True, by_frame=True),
    "chart": Mode("a chart's data", one_image=True, by_frame=True),
    "ui": Mode("its controls, with boxes", one_image=True, needs_pixels=True, by_frame=True),
}
# These two are chosen without --mode: by a bare question, and by --find.
ALL_MODES = {
    **MODES,
    "question": Mode("an answer to the question"),
    "find": Mode("the box of each match", one_image=True, needs_pixels=True, by_frame=True, from_text=True),
}
