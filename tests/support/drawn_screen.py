"""Draws screens whose every size is known, as a browser would: edges on whole pixels, curves blended."""

from PIL import Image, ImageDraw, ImageFont

FINER = 4


class DrawnScreen:
    """All lengths are in CSS pixels."""

    def __init__(self, size=(640, 360), ground="#f4f5f7", scale=2):
        self.scale = scale
        self.picture = Image.new("RGB", (size[0] * scale, size[1] * scale), ground)

    def in_pixels(self, box):
        return [edge * self.scale for edge in box]

    def block(self, box, fill, radius=0, border=None, corners=None):
        """`fill` is a colour or a picture. A border is one pixel wide."""
        if border:
            self.block(box, border, radius, corners=corners)
            box, radius = (box[0] + 1, box[1] + 1, box[2] - 1, box[3] - 1), max(0, radius - 1)
        left, top, right, bottom = self.in_pixels(box)
        size = (right - left, bottom - top)
        mask = Image.new("L", (size[0] * FINER, size[1] * FINER))
        outline = (0, 0, mask.width - 1, mask.height - 1)
        ImageDraw.Draw(mask).rounded_rectangle(outline, radius * self.scale * FINER, 255, corners=corners)
        paint = Image.new("RGB", size, fill) if isinstance(fill, str) else fill.resize(size)
        self.picture.paste(paint, (left, top), mask.reduce(FINER))

    def text(self, left, baseline, words, color="#1f2937", size=14):
        """Returns the box of its ink, in the picture's pixels."""
        draw, font = ImageDraw.Draw(self.picture), ImageFont.load_default(size * self.scale)
        place = (left * self.scale, baseline * self.scale)
        draw.text(place, words, color, font, anchor="ls")
        return draw.textbbox(place, words, font, anchor="ls")


def two_cards(scale=2):
    screen = DrawnScreen(scale=scale)
    screen.text(32, 48, "Choose a plan", size=24)
    for left, title in ((32, "Starter plan"), (332, "Business plan")):
        screen.block((left, 72, left + 276, 240), "#ffffff", 12, "#d1d5db")
        screen.text(left + 21, 108, title, size=16)
        screen.text(left + 21, 140, "Holds all of the projects", "#6b7280")
        screen.block((left + 21, 179, left + 255, 219), "#2563eb", 6)
        screen.text(left + 100, 204, "Start today", "#ffffff")
    return screen
