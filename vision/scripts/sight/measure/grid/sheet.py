"""The grid of a sprite sheet or tile set."""

from __future__ import annotations

from heapq import nlargest
from math import exp

from sight.errors import UsageError
from sight.measure import planes
from sight.measure.backdrop import on_color, on_transparency
from sight.measure.grid.axis import Axis, read_axes, without_rules
from sight.measure.grid.certainty import alike, axis_doubt, grid_doubt, parts_plainly
from sight.measure.grid.divisions import Division, Layout, Reading, whole
from sight.measure.grid.scores import pair_evidence, propose, score
from sight.raster.image import Image
from sight.raster.rows import cut_rows

FINALISTS = 30
MAX_LISTED_ROWS = 500

# The drift that a kind of lattice must save, in pixels for small cells, to be preferred to an even one.
_ODDNESS = {"even": 0, "fractional": 0.7, "centred": 1, "spare": 1.3, "fitted": 2}


class Sheet:
    def __init__(self, image: Image) -> None:
        self.backdrop = on_transparency(image) or on_color(image)
        mask = self.backdrop.mask() if self.backdrop else b"\xff" * (image.width * image.height)
        mask = without_rules(mask, image.width)
        self.rows = cut_rows(mask, image.width)
        self.axes = read_axes(image, mask)
        self.blank = 255 not in mask

    def occupied_per_row(self, reading: Reading) -> list[int]:
        noisy = self.backdrop is not None and self.backdrop.noisy

        def interiors(lattice: Division) -> list[tuple[int, int]]:
            # JPEG ringing, and the blur of resizing, spill from a frame into the next cell.
            inset = int(lattice.pitch / 8) if noisy else lattice.pitch % 1 > 0 and lattice.pitch > 4
            return [(start + inset, end - inset) for start, end in lattice.cells()]

        across, down = map(interiors, reading)
        bands = (planes.either(self.rows[top:bottom]) for top, bottom in down)
        return [sum(255 in band[left:right] for left, right in across) for band in bands]


def find_grid(image: Image, cell: tuple[float, float] | None = None) -> dict[str, object]:
    if cell and (cell[0] > image.width or cell[1] > image.height):
        raise UsageError(f"the cell is larger than the picture, which is {image.width}x{image.height}")
    sheet = Sheet(image)
    rivals: list[Reading] = []
    doubt: str | None
    if cell:
        (across, wide), (down, high) = map(_given, sheet.axes, cell)
        reading, layouts = (across, down), [wide, high]
        doubt = _misfit(reading)
    elif sheet.blank:
        reading = whole(sheet.axes[0]), whole(sheet.axes[1])
        layouts, doubt = _layouts(reading), "the picture is blank"
    else:
        share, (reading, *rivals) = _rank(sheet)
        squared = _squared(reading)
        if squared:
            reading, rivals, doubt = (
                squared,
                [reading],
                "square cells fit, and so do longer ones that hold several",
            )
        else:
            doubt = grid_doubt(reading, share, sheet.backdrop is not None)
        layouts = _layouts(reading)
    per_row = sheet.occupied_per_row(reading)
    result = {
        **_describe(reading, layouts),
        "margin": [_tidy(layout[1]) for layout in layouts],
        "spacing": [_tidy(layout[2]) for layout in layouts],
        "cells": reading[0].count * reading[1].count,
        "occupied": sum(per_row),
        "occupied_per_row": per_row[:MAX_LISTED_ROWS],
        "background": sheet.backdrop.name if sheet.backdrop else "none",
        "certain": doubt is None,
    }
    if doubt:
        result["reason"] = doubt
        result["alternative"] = _describe(rivals[0], _layouts(rivals[0])) if rivals else None
    return result


def _describe(reading: Reading, layouts: list[Layout]) -> dict[str, object]:
    return {"columns": reading[0].count, "rows": reading[1].count, "cell": [_tidy(one[0]) for one in layouts]}


def _layouts(reading: Reading) -> list[Layout]:
    layouts = [lattice.layout() for lattice in reading]
    if reading[0].pitch == reading[1].pitch and min(spacing for _, _, spacing in layouts) == 0:
        size, _, spacing = min(layouts)  # spacing that shows on one axis holds for both
        return [(size, margin, spacing) for _, margin, _ in layouts]
    return layouts


def _tidy(value: float) -> float:
    return int(value) if value % 1 == 0 else round(value, 2)


