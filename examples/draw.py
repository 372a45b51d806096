"""Draws the pictures in this folder. Needs Pillow: `.venv/bin/python examples/draw.py`."""

import math
from decimal import Decimal
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
INK, BLUE, RED, GREY = "#1b1f24", "#2563eb", "#d92d20", "#eef0f3"

RECEIPTS = {
    "bakery": ("NORTH STREET BAKERY", "2026-03-02", [("Rye loaf", "4.50"), ("Coffee", "3.20")], "10.00"),
    "taxi": ("HARBOUR TAXI", "2026-03-04", [("Fare", "21.40"), ("Luggage", "2.00")], "30.00"),
    "paper": ("PAPER AND PEN", "2026-03-10", [("Notebook", "6.90"), ("Markers", "8.25")], "20.00"),
    "noodles": ("RIVER NOODLE BAR", "2026-03-12", [("Ramen", "13.50"), ("Green tea", "2.80")], "20.00"),
}

RELEASE_NOTES = {
    "Before you start": [
        "Back up the database first.",
        "The upgrade takes 20 minutes.",
        "Version 7 is required.",
    ],
    "What is new": [
        "Search now covers attachments.",
        "Reports can be scheduled.",
        "Dark mode follows the system.",
    ],
    "Fixed": [
        "Exports keep their column order.",
        "Large uploads no longer stall.",
        "Dates respect the time zone.",
    ],
    "Limits": ["A project holds 5000 files.", "One file may be 250 MB.", "A team has up to 40 members."],
    "Removed": ["The old mobile site is gone.", "FTP import was retired.", "Version 5 keys stop working."],
    "Getting help": [
        "Support is open on weekdays.",
        "The support code is 48213.",
        "Replies come within 6 hours.",
    ],
}


def canvas(size, color="white", mode="RGB"):
    image = Image.new(mode, size, color)
    return image, ImageDraw.Draw(image)


def write(draw, place, text, size, color=INK, anchor="la"):
    draw.text(place, text, font=ImageFont.load_default(size), fill=color, anchor=anchor)


def button(draw, box, text, color):
    draw.rounded_rectangle(box, 6, fill=color)
    write(draw, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), text, 18, "white", "mm")


def error_dialog():
    image, draw = canvas((500, 250))
    draw.rectangle((0, 0, 499, 44), fill=GREY)
    write(draw, (18, 12), "Upload failed", 20)
    draw.ellipse((22, 72, 66, 116), fill=RED)
    write(draw, (44, 94), "!", 30, "white", "mm")
    write(draw, (86, 70), "Error 507: disk quota exceeded", 24)
    write(draw, (86, 108), "Could not save report.pdf", 20)
    button(draw, (260, 186, 360, 226), "Cancel", "#667085")
    button(draw, (376, 186, 476, 226), "Retry", BLUE)
    return image


def chart():
    image, draw = canvas((500, 360))
    write(draw, (250, 16), "Orders per month", 24, anchor="ma")
    for index, (month, orders) in enumerate([("Jan", 120), ("Feb", 185), ("Mar", 240), ("Apr", 160)]):
        left = 50 + 110 * index
        draw.rectangle((left, 315 - orders * 0.9, left + 70, 315), fill=BLUE)
        write(draw, (left + 35, 310 - orders * 0.9), str(orders), 20, anchor="md")
        write(draw, (left + 35, 324), month, 20, anchor="ma")
    draw.line((30, 315, 470, 315), fill=INK, width=2)
    return image


def receipt(shop, date, items, cash):
    total = sum(Decimal(price) for _, price in items)
    image, draw = canvas((380, 440), "#fdfcf8")
    write(draw, (190, 26), shop, 26, anchor="ma")
    write(draw, (190, 70), f"Date: {date}", 22, anchor="ma")
    sums = [("TOTAL", f"USD {total}"), ("Cash", cash), ("Change", str(Decimal(cash) - total))]
    for top, rows in ((135, items), (240, sums)):
        draw.line((24, top - 16, 356, top - 16), fill="#999999")
        for index, (label, amount) in enumerate(rows):
            write(draw, (24, top + 38 * index), label, 22)
            write(draw, (356, top + 38 * index), amount, 22, anchor="ra")
    write(draw, (190, 385), "Thank you", 20, anchor="ma")
    return image


def long_page():
    image, draw = canvas((500, 2400))
    write(draw, (30, 40), "Release notes 8.2", 36, BLUE)
    for index, (heading, lines) in enumerate(RELEASE_NOTES.items()):
        top = 170 + 370 * index
        write(draw, (30, top), heading, 28, BLUE)
        for row, line in enumerate(lines):
            write(draw, (30, top + 75 + 62 * row), line, 22)
    return image


def sprite_sheet(size=(1182, 1330), frames_per_row=(6, 8, 8, 4, 5, 8, 6, 6, 6)):
    """8 columns and 9 rows, whose cells are not whole pixels."""
    image, draw = canvas(size, (0, 0, 0, 0), "RGBA")
    for row, frames in enumerate(frames_per_row):
        for column in range(frames):
            x, y = (column + 0.5) * size[0] / 8, (row + 0.5) * size[1] / 9
            squash = 7 * math.sin(column * 1.1 + row)
            body = (x - 46 - squash, y - 42 + 2 * squash, x + 46 + squash, y + 48)
            draw.ellipse(body, fill=f"hsl({row * 38}, 65%, 55%)", outline=INK, width=4)
            for eye in (-16, 16):
                draw.ellipse((x + eye - 6, y - 10 + squash, x + eye + 6, y + 6 + squash), fill=INK)
    return image


def checkout(total):
    image, draw = canvas((500, 300))
    draw.rectangle((0, 0, 499, 52), fill=GREY)
    write(draw, (20, 14), "Checkout", 24)
    for index, (label, amount) in enumerate(
        [("Desk lamp", "$39.00"), ("Shipping", "$5.00"), ("Total", total)]
    ):
        write(draw, (20, 78 + 44 * index), label, 22)
        write(draw, (480, 78 + 44 * index), amount, 22, anchor="ra")
    button(draw, (340, 232, 480, 276), "Pay now", BLUE)
    return image


def main():
    pictures = {
        "error-dialog": error_dialog(),
        "chart": chart(),
        "long-page": long_page(),
        "sprite-sheet": sprite_sheet(),
        "before": checkout("$44.00"),
        "after": checkout("$93.50"),
        **{f"receipts/{name}": receipt(*facts) for name, facts in RECEIPTS.items()},
    }
    (HERE / "receipts").mkdir(exist_ok=True)
    for name, image in pictures.items():
        image.save(HERE / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
