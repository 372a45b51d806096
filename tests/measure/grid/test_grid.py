import json
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw

from sight.measure.grid.sheet import find_cells, find_grid
from support.paths import CORPUS
from support.sheets import KINDS, PLAIN_KINDS, make_sheet, pixels

UNFITTED_SEEDS = range(1000, 1005)


def drawn(size, columns, rows, shape="ellipse", inset=0.2, per_row=None, ground=(0, 0, 0, 0), jitter=0):
    image, rng = Image.new("RGBA", size, ground), random.Random(0)
    width, height = size[0] / columns, size[1] / rows
    for row in range(rows):
        for column in range(per_row[row] if per_row else columns):
            a, b, c, d = (inset + rng.uniform(-jitter, jitter) for _ in range(4))
            box = (
                (column + a) * width,
                (row + b) * height,
                (column + 1 - c) * width - 1,
                (row + 1 - d) * height - 1,
            )
            getattr(ImageDraw.Draw(image), shape)(box, fill=tuple(rng.randrange(30, 220) for _ in "rgb"))
    return pixels(image)


def spaced(columns, rows, size, margin, spacing, ground=(0, 0, 0, 0)):
    pitch = size + spacing
    image = Image.new("RGBA", [2 * margin + count * pitch - spacing for count in (columns, rows)], ground)
    for index in range(columns * rows):
        x, y = margin + index % columns * pitch, margin + index // columns * pitch
        image.paste((40 + index * 37 % 180, 90, 40 + index * 91 % 180, 255), (x, y, x + size, y + size))
    return pixels(image)


def shape_of(result):
    return result["columns"], result["rows"]


@pytest.mark.parametrize("shape", ["ellipse", "rectangle"])
@pytest.mark.parametrize(("inset", "jitter"), [(0.03, 0), (0.2, 0), (0.4, 0), (0.2, 0.13)])
@pytest.mark.parametrize(
    ("size", "columns", "rows"),
    [((1182, 1330), 8, 9), ((384, 64), 6, 1), ((48, 320), 1, 5), ((128, 128), 2, 2), ((300, 240), 3, 2)],
)
def test_plain_sheets_are_certain(size, columns, rows, shape, inset, jitter):
    result = find_grid(drawn(size, columns, rows, shape, inset, jitter=jitter))
    assert (shape_of(result), result["occupied"], result["certain"]) == (
        (columns, rows),
        columns * rows,
        True,
    )
    assert result["cell"] == pytest.approx([size[0] / columns, size[1] / rows], abs=0.01)


@pytest.mark.parametrize(
    "per_row", [[6, 6, 0], [0, 6, 6], [6, 0, 4, 2], [4, 4, 4], [6, 1, 3, 0, 0], [6, 0, 6]]
)
@pytest.mark.parametrize("ground", [(0, 0, 0, 0), "magenta"])
@pytest.mark.parametrize("inset", [0.07, 0.25])
def test_blank_rows_and_columns_count_as_cells(per_row, ground, inset):
    result = find_grid(
        drawn((192, 32 * len(per_row)), 6, len(per_row), inset=inset, per_row=per_row, ground=ground)
    )
    assert (shape_of(result), result["occupied_per_row"]) == ((6, len(per_row)), per_row)
    assert result["certain"] or per_row == [
        6,
        0,
        6,
    ]  # with no two drawn rows adjacent, the pitch may be double


@pytest.mark.parametrize(("margin", "spacing"), [(0, 1), (1, 1), (2, 2), (0, 4), (4, 2), (10, 6), (3, 8)])
@pytest.mark.parametrize("cell", [None, (32, 32)])
def test_margins_and_spacing(margin, spacing, cell):
    result = find_grid(spaced(7, 5, 32, margin, spacing, "white"), cell)
    assert (shape_of(result), result["occupied"], result["certain"]) == ((7, 5), 35, True)
    if cell or 2 * margin != spacing:
        assert (result["cell"], result["margin"], result["spacing"]) == (
            [32, 32],
            [margin] * 2,
            [spacing] * 2,
        )


@pytest.mark.parametrize(
    ("columns", "rows", "size"), [(6, 3, 32), (4, 4, 16), (10, 7, 24), (5, 1, 40), (3, 2, 64)]
)
def test_touching_tiles_are_read_but_not_certain(columns, rows, size):
    result = find_grid(spaced(columns, rows, size, 0, 0))
    assert (shape_of(result), result["certain"]) == ((columns, rows), False)
    assert shape_of(result["alternative"]) != (columns, rows)


