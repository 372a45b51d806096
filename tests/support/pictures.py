"""Pictures for tests, and stand-in models that really look at the pixels they are sent."""

import io
import json

import numpy as np
from PIL import Image, ImageDraw

BITS = 12
GPS_TAG, ORIENTATION_TAG = 0x8825, 0x0112


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def plain_picture(size=(120, 80), color="teal"):
    image = Image.new("RGB", size, color)
    ImageDraw.Draw(image).rectangle((0, 0, size[0] // 3, size[1] // 3), fill="red")
    return image


def exif_with(orientation=1, gps=False):
    exif = Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    if gps:
        exif[GPS_TAG] = {1: "N", 2: (52.0, 31.0, 12.0), 18: "SECRET-DATUM"}
    return exif


def draw_word(draw, left, top, number, height=12):
    """A number as fine stripes that, like print, can be read only while they are large enough."""
    for index, bit in enumerate(f"1{number:0{BITS}b}1"):
        x = left + 6 * index
        draw.rectangle((x, top if bit == "1" else top + height // 2, x + 2, top + height - 1), fill="black")


def page_of_words(size, places, height=12, background="white"):
    image = Image.new("RGB", size, background)
    for number, (left, top) in enumerate(places, 1):
        draw_word(ImageDraw.Draw(image), left, top, number, height)
    return image


def read_words(picture):
    """A line of text for each line of stripes. What is shrunk or sliced reads as a question mark."""
    dark = np.array(picture.convert("L")) < 110
    lines = []
    for top, bottom in runs(dark.any(axis=1)):
        band = dark[top:bottom]
        stripes = runs(band.any(axis=0))
        bits = "".join("1" if band[: len(band) // 3, left:right].any() else "0" for left, right in stripes)
        words = [bits[at : at + BITS + 2] for at in range(0, len(bits), BITS + 2)]
        legible = len(band) >= 8 and all(
            len(word) == BITS + 2 and word[0] == word[-1] == "1" for word in words
        )
        lines.append(" ".join(f"w{int(word[1:-1], 2)}" for word in words) if legible else "?")
    return "\n".join(lines) or "NO TEXT"


def reader(request):
    return read_words(request.pictures[0])


def red_boxes(picture):
    pixels = np.array(picture.convert("RGB")).astype(int)
    red = (pixels[..., 0] > 180) & (pixels[..., 1] < 110) & (pixels[..., 2] < 110)
    boxes = []
    for top, bottom in runs(red.any(axis=1)):
        boxes += [(left, top, right, bottom) for left, right in runs(red[top:bottom].any(axis=0))]
    return boxes


def _scaled(box, size, across, down):
    return [round(value * (across / size[0], down / size[1])[at % 2], 4) for at, value in enumerate(box)]


def _thousandths(box, size):
    return [round(value) for value in _scaled(box, size, 1000, 1000)]


def _as_json(key, convert):
    return lambda boxes, size: json.dumps([{"label": "red", key: convert(box, size)} for box in boxes])


def _as_tags(template):
    return lambda boxes, size: (
        " ".join(template.format(*_thousandths(box, size)) for box in boxes) or "Not found."
    )


CONVENTIONS = {
    "thousandths": _as_json("bbox_2d", _thousandths),
    "y first": _as_json("box_2d", lambda box, size: [_thousandths(box, size)[at] for at in (1, 0, 3, 2)]),
    "pixels": _as_json("bbox_2d", lambda box, size: list(box)),
    "resized pixels": _as_json("box", lambda box, size: _scaled(box, size, size[0] * 0.6, size[1] * 0.6)),
    "fractions": _as_json("bbox", lambda box, size: _scaled(box, size, 1, 1)),
    "glm": _as_tags("<|begin_of_box|>[[{},{},{},{}]]<|end_of_box|>"),
    "doubao": _as_tags("<bbox>{} {} {} {}</bbox>"),
    "qwen2": _as_tags("<|box_start|>({},{}),({},{})<|box_end|>"),
}


def locator(convention):
    """A model that finds red rectangles, and writes them its own way whatever it is asked."""

    def reply(request):
        picture = request.pictures[0]
        return CONVENTIONS[convention](red_boxes(picture), picture.size)

    return reply


def runs(flags):
    edges = np.flatnonzero(np.diff(np.concatenate(([0], flags, [0])).astype(int)))
    return [(int(start), int(end)) for start, end in zip(edges[::2], edges[1::2])]
