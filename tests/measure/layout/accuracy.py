"""Prints how well `layout` measures pages whose answers were read from their DOM.

PYTHONPATH=tests:vision/scripts python tests/measure/layout/accuracy.py [FOLDER...]

A folder holds NAME.png, NAME_2x.png and truth.json, as the corpus does and as capture.py writes them.
The scale is guessed, and no OCR engine is used.
"""

import sys
from pathlib import Path

from support.layouts import VARIANTS, score_folder
from support.paths import CORPUS

COLUMNS = ("scale", "blocks", "radii", "colours", "sizes", "weights", "unlisted", "not real")


def cell(right, total):
    return f"{right / total:.0%} ({right}/{total})" if total else "-"


if __name__ == "__main__":
    print(f"| Pages | Picture | {' | '.join(name.capitalize() for name in COLUMNS)} |")
    print("|---|---|" + "--:|" * len(COLUMNS))
    for folder in [Path(name) for name in sys.argv[1:]] or [CORPUS / "pages"]:
        for variant in VARIANTS:
            results = score_folder(folder, variant)
            cells = [cell(sum(results[name]), len(results[name])) for name in COLUMNS]
            print(f"| {folder.name} | {variant} | {' | '.join(cells)} |", flush=True)
