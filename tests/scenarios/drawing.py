"""The pictures of the scenarios. Each function gives a Pillow image; `png` and `sideways` give a file."""

from PIL import Image, ImageDraw, ImageFilter

from support.pictures import encoded, exif_with

_PITCH = 38


def png(image):
    return encoded(image)


def sideways(image):
    """A phone's photo: stored on its side, with the tag that turns it upright."""
    turned = image.resize((image.width * 3, image.height * 3)).transpose(Image.Transpose.ROTATE_90)
    return encoded(turned, "JPEG", quality=85, exif=exif_with(6))


def card(title, *lines, color="#1f3a5f", small=""):
    image = Image.new("RGB", (760, 130 + _PITCH * len(lines)), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 760, 64), fill=color)
    draw.text((24, 16), title, "white", font_size=28)
    for row, line in enumerate(lines):
        draw.text((24, 86 + _PITCH * row), line, "#111111", font_size=22)
    draw.text((24, image.height - 26), small, "#555555", font_size=11)
    return image


def receipt(merchant, day, prices, heading="RECEIPT", footer="Thank you", smudged=False):
    rows = [(f"Item {number}", str(price)) for number, price in enumerate(prices, 1)]
    rows += [("Subtotal", str(sum(prices))), ("TOTAL USD", str(sum(prices)))]
    image = Image.new("RGB", (460, 230 + _PITCH * len(rows)), "#fbfaf5")
    draw = ImageDraw.Draw(image)
    for row, (text, size) in enumerate([(merchant, 30), (heading, 20), (f"Date: {day}", 20)]):
        draw.text((230, 36 + _PITCH * row), text, "black", font_size=size, anchor="mm")
    for row, (label, figure) in enumerate(rows):
        draw.text((30, 150 + _PITCH * row), label, "black", font_size=22)
        draw.text((430, 150 + _PITCH * row), figure, "black", font_size=22, anchor="ra")
    draw.multiline_text((230, image.height - 40), footer, "black", font_size=17, anchor="mm", align="center")
    return smudge(image, (320, 140, 450, 150 + _PITCH * len(rows))) if smudged else image


def smudge(image, box):
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(12)), box)
    return image


def table(title, rows, size=None, font_size=20):
    pitch = round(font_size * 2.2)
    size = size or (900, 90 + pitch * len(rows))
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    draw.text((30, 16), title, "#111111", font_size=font_size + 8)
    for row, cells in enumerate(rows):
        top = 70 + pitch * row
        draw.line((30, top + pitch - 8, size[0] - 30, top + pitch - 8), "#d8dce2")
        for column, cell in enumerate(cells):
            left = 30 + column * (size[0] - 60) // len(cells)
            draw.text((left, top), str(cell), "#111111", font_size=font_size)
    return image


def shelf(rng, count):
    """`count` round tins that do not touch."""
    image = Image.new("RGB", (900, 640), "#f1ede4")
    for place in rng.sample(range(70), count):
        x, y = 15 + place % 10 * 88 + rng.randint(0, 14), 15 + place // 10 * 88 + rng.randint(0, 14)
        ImageDraw.Draw(image).ellipse((x, y, x + 56, y + 56), fill=rng.choice(["#b5402f", "#2f6fb5"]))
    return image
