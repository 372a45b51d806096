"""Boxes as users type them: `x1,y1,x2,y2`, in pixels or per cent."""

from __future__ import annotations

import re

from sight.errors import UsageError
from sight.raster.boxes import clamp
from sight.raster.image import Box

_NUMBER = r"-?\d{1,9}(?:\.\d+)?%?"


def parse_box(text: str, width: int, height: int) -> Box:
    """The part of a `width` x `height` picture that `text` names. A JSON list of four also works."""
    parts = re.split(r"\s*[,，;]\s*|\s+", text.strip().strip("[]()").strip())
    if len(parts) != 4 or not all(re.fullmatch(_NUMBER, part) for part in parts):
        raise UsageError(f"{text!r} is not a box", "Write x1,y1,x2,y2 in pixels, or like 0,0,50%,25%.")
    left, top, right, bottom = (
        round(float(part[:-1]) * side / 100 if part.endswith("%") else float(part))
        for part, side in zip(parts, (width, height, width, height))
    )
    if right <= left or bottom <= top:
        raise UsageError(f"the box {text} is empty", "A box is x1,y1,x2,y2 (two corners), not x,y,w,h.")
    box = clamp((left, top, right, bottom), width, height)
    if box[2] <= box[0] or box[3] <= box[1]:
        raise UsageError(f"the box {text} lies outside the picture, which is {width}x{height}")
    return box


def format_box(box: Box) -> str:
    return ",".join(map(str, box))
