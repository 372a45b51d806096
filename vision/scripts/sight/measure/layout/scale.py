"""Guesses the device scale: how many of the picture's pixels make one CSS pixel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import log

from sight.measure.layout.parts import LayoutBlock, LayoutText, Stroke

SCALES = (1, 2, 3)
SMALL_TEXT = (11, 16)  # CSS pixels
WIDEST_AT_1X = 2000


def _hairlines(blocks: Sequence[LayoutBlock], lines: Sequence[Stroke] = ()) -> int | None:
    """The thinnest width that a fair share of the borders and lines have."""
    # A lone side may be the first row of a shadow.
    framed = [block for block in blocks if all(block.borders) and len(set(block.borders)) <= 2]
    widths = Counter(border.width for block in framed for border in block.borders if border)
    widths.update(min(line.width, line.height) for line in lines)
    enough = max(3, 0.2 * sum(widths.values()))
    return next((width for width in SCALES if widths[width] >= enough), None)


def hairline_scale(blocks: Sequence[LayoutBlock], width: int) -> int:
    """A first guess, for use before the text is measured."""
    return _hairlines(blocks) or (2 if width > WIDEST_AT_1X else 1)


def guess_scale(
    blocks: Sequence[LayoutBlock], lines: Sequence[Stroke], texts: Sequence[LayoutText], size: tuple[int, int]
) -> tuple[float, str]:
    """The scale, and what it rests on. Most borders are one CSS pixel wide."""
    width, height = size
    hairline = _hairlines(blocks, lines)
    # Headings and leads come in any size, but the small print of a page varies little.
    sizes = sorted(text.size for text in texts if text.width >= 3 * text.height)
    small = sizes[len(sizes) // 6] if sizes else None
    if small is None and hairline is None:
        return (2 if width > WIDEST_AT_1X else 1), "only the picture's width, which is weak evidence"

    def misfit(scale: int) -> float:
        usual_window = 320 <= width / scale <= 440 or 1000 <= width / scale <= WIDEST_AT_1X
        return (
            (max(0, log(SMALL_TEXT[0] * scale / small), log(small / scale / SMALL_TEXT[1])) if small else 0)
            + 0.25 * (hairline not in (None, scale))
            + 0.12 * (not usual_window)
            + 0.25 * (scale == 3 and width > height)  # only phones have such screens
        )

    evidence = [f"lines {hairline} px thick"] if hairline else []
    evidence += [f"small text of {small:.0f} px"] if small else []
    return min(SCALES, key=misfit), " and ".join(evidence)
