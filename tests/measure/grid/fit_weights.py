"""Fits the weights in sight/measure/grid/scores.py, and prints them.

    PYTHONPATH=tests:vision/scripts python tests/measure/grid/fit_weights.py [TRUTH.json...]

It maximises the likelihood of the right number of columns and rows over generated sheets, and over any
real ones listed as [{"file", "columns", "rows"}]. The real art behind the shipped weights is not in the
repository, so this cannot reproduce them: see docs/measuring.md.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from sight.measure.grid.scores import pair_evidence, propose
from sight.measure.grid.sheet import Sheet
from support.sheets import KINDS, make_sheet, pixels

SEEDS = range(40)
REAL_WEIGHT = 3
LONE_WEIGHT = 0.1  # pictures with no grid count less, as users rarely ask for their grid
SHRINKAGE = 0.4


def listed(truth):
    for entry in json.loads(Path(truth).read_text()):
        yield Image.open(Path(truth).parent / entry["file"]), entry["columns"], entry["rows"]


def example(image, columns, rows, weight):
    xs, ys = map(propose, Sheet(pixels(image)).axes)
    right = np.array([[(x.count, y.count) == (columns, rows) for y in ys] for x in xs])
    pairs = np.array([[list(pair_evidence(x, y).values()) for y in ys] for x in xs], "float32")
    return xs, ys, pairs, right, weight * (LONE_WEIGHT if columns == rows == 1 else 1)


def fit(examples):
    examples = [one for one in examples if one[3].any()]
    names = list({name: 0 for xs, ys, *_ in examples for one in xs + ys for name in one.evidence})
    pair_names = list(pair_evidence(examples[0][0][0], examples[0][1][0]))

    def table(divisions):
        return np.array([[one.evidence.get(name, 0) for name in names] for one in divisions], "float32")

    tables = [(table(xs), table(ys), *rest) for xs, ys, *rest in examples]
    weights = np.zeros(len(names) + len(pair_names))
    for _ in range(40):  # damped Newton steps
        slope, curve = -SHRINKAGE * weights, SHRINKAGE * np.eye(len(weights))
        for xs, ys, pairs, right, weight in tables:
            own, shared = weights[: len(names)], weights[len(names) :]
            scores = (xs @ own)[:, None] + ys @ own + pairs @ shared
            x, y = np.nonzero((scores > scores.max() - 10) | right)
            evidence = np.hstack([xs[x] + ys[y], pairs[x, y]])
            odds = np.exp(scores[x, y] - scores.max())
            expected = odds @ evidence / odds.sum()
            slope += weight * (np.average(evidence, 0, odds * right[x, y]) - expected)
            curve += weight * ((evidence - expected).T * odds) @ (evidence - expected) / odds.sum()
        step = np.linalg.solve(curve, slope)
        weights += step * min(0.8, 1.5 / np.abs(step).max())
    return {name: round(float(weight), 1) for name, weight in zip(names + pair_names, weights)}


if __name__ == "__main__":
    sheets = (make_sheet(kind, seed) for kind in KINDS for seed in SEEDS)
    examples = [example(sheet.image, sheet.columns, sheet.rows, 1) for sheet in sheets]
    examples += [example(*entry, REAL_WEIGHT) for truth in sys.argv[1:] for entry in listed(truth)]
    print(json.dumps(fit(examples), indent=4))
