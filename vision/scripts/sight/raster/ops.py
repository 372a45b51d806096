"""Exact operations on decoded pixels. Each returns a new Image, or the same one if nothing changes."""

from __future__ import annotations

from sight.raster.image import Box, Color, Image
from sight.raster.lanes import Lanes
from sight.raster.limits import check_size
from sight.raster.rows import columns, interleave, map_rows, separate

# For each EXIF orientation, the steps to upright, in order: transpose, mirror, turn upside down.
UPRIGHT_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def crop(image: Image, box: Box) -> Image:
    left, top, right, bottom = _inside(image, box)
    start, end = left * image.channels, right * image.channels
    return Image(right - left, bottom - top, image.mode, [row[start:end] for row in image.rows[top:bottom]])


def zoom(image: Image, factor: int) -> Image:
    """Each pixel becomes a square of `factor` pixels a side."""
    if factor == 1:
        return image
    check_size(image.width * factor, image.height * factor)
    wide = map_rows(lambda row: interleave(separate(row, image.channels) * factor), image.rows)
    rows = [row for row in wide for _ in range(factor)]
    return Image(image.width * factor, len(rows), image.mode, rows)


def fill(image: Image, box: Box, color: Color = (0, 0, 0)) -> Image:
    """Paints the part of `box` that is inside the image, opaquely."""
    left, top, right, bottom = _inside(image, box)
    image, pixel = _with_pixel(image, color)
    start, end, paint = left * len(pixel), right * len(pixel), pixel * (right - left)
    rows = list(image.rows)
    rows[top:bottom] = map_rows(lambda row: b"".join((row[:start], paint, row[end:])), rows[top:bottom])
    return Image(image.width, image.height, image.mode, rows)


def pad(image: Image, width: int, height: int, color: Color) -> Image:
    """Extends the right and the bottom to at least this size."""
    width, height = max(width, image.width), max(height, image.height)
    image, pixel = _with_pixel(image, color)
    margin = pixel * (width - image.width)
    rows = [row + margin for row in image.rows] + [pixel * width] * (height - image.height)
    return Image(width, height, image.mode, rows)


def transpose(image: Image) -> Image:
    """Rows become columns."""
    lines, count = columns(image.rows), image.channels
    rows = []
    while lines:
        rows.append(interleave(lines[-count:]))
        del lines[-count:]
    return Image(image.height, image.width, image.mode, rows[::-1])


def upright(image: Image, orientation: int) -> Image:
    """The picture as a viewer shows it, given its EXIF orientation."""
    transposed, mirrored, upside_down = UPRIGHT_STEPS[orientation]
    if transposed and mirrored:  # the same as reversing the rows first, which costs nothing
        image, mirrored = Image(image.width, image.height, image.mode, image.rows[::-1]), False
    if transposed:
        image = transpose(image)
    rows, count = image.rows, image.channels
    if mirrored:
        rows = map_rows(lambda row: interleave(separate(row[::-1], count)[::-1]), rows)
    return Image(image.width, image.height, image.mode, rows[::-1] if upside_down else rows)


def to_mode(image: Image, mode: str) -> Image:
    """Convert to `mode`. Alpha is dropped (`flatten` blends it) or added as opaque. Grey is BT.601 luma."""
    if mode == image.mode:
        return image
    lanes, count = Lanes(image.width), image.channels
    alpha = [b"\xff" * image.width] if mode == "RGBA" else []

    def convert(row: bytes) -> bytes:
        if count == 4 and mode == "RGB":
            return _without_alpha(row)
        colors = [row] * 3 if count == 1 else separate(row, count)[:3]
        if mode == "L":
            if colors[0] == colors[1] == colors[2]:  # as in most rows of black text on white
                return colors[0]
            return lanes.join(*(luma(lanes, *half) for half in zip(*map(lanes.split, colors))))
        return interleave(colors + alpha)

    return Image(image.width, image.height, mode, map_rows(convert, image.rows))


def luma(lanes: Lanes, red: int, green: int, blue: int) -> int:
    return ((red * 77 + green * 150 + blue * 29 + (lanes.one << 7)) >> 8) & lanes.low_byte


def alpha_plane(image: Image) -> Image:
    """The alpha of an RGBA image, as grey."""
    return Image(image.width, image.height, "L", map_rows(lambda row: row[3::4], image.rows))


def with_alpha(image: Image, alphas: list[bytes]) -> Image:
    colors = to_mode(image, "RGB").rows
    rows = [interleave([*separate(row, 3), alpha]) for row, alpha in zip(colors, alphas)]
    return Image(image.width, image.height, "RGBA", rows)


def is_opaque(image: Image) -> bool:
    if image.mode != "RGBA":
        return True
    solid = b"\xff" * image.width
    return all(row is above or row[3::4] == solid for above, row in zip([b"", *image.rows], image.rows))


def flatten(image: Image, color: Color) -> Image:
    """The picture laid over a background of `color`, as RGB."""
    if image.mode != "RGBA":
        return to_mode(image, "RGB")
    solid, clear, background = b"\xff" * image.width, bytes(image.width), bytes(color) * image.width
    lanes = Lanes(len(background))

    def lay_over(row: bytes) -> bytes:
        alpha = row[3::4]
        if alpha == clear:
            return background
        front = _without_alpha(row)
        return front if alpha == solid else lanes.blend(front, background, interleave([alpha] * 3))

    return Image(image.width, image.height, "RGB", map_rows(lay_over, image.rows))


def _without_alpha(row: bytes) -> bytes:
    return interleave([row[0::4], row[1::4], row[2::4]])


def _inside(image: Image, box: Box) -> Box:
    left, right = (min(max(x, 0), image.width) for x in box[0::2])
    top, bottom = (min(max(y, 0), image.height) for y in box[1::2])
    return left, top, max(left, right), max(top, bottom)


def _with_pixel(image: Image, color: Color) -> tuple[Image, bytes]:
    """The image in a mode that can hold `color`, and one opaque pixel of it."""
    if image.mode == "L" and len(set(color)) > 1:
        image = to_mode(image, "RGB")
    return image, bytes((*color, 255))[: image.channels]
