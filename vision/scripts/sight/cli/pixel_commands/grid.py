"""pixels.py grid: columns, rows and occupied cells of a sprite sheet or tile set."""

from __future__ import annotations

import argparse
import re

from sight.cli.console import emit_json
from sight.cli.pixel_commands.common import add_images, decode_shapes
from sight.errors import EXIT_DONE, EXIT_NO
from sight.measure.grid.sheet import find_grid
from sight.runner.images import open_image


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "IMAGE")
    parser.add_argument("--cell", type=_cell, metavar="WxH", help="the cell size, if you know it")


def run(options: argparse.Namespace) -> int:
    result = find_grid(decode_shapes(open_image(options.image), options.page), options.cell)
    emit_json(result)
    return EXIT_DONE if result["occupied"] else EXIT_NO


def _cell(text: str) -> tuple[float, float]:
    side = r"\s*(\d{1,6}(?:\.\d+)?)\s*"
    match = re.fullmatch(f"{side}(?:[x×*,]{side})?(?:px)?", text.strip("[] ").lower())
    width, height = (float(match[1]), float(match[2] or match[1])) if match else (0, 0)
    if min(width, height) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a cell size such as 32x48")
    return width, height
