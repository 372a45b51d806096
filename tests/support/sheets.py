"""Seeded sprite sheets and tile sets whose grids are known."""

import io
import random
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sight.raster.image import Image as Pixels

SIZES = [16, 16, 20, 24, 24, 30, 32, 32, 32, 36, 40, 48, 48, 50, 56, 64, 64, 72, 80, 96, 100, 128]


@dataclass
class Sheet:
    image: Image.Image
    columns: int
    rows: int
    occupied_per_row: list


def pixels(image):
    """A Pillow image as the product holds it."""
    if image.mode not in ("L", "RGB", "RGBA"):
        image = image.convert("RGBA")
    data, stride = image.tobytes(), image.width * len(image.mode)
    return Pixels(*image.size, image.mode, [data[at : at + stride] for at in range(0, len(data), stride)])


def as_jpeg(image, quality):
    saved = io.BytesIO()
    image.convert("RGB").save(saved, "JPEG", quality=quality)
    return Image.open(saved)


def _color(rng):
    return tuple(rng.randrange(40, 200) for _ in range(3))


def _figure(rng, width, height, fill, loose=False):
    """A function that draws one more frame of the same made-up character."""
    colors = [_color(rng) for _ in range(4)]
    parts = [(rng.uniform(-0.3, 0.3), rng.uniform(-0.33, 0.33), rng.uniform(0.08, 0.2)) for _ in range(5)]
    body = rng.uniform(0.2, 0.5), rng.uniform(0.3, 0.5)
    sway, stretch = rng.choice([0, 0.03, 0.08]), rng.uniform(0.8, 1)
    wide, tall = width * fill * (stretch if fill < 1 else 1), height * fill
    low = rng.choice([0, 0, 0.8]) * max(0, height - tall - 2) / 2
    shape, shadow = rng.choice(["ellipse", "ellipse", "rectangle"]), loose and rng.random() < 0.5

    def frame():
        image = Image.new("RGBA", (width, height))
        draw = ImageDraw.Draw(image)
        drift = rng.uniform(-1, 1) * min(sway * width, max(0, width - wide - 3) / 2)

        def blot(x, y, rx, ry, color, shape="ellipse"):
            x, y = (width - 1) / 2 + drift + x * wide, (height - 1) / 2 + low + y * tall
            getattr(draw, shape)((x - rx * wide, y - ry * tall, x + rx * wide, y + ry * tall), fill=color)

        if shadow:
            blot(0, -0.15, body[0], 0.3, colors[0], shape)
            blot(0, 0.42, 0.3, 0.06, colors[1])
        elif loose:
            blot(-0.15, 0, 0.3, body[1], colors[0], shape)
            blot(0.42, rng.uniform(-0.3, 0.3), 0.06, 0.1, colors[1])
        else:
            blot(0, 0, *body, colors[0], shape)
            for (x, y, radius), color in zip(parts, colors[1:] * 2):
                blot(x * body[0] * 2 + rng.uniform(-sway, sway) / 2, y * body[1] * 1.8, radius, radius, color)
        return image

    return frame


