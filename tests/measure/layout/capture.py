"""Draws local pages at 1x and 2x, and writes their DOM's answers, for accuracy.py.

PYTHONPATH=tests python tests/measure/layout/capture.py FOLDER NAME=PAGE.html...
"""

import json
import sys
from pathlib import Path

from PIL import Image

from support.browser import browser

READ_DOM = Path(__file__).with_name("read_dom.js").read_text()
SMALLEST_BLOCK = 16


def outline_shows(picture, element):
    """Whether, along most of each side, the fill lies just inside and another colour just outside."""
    left, top, right, bottom = element["box"]
    if not element["fill"] or min(right - left, bottom - top) < SMALLEST_BLOCK:
        return False
    fill = tuple(bytes.fromhex(element["fill"][1:]))

    def filled(x, y):
        return 0 <= x < picture.width and 0 <= y < picture.height and picture.getpixel((x, y)) == fill

    shares = (0.4, 0.45, 0.5, 0.55, 0.6)
    xs, ys = ([int(a + share * (b - a)) for share in shares] for a, b in ((left, right), (top, bottom)))
    sides = (
        [filled(x, top + 2) and not filled(x, top - 2) for x in xs],
        [filled(x, bottom - 3) and not filled(x, bottom + 1) for x in xs],
        [filled(left + 2, y) and not filled(left - 2, y) for y in ys],
        [filled(right - 3, y) and not filled(right + 1, y) for y in ys],
    )
    return all(sum(side) >= 4 for side in sides)


def capture(folder, pages):
    folder.mkdir(parents=True, exist_ok=True)
    for scale, suffix in ((1, ""), (2, "_2x")):
        truth = {}  # one for each scale, since lines of text round to other heights
        with browser(scale) as tab:
            for name, path in pages.items():
                tab.open(path, scale=scale)
                page = truth[name] = tab.evaluate(READ_DOM)
                saved = folder / f"{name}{suffix}.png"
                saved.write_bytes(tab.screenshot())
                picture = Image.open(saved).convert("RGB").resize((1280, 720), Image.NEAREST)
                shown = {
                    tuple(each["box"]): each for each in page["elements"] if outline_shows(picture, each)
                }
                page["blocks"] = list(shown.values())
        (folder / f"truth{suffix}.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    named = (argument.split("=", 1) for argument in sys.argv[2:])
    capture(Path(sys.argv[1]), {name: Path(path) for name, path in named})
