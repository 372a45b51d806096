"""Measures a screenshot: its blocks as a tree, and the texts, icons and lines on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sight.measure.layout.blocks import find_blocks
from sight.measure.layout.glyphs import read_glyphs
from sight.measure.layout.groups import join_blocks
from sight.measure.layout.lookalikes import LARGEST_LETTER
from sight.measure.layout.outlines import outline_points
from sight.measure.layout.parts import Fill, LayoutBlock, LayoutText, ScreenPart, Stroke
from sight.measure.layout.photos import lines_on_picture
from sight.measure.layout.scale import guess_scale
from sight.measure.layout.strokes import ink_areas, split_pictures, take_lines
from sight.measure.layout.texts import (
    even_sizes,
    join_icons,
    join_runs,
    measure_text,
    split_icons,
    split_styles,
)
from sight.measure.layout.words import add_words
from sight.raster import ops
from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Image
from sight.raster.text_line import PlacedText

WHITE = (255, 255, 255)
JPEG_NOISE = 3  # levels by which lossy compression moves a flat colour
SMALLEST_MARK, ICON_GAP = 5, 3  # CSS pixels
_CELL = 128


class Screen:
    def __init__(self, size: tuple[int, int], scale: float, lossy: bool) -> None:
        self.size = size
        self.lossy = lossy
        self.scale = scale
        self.scale_reason: str | None = None  # what a guess rests on
        self.blocks: list[LayoutBlock] = []  # largest first, so a parent comes before its children
        self.texts: list[LayoutText] = []
        self.icons: list[Stroke] = []
        self.lines: list[Stroke] = []


def measure_screen(
    image: Image, scale: float | None = None, words: Sequence[PlacedText] = (), lossy: bool = False
) -> Screen:
    """`words` are an OCR engine's, in reading order. Transparent pixels are laid over white."""
    original, image = image, ops.flatten(image, WHITE)
    screen = _measure(image, max(1, round(scale)) if scale else None, lossy)
    reason = None
    if not scale:
        outlines = ([], []) if lossy else (screen.blocks, screen.lines)  # compression thickens a line
        scale, reason = guess_scale(*outlines, screen.texts, image.size)
        if (
            scale != screen.scale
        ):  # the text overruled the first guess, on which the sizes of things were judged
            screen = _measure(image, round(scale), lossy)
    screen.scale, screen.scale_reason = scale, reason
    if words:
        add_words(image, screen.texts, screen.icons, words, JPEG_NOISE if lossy else 0)
    even_sizes(screen.texts)
    _build_tree(screen)
    _drop_patches_of_photos(screen)
    if original.mode == "RGBA":
        for block in screen.blocks:
            if block.fill.color == bytes(WHITE) and _is_transparent(original, block):
                block.fill = Fill("transparent", block.fill.color)
    return screen


def _is_transparent(image: Image, block: LayoutBlock) -> bool:
    points = outline_points(block.inner, block.radii, 2.5)
    alphas = [image.rows[y][4 * x + 3] for x, y in points if 0 <= x < image.width and 0 <= y < image.height]
    return 2 * alphas.count(0) > len(alphas)


def _drop_patches_of_photos(screen: Screen) -> None:
    """A small, plain patch with nothing on it, inside a photo, is a part of the photo."""
    patches = set()
    for block in screen.blocks:
        small = max(block.width, block.height) <= LARGEST_LETTER * screen.scale
        if small and not block.children and block.parent and block.parent.fill.kind == "photo":
            block.parent.children.remove(block)
            patches.add(block)
    screen.blocks = [block for block in screen.blocks if block not in patches]


def _measure(image: Image, scale: int | None, lossy: bool) -> Screen:
    noise = JPEG_NOISE if lossy else 0
    blocks, ink, scale = find_blocks(image, noise, scale)
    screen = Screen(image.size, scale, lossy)
    screen.lines = take_lines(image, ink, scale, noise)
    pictures, marks = split_pictures(image, ink_areas(ink, 2 * scale - 1), scale)
    screen.blocks = sorted(
        join_blocks(blocks, image.size, scale) + list(pictures), key=lambda block: -box_area(block.box)
    )
    lines = join_runs(run for box in marks if (run := read_glyphs(image, box, noise)))
    for area in pictures.values():
        lines += lines_on_picture(image, area, scale, noise)
    pieces = []
    for line in lines:
        text, icons = split_icons(line)
        pieces += icons
        if text and text.box[3] - text.box[1] >= SMALLEST_MARK * scale:
            screen.texts += [measure_text(part, noise) for part in split_styles(text)]
        elif text:
            pieces.append(Stroke(text.box, text.strongest.color))
    icons = join_icons(pieces, ICON_GAP * scale)
    screen.icons = [
        icon
        for icon in icons
        if min(icon.width, icon.height) >= SMALLEST_MARK * scale
        and not any(shared_area(icon.box, picture.box) == box_area(icon.box) for picture in pictures)
    ]
    return screen


def _build_tree(screen: Screen) -> None:
    """Each part's parent is the smallest block that holds nearly all of it."""
    cells: dict[tuple[int, int], list[LayoutBlock]] = defaultdict(list)

    def adopt(part: ScreenPart) -> None:
        left, top, right, bottom = part.box
        holders = reversed(cells[(left + right) // 2 // _CELL, (top + bottom) // 2 // _CELL])
        enough = 0.9 * box_area(part.box)
        part.parent = next((block for block in holders if shared_area(block.box, part.box) >= enough), None)
        if part.parent:
            part.parent.children.append(part)

    for block in screen.blocks:
        adopt(block)
        left, top, right, bottom = (edge // _CELL for edge in block.box)
        for x in range(left, right + 1):
            for y in range(top, bottom + 1):
                cells[x, y].append(block)
    for part in (*screen.texts, *screen.icons, *screen.lines):
        adopt(part)
