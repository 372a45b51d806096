"""pixels.py grid: columns, rows and occupied cells of a sprite sheet or tile set."""

from __future__ import annotations

import argparse

from sight.cli.console import emit_json
from sight.cli.pixel_commands.common import add_images, cell_size, decode_shapes
from sight.errors import EXIT_DONE, EXIT_NO
from sight.measure.grid.sheet import find_grid
from sight.runner.images import open_image


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_images(parser, "IMAGE")
    parser.add_argument("--cell", type=cell_size, metavar="WxH", help="the cell size, if you know it")


def run(options: argparse.Namespace) -> int:
    result = find_grid(decode_shapes(open_image(options.image), options.page), options.cell)
    emit_json(result)
    return EXIT_DONE if result["occupied"] else EXIT_NO