def _tiles(rng, width, height, holes):
    """A function that draws one more tile, from a few shared materials."""
    noise = np.random.default_rng(rng.randrange(1 << 30))
    materials = []
    for _ in range(rng.randint(3, 12)):
        grain = noise.normal(0, rng.choice([0, 4, 10, 20]), (height, width, 1))
        tile = Image.fromarray((grain + _color(rng)).clip(0, 255).astype("uint8")).convert("RGBA")
        if rng.random() < 0.25:  # bricks: a finer grid within the tile
            draw, course = ImageDraw.Draw(tile), max(4, height // 4)
            for y in range(rng.randrange(course), height, course):
                draw.line((0, y, width, y), fill=(30, 30, 30))
                for x in range(y // course % 2 * course + 1, width, 2 * course):
                    draw.line((x, y, x, y + course), fill=(30, 30, 30))
        materials.append(tile)
    last = [materials[0]]

    def tile():
        if rng.random() < 0.6:
            last[0] = rng.choice(materials)
        image = last[0].copy()
        draw, roll = ImageDraw.Draw(image), rng.random()
        ink = (0, 0, 0, 0) if holes and rng.random() < 0.7 else _color(rng)
        if roll < 0.2:
            draw.polygon([(0, 0), (width, 0), rng.choice([(0, height), (width, height)])], fill=ink)
        elif roll < 0.35:
            draw.rectangle((0, 0, width, height * rng.uniform(0.2, 0.6)), fill=ink)
        elif roll < 0.7:
            figure = _figure(rng, width, height, rng.uniform(0.5, 0.95))()
            image = figure if holes else Image.alpha_composite(image, figure)
        return image

    return tile


def _glyphs(rng, width, height):
    font, code = ImageFont.load_default(height * rng.uniform(0.75, 1.05)), [rng.randrange(94)]
    x, anchor = rng.choice([(width / 2, "ms"), (0, "ls")])

    def glyph():
        code[0] += 1
        image = Image.new("RGBA", (width, height))
        ImageDraw.Draw(image).text((x, height * 0.78), chr(33 + code[0] % 94), "white", font, anchor)
        return image

    return glyph


def _sparks(rng, width, height):
    places = [[rng.uniform(0.15, 0.85) * side for side in (width, height)] for _ in range(rng.randint(4, 14))]

    def frame():
        image = Image.new("RGBA", (width, height))
        for place in places:
            place[:] = x, y = [value + rng.gauss(0, width / 20) for value in place]
            reach = rng.uniform(0, width / 14)
            if rng.random() < 0.7:
                ImageDraw.Draw(image).rectangle((x - reach, y - reach, x + reach, y + reach), fill="gold")
        return image

    return frame


def _diamonds(rng, width, height):
    """Isometric ground, whose corners meet."""
    surface = _tiles(rng, width, height, holes=False)
    top, outline = rng.choice([0, height - width // 2]), Image.new("L", (width, height))
    middle = top + width // 4
    corners = [(-1, middle), (width // 2, top), (width, middle), (width // 2, top + width // 2)]
    ImageDraw.Draw(outline).polygon(corners, fill=255)
    return lambda: Image.composite(surface(), Image.new("RGBA", (width, height)), outline)


def _add_scenery(rng, sheet, width, height):
    """Trees, houses and patches of ground that cover several tiles."""
    for _ in range(sheet.columns * sheet.rows // 7):
        size = width * rng.randint(1, 3), height * rng.randint(1, 3)
        piece = _figure(rng, *size, 0.98)() if rng.random() < 0.6 else _tiles(rng, *size, holes=False)()
        sheet.image.paste(piece, (width * rng.randrange(sheet.columns), height * rng.randrange(sheet.rows)))


def _picture(rng):
    """Soft clouds and a few shapes, as a JPEG: no sheet at all."""
    size = rng.choice([(320, 240), (256, 256), (400, 300), (rng.randint(100, 400), rng.randint(100, 400))])
    clouds = np.random.default_rng(rng.randrange(1 << 30)).integers(
        0, 255, (rng.randint(2, 30), 12, 3), "uint8"
    )
    image = Image.fromarray(clouds).resize(size, Image.BICUBIC).convert("RGBA")
    for _ in range(rng.randint(0, 6)):
        figure = _figure(rng, rng.randint(20, 150), rng.randint(20, 150), 0.9)()
        image.alpha_composite(figure, (rng.randrange(size[0]), rng.randrange(size[1])))
    return Sheet(as_jpeg(image, rng.randint(50, 95)), 1, 1, [1])


def _lay_out(rng, columns, rows, size, make, margin=0, spacing=0, spare=(0, 0), ragged=False, blank=0):
    width, height = size
    image = Image.new(
        "RGBA",
        (
            2 * margin + columns * (width + spacing) - spacing + spare[0],
            2 * margin + rows * (height + spacing) - spacing + spare[1],
        ),
    )
    lengths = [rng.randint(1, columns) if ragged else columns for _ in range(rows - blank)] + [0] * blank
    lengths[rng.randrange(rows - blank)] = columns
    if blank and rng.random() < 0.4:
        lengths.insert(rng.randrange(rows - blank), lengths.pop())
    for row, length in enumerate(lengths):
        for column in range(length):
            image.paste(make(), (margin + column * (width + spacing), margin + row * (height + spacing)))
    return Sheet(image, columns, rows, lengths)


def _on_color(sheet, color):
    sheet.image = Image.alpha_composite(Image.new("RGBA", sheet.image.size, color), sheet.image).convert(
        "RGB"
    )


KINDS = [
    *("plain", "ragged", "blank_rows", "strip", "column", "keyed", "resized", "spaced", "noisy", "ruled"),
    *("pieces", "touching", "tiles", "open_tiles", "spaced_tiles", "spare_edge", "lone"),
    *("font", "sparks", "diamonds", "scenery", "picture"),
]
PLAIN_KINDS = KINDS[:7]


def make_sheet(kind, seed):
    rng = random.Random(f"{kind} {seed}")
    if kind == "picture":
        return _picture(rng)
    columns, rows = rng.randint(2, 12), rng.randint(2, 9)
    width = rng.choice(SIZES) if rng.random() < 0.8 else rng.randint(14, 110)
    height = width if rng.random() < 0.6 else round(width * rng.uniform(0.7, 1.6))
    size, options = (width, height), {}
    fill = rng.uniform(0.95, 1.25) if kind == "touching" else rng.uniform(0.35, 0.88)
    make = _figure(rng, width, height, max(fill, 0.7) if kind == "pieces" else fill, kind == "pieces")
    if kind == "font":
        (columns, rows), height = rng.choice([(16, 16), (32, 8), (16, 6), (16, 8)]), rng.randint(8, 24)
        size = rng.choice([height, height, max(6, round(height * rng.uniform(0.5, 0.8)))]), height
        make = _glyphs(rng, *size)
    elif kind == "sparks":
        rows, make = rng.choice([1, 1, rows]), _sparks(rng, *size)
    elif kind == "diamonds":
        size = width, rng.choice([width, width // 2])
        make = _diamonds(rng, *size)
    elif "tiles" in kind or kind in ("spare_edge", "scenery"):
        columns, rows, size = columns + 2, rows + 2, (min(width, 72),) * 2
        make = _tiles(rng, *size, holes=kind == "open_tiles" or (kind != "tiles" and rng.random() < 0.6))
    else:
        options["ragged"] = kind == "ragged" or (kind != "plain" and rng.random() < 0.3)
    if kind == "blank_rows":
        options["blank"] = rng.randint(1, 2)
        rows += options["blank"]
    if kind in ("strip", "lone"):
        rows = 1
    if kind in ("column", "lone"):
        columns = 1
    if kind == "spaced":
        spacing = rng.choice([1, 2, 4, 5, 8, 10])
        options.update(spacing=spacing, margin=rng.choice([0, spacing, rng.randint(0, width // 3)]))
    if kind == "spaced_tiles":
        spacing = rng.choice([1, 1, 2, 2, 4])
        options.update(spacing=spacing, margin=rng.choice([0, 1, spacing]))
    if kind == "spare_edge":
        options.update(
            spacing=rng.choice([0, 1, 2]), spare=[rng.choice([1, rng.randrange(size[0])]) for _ in "xy"]
        )
    sheet = _lay_out(rng, columns, rows, size, make, **options)
    if kind == "blank_rows" and rng.random() < 0.3:
        turned = sheet.image.transpose(Image.TRANSPOSE)
        per_row = [sum(length > column for length in sheet.occupied_per_row) for column in range(columns)]
        sheet = Sheet(turned, rows, columns, per_row)
    if kind == "scenery":
        _add_scenery(rng, sheet, *size)
        sheet.occupied_per_row = None
    if kind == "resized":
        factor = rng.uniform(0.9, 2)
        sheet.image = sheet.image.resize([round(side * factor) for side in sheet.image.size], Image.BILINEAR)
    elif kind in ("plain", "strip", "touching", "tiles", "sparks") and width <= 32 and rng.random() < 0.3:
        factor = rng.randint(2, 4)
        sheet.image = sheet.image.resize([side * factor for side in sheet.image.size], Image.NEAREST)
    if kind in ("keyed", "tiles") or (
        kind in ("spaced", "spaced_tiles", "ruled", "lone") and rng.random() < 0.5
    ):
        _on_color(sheet, rng.choice(["magenta", "white", "black", "lime"]))
    if kind == "noisy":
        _on_color(sheet, rng.choice([(245, 245, 240), (250, 10, 245), (8, 8, 10)]))
        grain = np.random.default_rng(seed).normal(0, rng.uniform(0, 3), (*sheet.image.size[::-1], 3))
        noisy = Image.fromarray((np.asarray(sheet.image) + grain).clip(0, 255).astype("uint8"))
        sheet.image = as_jpeg(noisy, rng.randint(80, 95))
    if kind == "ruled":
        draw = ImageDraw.Draw(sheet.image)
        for x in range(0, sheet.image.width, width):
            draw.line((x, 0, x, sheet.image.height), fill="gray")
        for y in range(0, sheet.image.height, height):
            draw.line((0, y, sheet.image.width, y), fill="gray")
    return sheet
