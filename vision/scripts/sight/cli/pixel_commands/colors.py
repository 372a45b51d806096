"""pixels.py colors: the commonest colours, or the colour at a point."""

from __future__ import annotations

import argparse
import re

from sight.cli.console import emit_json, positive
from sight.cli.pixel_commands.common import add_images, add_region, cropped, decode_page, region_box
from sight.errors import EXIT_DONE, UsageError
from sight.measure.colors import color_at, describe_colors
from sight.runner.images import open_image

MAX_LISTED = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "IMAGE")
    parser.add_argument("--limit", type=positive, default=8, metavar="N", help="how many to list (default 8)")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--at", metavar="X,Y", help="one pixel; 0,0 is the top left")
    add_region(place)


def run(options: argparse.Namespace) -> int:
    image = decode_page(open_image(options.image), options.page)
    if options.at is None:
        part = cropped(image, region_box(options.region, *image.size))
        emit_json(describe_colors(part, min(options.limit, MAX_LISTED)))
    else:
        point = _point(options.at, *image.size)
        color = color_at(image, *point)
        emit_json({"at": point, "hex": color, "colors": [{"hex": color, "share": 1.0}]})
    return EXIT_DONE


def _point(text: str, width: int, height: int) -> tuple[int, int]:
    part = r"(-?\d{1,9}(?:\.\d+)?)(%?)"
    match = re.fullmatch(rf"{part}(?:\s*[,，;x]\s*|\s+){part}", text.strip("[]() "))
    if not match:
        raise UsageError(f"{text!r} is not a point", "Write X,Y in pixels, or like 50%,50%.")
    x, y = (
        side - 1 if percent and float(value) == 100 else float(value) * (side / 100 if percent else 1)
        for value, percent, side in ((match[1], match[2], width), (match[3], match[4], height))
    )
    if not (0 <= x < width and 0 <= y < height):
        raise UsageError(f"the point {text} lies outside the picture, which is {width}x{height}")
    return int(x), int(y)
