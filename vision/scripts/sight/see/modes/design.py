"""--mode design: the model describes, and code measures the colours."""

from __future__ import annotations

from sight.measure.colors import main_colors
from sight.raster import ops
from sight.see.page_reader import PageReader
from sight.see.prose import read_prose
from sight.see.query import Answer, task_prompt
from sight.views.tiling import CUT

PALETTE_SIZE = 12


def read(reader: PageReader) -> Answer:
    box = reader.plan(CUT).overview.box
    pixels = ops.crop(reader.sources[0].decode(page=reader.page), box)
    colors = main_colors(pixels, PALETTE_SIZE)
    palette = ", ".join(f"{color['hex']} ({color['share']:.1%})" for color in colors)
    size = f"{pixels.width}x{pixels.height}"
    text = read_prose(reader, task_prompt(reader.query, colors=palette, size=size))
    return Answer(f"{text}\n\nMeasured from the pixels: size {size}; colours {palette}", {"colors": colors})