@pytest.mark.parametrize(("margin", "spacing"), [(0, 1), (2, 2), (4, 2), (10, 6)])
def test_boxes_of_cells_leave_out_the_spacing(margin, spacing):
    _, cells = find_cells(spaced(7, 5, 32, margin, spacing, "white"))
    x, y = margin + 6 * (32 + spacing), margin + 4 * (32 + spacing)
    assert (len(cells), cells[-1]) == (35, (6, 4, (x, y, x + 32, y + 32)))


def test_only_occupied_cells_have_boxes():
    _, cells = find_cells(drawn((192, 96), 6, 3, per_row=[6, 6, 1]))
    assert cells[11:] == [(5, 1, (160, 32, 192, 64)), (0, 2, (0, 64, 32, 96))]


def test_a_given_cell_is_taken_as_given():
    sheet = drawn((192, 96), 6, 3, per_row=[6, 6, 0])
    result = find_grid(sheet, (64, 48))
    assert (shape_of(result), result["cell"]) == ((3, 2), [64, 48])
    assert shape_of(find_grid(sheet, (16, 16))) == (12, 6)
    assert "42 px over" in find_grid(sheet, (50, 32))["reason"]
    assert shape_of(find_grid(drawn((1182, 1330), 8, 9), (148, 148))) == (8, 9)


@pytest.mark.parametrize("shape", ["ellipse", "rectangle"])
@pytest.mark.parametrize("per_row", [[1, 0, 0, 0], [2, 0, 0, 0], [1, 0, 0, 1]])
def test_a_given_cell_that_cuts_up_a_few_sprites_is_not_certain(shape, per_row):
    sheet = drawn((128, 128), 4, 4, shape, 0.1, per_row)
    assert "run through the sprites" in find_grid(sheet, (16, 16))["reason"]
    assert "run through" not in find_grid(sheet, (32, 32)).get("reason", "")


@pytest.mark.parametrize("kind", KINDS)
def test_generated_sheets(kind):
    right = 0
    for seed in UNFITTED_SEEDS:
        sheet = make_sheet(kind, seed)
        result = find_grid(pixels(sheet.image))
        right += shape_of(result) == (sheet.columns, sheet.rows)
        if result["certain"]:
            assert shape_of(result) == (sheet.columns, sheet.rows), seed
            assert sheet.occupied_per_row in (None, result["occupied_per_row"]), seed
        else:
            assert result["reason"] and kind not in PLAIN_KINDS, seed
    assert right >= 3


def test_lines_of_text_are_no_certain_grid():
    page = Image.new("RGB", (400, 200), "white")
    for line in range(10):
        ImageDraw.Draw(page).text(
            (8, 4 + 20 * line), "The quick brown fox jumps over a dog. "[line:] * 2, "black"
        )
    assert not find_grid(pixels(page))["certain"]


@pytest.mark.parametrize("seed", range(60))
def test_odd_little_pictures_get_an_answer(seed):
    rng = np.random.default_rng(seed)
    width, height = map(int, rng.choice([1, 2, 3, 7, 13, 40, 90], 2))
    lit = rng.random((height, width, 1)) < rng.choice([0, 0.02, 0.5, 1])
    image = Image.fromarray((lit * rng.integers(1, 256, (height, width, 4))).astype("uint8"))
    for mode in ("RGBA", "L"):
        for cell in (None, (1, 1), (width, max(1, height // 3))):
            result = find_grid(pixels(image.convert(mode)), cell)
            assert 0 <= result["occupied"] <= result["cells"] <= width * height


@pytest.mark.corpus
def test_real_sheets(run):
    right = 0
    for truth in json.loads((CORPUS / "sprites" / "truth.json").read_text()):
        result = run("pixels", "grid", CORPUS / "sprites" / truth["file"], env={"PATH": ""}).json
        right += shape_of(result) == shape_of(truth)
        if result["certain"]:
            assert shape_of(result) == shape_of(truth), truth["file"]
            assert result["occupied"] == truth.get("measured", {}).get("non_empty_cells", result["cells"])
    assert right >= 12
