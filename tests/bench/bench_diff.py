"""`diff --explain` beside a plain diff of the same two files, as whole processes and without OCR."""

import tempfile
from pathlib import Path

from PIL import Image

from bench.harness import Row, median_seconds, process
from support.paths import CORPUS, SCRIPTS

NEEDS_CORPUS = True

PAGES = CORPUS / "pages"


def rows():
    design = PAGES / "gent_projects_2x.png"
    with tempfile.TemporaryDirectory() as folder:
        page, pushed = Image.open(design), Path(folder) / "pushed.png"
        copy = Image.new(page.mode, page.size, "#7c2d12")
        copy.paste(page, (0, 80))
        copy.save(pushed)
        for job, other in (
            ("diff --explain, a 2x page under a banner", pushed),
            ("diff --explain, a 2x page against 1x", PAGES / "gent_projects_banner.png"),
        ):
            command = SCRIPTS / "pixels.py", "diff", design, other
            ours, plain = median_seconds(
                process(*command, "--explain", codes=(1,)), process(*command, codes=(1,))
            )
            yield Row(
                job, ours / plain, "x plain diff", at_most=5, detail=f"{ours:.3f} s against {plain:.3f} s"
            )
