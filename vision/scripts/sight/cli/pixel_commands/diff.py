"""pixels.py diff: whether and where two images differ (exit 1 if they do)."""

from __future__ import annotations

import argparse

from sight.cli.console import emit_json
from sight.cli.pixel_commands.common import add_images, output_path, save_image
from sight.errors import EXIT_DONE, EXIT_NO
from sight.measure.diff import Difference
from sight.raster.boxes import enclosing
from sight.runner.images import open_image

_PNG_DEPTH_OFFSET = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "A", "B")
    parser.add_argument(
        "--tolerance", type=_level, default=0, metavar="N", help="ignore changes of up to N of 255 levels"
    )
    parser.add_argument("-o", "--output", type=output_path, metavar="OUT.png", help="draw the changes in red")


def run(options: argparse.Namespace) -> int:
    a, b = open_image(options.a), open_image(options.b)
    same_file = a.data == b.data
    first = a.decode(page=options.page)
    second = first if same_file else b.decode(page=options.page)
    difference = Difference(first, second, options.tolerance)
    boxes = difference.boxes()
    frames = [a.header.frames, b.header.frames]
    result: dict[str, object] = {
        "identical": not boxes and frames[0] == frames[1],
        "changed_pixels": difference.changed_pixels,
        "changed_share": float(f"{difference.changed_pixels / (difference.width * difference.height):.4g}"),
        "boxes": boxes,
        "bounds": enclosing(boxes) if boxes else None,
        "sizes": [first.size, second.size],
        "certain": True,
    }
    if max(frames) > 1:
        result["frames"] = frames
    if result["identical"] and not same_file:
        if max(frames) > 1:
            result.update(certain=False, reason=f"only frame or page {options.page} was compared")
        elif any(one.header.format == "png" and one.data[_PNG_DEPTH_OFFSET] == 16 for one in (a, b)):
            result.update(certain=False, reason="16-bit channels were compared at 8 bits")
    if options.output:
        result["output"] = save_image(difference.picture(second), options.output, a, b)
    emit_json(result)
    return EXIT_DONE if result["identical"] else EXIT_NO


def _level(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 255):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 255")
    return int(text)