def _rank(sheet: Sheet) -> tuple[float, list[Reading]]:
    """The best reading's share of the odds; that reading, and the best with other numbers of cells."""
    xs, ys = (_finalists(axis) for axis in sheet.axes)
    scored = [(x.score + y.score + score(pair_evidence(x, y)), (x, y)) for x in xs for y in ys]
    scored.sort(key=lambda entry: -entry[0])
    odds: dict[tuple[int, int], float] = {}
    best: dict[tuple[int, int], Reading] = {}
    for value, reading in scored:
        counts = reading[0].count, reading[1].count
        odds[counts] = odds.get(counts, 0) + exp(value - scored[0][0])
        best.setdefault(counts, reading)
    leaders = nlargest(2, odds, key=odds.__getitem__)
    readings = [(_plainest(best[counts][0], xs), _plainest(best[counts][1], ys)) for counts in leaders]
    total = sum(odds.values())
    if alike(readings[0][0]) and alike(readings[0][1]):  # then cells that merely join several are no rivals
        squared = {counts: _squared(reading) for counts, reading in best.items()}
        total -= sum(
            odds[counts]
            for counts, one in squared.items()
            if one and (one[0].count, one[1].count) == leaders[0]
        )
    return odds[leaders[0]] / total, readings


def _finalists(axis: Axis) -> list[Division]:
    """Where gutters part like frames evenly, no doubtful lattice competes, however edges line up on it."""
    lattices = propose(axis)
    if any(parts_plainly(lattice) for lattice in lattices):
        lattices = [lattice for lattice in lattices if lattice.count > 1 and not axis_doubt(lattice, "cells")]
    return nlargest(FINALISTS, lattices, key=lambda lattice: lattice.score)


def _squared(reading: Reading) -> Reading | None:
    """The reading with its long cells cut into squares, where that severs nothing."""
    across, down = reading
    if across.count == down.count == 1:
        return None
    if across.splits_into(down.pitch):
        return across.divided(round(across.pitch / down.pitch)), down
    if down.splits_into(across.pitch):
        return across, down.divided(round(down.pitch / across.pitch))
    return None


def _plainest(found: Division, others: list[Division]) -> Division:
    """Wide gutters admit many lattices with the same number of cells. People draw the plainest."""
    if found.count == 1:
        return found
    similar = [
        other
        for other in others
        if other.count == found.count
        and all(abs(a - b) < found.pitch / 3 for a, b in zip(found.cuts, other.cuts))
        and not other.severed()
        and other.evidence["ink_outside"] <= found.evidence["ink_outside"]
    ]

    def oddness(lattice: Division) -> float:
        drift = lattice.evidence["drift"] * lattice.pitch
        size, _, spacing = lattice.layout()
        usual_tiles = 0 < spacing <= 2 and size % 8 == 0
        if lattice.kind != "even" and (usual_tiles or lattice.hard_gap()[1]):
            return drift + 0.3 * (1 + lattice.pitch / 32)
        unused = abs(lattice.axis.length - lattice.count * lattice.pitch)
        return drift + _ODDNESS[lattice.kind] * (1 + lattice.pitch / 32) + 0.3 * unused

    return min(similar, key=oddness, default=found)


def _given(axis: Axis, size: float) -> tuple[Division, Layout]:
    """Cells of the user's size, with spacing and margins only where gutters prove them."""
    count = round(axis.length / size)
    rounded = abs(axis.length / count - size) < (1 if size >= 64 or size % 1 else 1e-9)
    if rounded:
        plain = Division(axis, "fractional" if axis.length % count else "even", count, axis.length / count)
    else:
        plain = Division(axis, "spare", int(axis.length / size), size)
    if plain.severed() or axis.length != plain.count * size:
        ranked = sorted(propose(axis), key=lambda lattice: -lattice.score)
        for found in ranked:
            spacing = found.pitch - size
            sized = found.pitch % 1 == 0 and 0 <= spacing <= max(2, size / 3) and (spacing or not rounded)
            parted = found.severed() <= plain.severed() / 3 + 0.03
            if sized and parted and found.count == ranked[0].count > 1:
                margin = found.origin + (spacing / 2 if found.kind in ("centred", "fitted") else 0)
                hard_margin, hard_spacing = found.hard_gap()
                return found, (size, hard_margin if hard_spacing == spacing > 0 else max(0, margin), spacing)
    return plain, (size, 0, 0)


def _misfit(reading: Reading) -> str | None:
    for lattice, side in zip(reading, ("right", "bottom")):
        over = lattice.axis.length - lattice.edges[-1]
        if over > 2 and any(lattice.axis.ink[-over:]):
            return f"cells of this size leave {over} px over at the {side}, with something drawn there"
    return None
