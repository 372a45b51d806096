"""Prints how often grid and count are right on generated pictures that nothing was fitted to.

PYTHONPATH=tests:vision/scripts python tests/measure/accuracy.py
"""

from sight.measure.count.objects import count_objects
from sight.measure.grid.sheet import find_grid
from support.scenes import DRAWN_KINDS, PHOTO_KINDS, make_drawing, make_photo
from support.sheets import KINDS, PLAIN_KINDS, make_sheet, pixels

FIRST_SEED = 5000


def grid(kind, seed):
    sheet = make_sheet(kind, seed)
    result = find_grid(pixels(sheet.image))
    return (result["columns"], result["rows"]) == (sheet.columns, sheet.rows), result["certain"]


def count(kind, seed):
    image, expected = (make_drawing if kind in DRAWN_KINDS else make_photo)(kind, seed)
    result = count_objects(pixels(image))
    return result["count"] == expected, result["certain"]


if __name__ == "__main__":
    print("| Pictures | Number | Right | Certain | Certain and wrong |\n|---|--:|--:|--:|--:|")
    for name, judge, kinds, seeds in (
        ("Plain sheets", grid, PLAIN_KINDS, 30),
        ("Other sheets, and lone pictures", grid, [kind for kind in KINDS if kind not in PLAIN_KINDS], 30),
        ("Drawn shapes", count, DRAWN_KINDS, 40),
        ("Imitation photos", count, PHOTO_KINDS, 10),
    ):
        results = [judge(kind, FIRST_SEED + seed) for kind in kinds for seed in range(seeds)]
        right, certain = map(sum, zip(*results))
        print(
            f"| {name} | {len(results)} | {right} | {certain} | {results.count((False, True))} |", flush=True
        )
