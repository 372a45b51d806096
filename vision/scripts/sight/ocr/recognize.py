"""Has an engine read a picture of any size, and sorts what it says into text and rubbish."""

from __future__ import annotations

from sight.ocr.engines.engine import Engine
from sight.ocr.order import in_reading_order, split_at_gaps
from sight.ocr.page import PageText, Words, joined
from sight.raster import ops
from sight.raster.boxes import rounded
from sight.raster.image import Box, Image
from sight.raster.text_line import PlacedText
from sight.views.ink import Ink

_USUAL_HEIGHT = 12
_BAND_PIXELS = 2_500_000  # for print of the usual height; it bounds an engine's time and memory


def read_picture(
    engine: Engine, image: Image, place: tuple[float, float, float], spot_height: float = 0
) -> PageText:
    """Reads an RGB picture. `place` is its left and top in the source, and the source's pixels for each of its own.

    With `spot_height`, the picture is a small spot whose print has that height.
    """
    height = spot_height or _text_height(image)
    lines: list[Words] = []
    scripts: set[str] = set()
    for top, bottom, own in _bands(image, height):
        band = ops.crop(image, (0, top, image.width, bottom))
        if len(set(band.rows)) == 1:
            continue
        found = engine.recognize(band, height, spot=bool(spot_height))
        scripts |= found.scripts
        for words in (part for words in found.lines for part in split_at_gaps(words)):
            box = joined(words).box
            if top + (box[1] + box[3]) // 2 in own:
                lines.append([PlacedText(w.text, _in_source(w.box, top, place), w.confidence) for w in words])
    legible = [words for words in lines if _is_legible(words, engine)]
    unread = [words for words in lines if not _is_legible(words, engine)]
    return PageText(engine.name, in_reading_order(legible), unread, scripts or {"latin"})


def _text_height(image: Image) -> float:
    return max(6, Ink(image).small_print_height((0, 0, *image.size)) or _USUAL_HEIGHT)


def _bands(image: Image, text_height: float) -> list[tuple[int, int, range]]:
    """Overlapping bands (top, bottom), each with the rows where it owns the lines that are centred there."""
    margin = round(5 * max(text_height, _USUAL_HEIGHT))
    tallest = max(8 * margin, _BAND_PIXELS * max(1, text_height / 24) ** 2 / image.width)
    count = int(-(-image.height // min(tallest, 8000)))
    cuts = [image.height * number // count for number in range(count + 1)]
    return [(max(0, top - margin), end + margin, range(top, end)) for top, end in zip(cuts, cuts[1:])]


def _in_source(box: Box, band_top: int, place: tuple[float, float, float]) -> Box:
    x, y, scale = place
    y += band_top * scale
    return rounded([x + box[0] * scale, y + box[1] * scale, x + box[2] * scale, y + box[3] * scale])


def _is_legible(words: Words, engine: Engine) -> bool:
    confidence = joined(words).confidence
    return confidence is None or confidence >= engine.legible
