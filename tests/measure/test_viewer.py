"""Pictures saved from an editor or a viewer, and other ways to make grid and count certain and wrong."""

import pytest
from PIL import Image, ImageDraw

from sight.measure.count.objects import count_objects
from sight.measure.grid.sheet import find_cells, find_grid
from support.sheets import as_jpeg, pixels

PER_ROW = [6, 4, 5]


def sheet():
    image = Image.new("RGBA", (288, 144))
    for row, count in enumerate(PER_ROW):
        for x in range(0, 48 * count, 48):
            ImageDraw.Draw(image).ellipse(
                (x + 8, 48 * row + 8, x + 39, 48 * row + 39), (200, 40 + x // 3, 40)
            )
    return image


def over(image, *colors, square=8):
    ground = Image.new("RGB", image.size, colors[0])
    for y in range(0, image.height, square):
        for x in range(square * (y // square % 2), image.width, 2 * square):
            ground.paste(colors[-1], (x, y, x + square, y + square))
    ground.paste(image, mask=image)
    return ground


def framed(image, width=30, title=0):
    window = Image.new("RGB", (image.width + 2 * width, image.height + 2 * width + title), "#333333")
    window.paste("#dddddd", (0, 0, window.width, title))
    window.paste(image, (width, width + title))
    return window


SAVED = {
    "checkerboard": lambda: over(sheet(), "white", "#cccccc"),
    "dark checkerboard": lambda: over(sheet(), "#404040", "#606060", square=12),
    "scaled checkerboard as JPEG": lambda: as_jpeg(over(sheet(), "white", "#cccccc").resize((432, 216)), 85),
    "frame": lambda: framed(over(sheet(), "white")),
    "window": lambda: framed(over(sheet(), "white"), title=24),
    "framed checkerboard": lambda: framed(over(sheet(), "white", "#cccccc")),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_sheet_is_read_but_not_certain(kind):
    image = pixels(SAVED[kind]())
    grid, count = find_grid(image), count_objects(image)
    assert (grid["columns"], grid["occupied_per_row"], grid["certain"]) == (6, PER_ROW, False)
    assert (count["count"], count["certain"]) == (sum(PER_ROW), False)


def test_boxes_inside_a_frame_are_in_pixels_of_the_whole_picture():
    image = pixels(SAVED["window"]())
    result, cells = find_cells(image, (48, 48))
    assert (result["margin"], result["region"], cells[0][2]) == (
        [30, 54],
        (30, 54, 318, 198),
        (30, 54, 78, 102),
    )
    assert count_objects(image)["boxes"][0] == (38, 62, 70, 94)


@pytest.mark.parametrize("cell", [None, (48, 48)])
def test_a_margin_in_the_sheets_colour_is_no_certain_ring_of_cells(cell):
    result = find_grid(pixels(framed(over(sheet(), "#333333"), 48)), cell)
    assert (result["columns"], result["rows"]) == (6, 3) or not result["certain"]


@pytest.mark.parametrize(("size", "reason"), [(48, None), (24, "through the sprites"), (96, "6 by 3")])
def test_a_given_cell_is_checked_against_the_gaps(size, reason):
    result = find_grid(pixels(sheet()), (size, min(size, 48)))
    assert (result["columns"], result["certain"]) == (288 // size, reason is None)
    if reason:
        assert reason in result["reason"] and result["alternative"]["cell"] == [48, 48]


@pytest.mark.parametrize("ground", ["white", "#444444", (0, 0, 0, 0)])
def test_screenshots_side_by_side_are_no_certain_grid(ground):
    figure = Image.new("RGBA", (660, 340), ground)
    draw = ImageDraw.Draw(figure)
    for left in (20, 240, 460):
        draw.rectangle((left, 20, left + 179, 319), "#eef0f3")
        for line in range(12):
            draw.text((left + 8, 30 + 22 * line), f"Order {left * line} was sent on day {line}", "black")
    assert not find_grid(pixels(figure))["certain"]


def buttons(shadows):
    page = Image.new("RGB", (1600, 800), "white")
    if shadows:
        page.paste(
            Image.linear_gradient("L").resize((1600, 160)).point(lambda level: 243 + level // 20), (0, 600)
        )
    for left in (100, 600, 1100):
        ImageDraw.Draw(page).rounded_rectangle((left, 200, left + 399, 359), 24, "#3b82f6")
    return pixels(page.resize((400, 200), Image.BOX))


@pytest.mark.parametrize("shadows", [False, True])
def test_a_similar_colour_is_no_certain_match(shadows):
    exact = count_objects(buttons(shadows), color=(0x3B, 0x82, 0xF6))
    similar = count_objects(buttons(shadows), color=(0x25, 0x63, 0xEB))
    assert (exact["count"], exact["certain"]) == (3, True)
    assert (similar["certain"], similar["alternative"]) == (False, {"count": 0})


@pytest.mark.parametrize("shadows", [False, True])
@pytest.mark.parametrize("color", [(0x93, 0xC5, 0xFD), (0xA5, 0xB4, 0xFC)])
def test_smoothed_corners_are_not_objects(shadows, color):
    assert count_objects(buttons(shadows), color=color)["count"] == 0


def test_single_pixels_of_pixel_art_are_objects():
    art = Image.new("RGB", (20, 20), "white")
    for x in (3, 9, 15):
        art.putpixel((x, 5), (255, 0, 0))
    result = count_objects(pixels(art), color=(255, 0, 0))
    assert (result["count"], result["certain"]) == (3, True)
