"""Scores `layout` against the answers read from a page's DOM."""

import io
import json
from collections import defaultdict

from PIL import Image

from sight.measure.layout.report import LayoutReport
from sight.measure.layout.screen import measure_screen
from support.sheets import pixels

# For each kind of picture: its file's suffix, its scale, and its JPEG quality.
VARIANTS = {
    "2x": ("_2x", 2, None),
    "1x": ("", 1, None),
    "2x JPEG 85": ("_2x", 2, 85),
    "1x JPEG 85": ("", 1, 85),
}
EVERYTHING = 100_000


def measure(picture, quality=None, **options):
    """The whole report for a Pillow image, saved as a JPEG first if a quality is given."""
    if quality:
        saved = io.BytesIO()
        picture.save(saved, "JPEG", quality=quality)
        picture = Image.open(saved)
    screen = measure_screen(pixels(picture), lossy=bool(quality), **options)
    return LayoutReport(screen).describe(EVERYTHING)


def levels_apart(first, second):
    return max(abs(a - b) for a, b in zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:])))


def pixels_apart(found, true, scale):
    """The largest error of an edge, in CSS pixels."""
    return max(abs(a / scale - b) for a, b in zip(found["box"], true["box"]))


def matching_block(layout, true, scale, levels=0):
    alike = (
        block
        for block in layout["blocks"]
        if block["fill"]
        and pixels_apart(block, true, scale) <= 2
        and levels_apart(block["fill"], true["fill"]) <= levels
    )
    return min(alike, key=lambda block: pixels_apart(block, true, scale), default=None)


def matching_text(layout, word, scale):
    """The text that covers most of the word."""
    left, top, right, bottom = (edge * scale for edge in word["box"])

    def covered(text):
        x1, y1, x2, y2 = text["box"]
        return (min(x2, right) - max(x1, left)) * (top <= (y1 + y2) / 2 <= bottom)

    best = max(layout["texts"], key=covered, default=None)
    return best if best and covered(best) >= 0.4 * (right - left) else None


def score_page(layout, truth, scale, lossy):
    """For each measure, a list of true and false. A word or block that was not found is false.

    A JPEG does not keep exact colours, so there a fill may be 3 levels off.
    """
    results = defaultdict(list, scale=[layout["scale"] == scale])
    for true in truth["blocks"]:
        block = matching_block(layout, true, scale, 3 if lossy else 0)
        results["blocks"].append(bool(block))
        if block:
            results["radii"].append(abs(block["radius"] - true["radius"]) <= 2)
    for word in truth["words"]:
        if any(map(str.isalnum, word["text"])):
            text = matching_text(layout, word, scale)
            results["sizes"].append(bool(text) and abs(text["size"] - word["size"]) <= 0.1 * word["size"])
            if "weight" in word:
                results["weights"].append(bool(text) and abs(text.get("weight", 400) - word["weight"]) <= 100)
            if word["color"]:
                results["colours"].append(bool(text) and levels_apart(text["color"], word["color"]) <= 8)
    for name, key in (("unlisted", "blocks"), ("not real", "elements")):
        for block in layout["blocks"] if key in truth else ():
            results[name].append(all(pixels_apart(block, true, scale) > 2 for true in truth[key]))
    return results


def score_folder(folder, variant):
    suffix, scale, quality = VARIANTS[variant]
    results = defaultdict(list)
    own, common = folder / f"truth{suffix}.json", folder / "truth.json"
    for name, truth in json.loads((own if own.exists() else common).read_text()).items():
        layout = measure(Image.open(folder / f"{name}{suffix}.png").convert("RGB"), quality)
        for measure_name, verdicts in score_page(layout, truth, scale, bool(quality)).items():
            results[measure_name] += verdicts
    return results
