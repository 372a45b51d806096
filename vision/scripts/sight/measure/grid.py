"""The grid of a sprite sheet or tile set."""

from __future__ import annotations

from heapq import nlargest
from math import exp

from sight.errors import UsageError
from sight.measure import planes
from sight.measure.axis import Axis, read_axes, without_rules
from sight.measure.backdrop import on_color, on_transparency
from sight.measure.evidence import pair_evidence, propose, score
from sight.measure.lattice import Lattice, Layout, whole
from sight.raster.image import Image
from sight.raster.rows import cut_rows

FINALISTS = 30
SURE = 0.9  # the share of all the odds that a certain reading must hold
SURE_IF_ALIKE = 0.55  # where the frames are whole and resemble each other
MAX_STRETCH = 3  # of a cell's long side to its short one
MAX_LISTED_ROWS = 500

# The drift that a kind of lattice must save, in pixels for small cells, to be preferred to an even one.
_ODDNESS = {"even": 0, "fractional": 0.7, "centred": 1, "spare": 1.3, "fitted": 2}

Reading = tuple[Lattice, Lattice]  # columns, rows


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

        def interiors(lattice: Lattice) -> list[tuple[int, int]]:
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
        layouts, doubt = _layouts(reading), _doubt(sheet, reading, share)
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
    xs, ys = (nlargest(FINALISTS, propose(axis), key=lambda lattice: lattice.score) for axis in sheet.axes)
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
    return odds[leaders[0]] / sum(odds.values()), readings


def _plainest(found: Lattice, others: list[Lattice]) -> Lattice:
    """Wide gutters admit many lattices with the same number of cells. People draw the plainest."""
    if found.count == 1 or found.severs():
        return found
    alike = [
        other
        for other in others
        if other.count == found.count
        and all(abs(a - b) < found.pitch / 3 for a, b in zip(found.cuts, other.cuts))
        and not other.severs()
        and other.evidence["ink_outside"] <= found.evidence["ink_outside"]
    ]

    def oddness(lattice: Lattice) -> float:
        drift = lattice.evidence["drift"] * lattice.pitch
        if lattice.hard_gap()[1] and lattice.kind != "even":
            return drift + 0.3 * (1 + lattice.pitch / 32)
        unused = abs(lattice.axis.length - lattice.count * lattice.pitch)
        return drift + _ODDNESS[lattice.kind] * (1 + lattice.pitch / 32) + 0.3 * unused

    return min(alike, key=oddness)


def _doubt(sheet: Sheet, reading: Reading, share: float) -> str | None:
    """Why the reading is not certain. Good odds are not enough: gutters must show every cut."""
    across, down = reading
    if across.count == down.count == 1:
        return "no repeating cells were found: a single picture, or tiles that join without seams"
    if sheet.backdrop is None:
        return "no background shows between the cells, so the grid is read from seams and repetition"
    stretch = max(across.pitch, down.pitch) / min(across.pitch, down.pitch)
    for lattice, other, name in ((across, down, "columns"), (down, across, "rows")):
        doubt = _axis_doubt(lattice, name) if lattice.count > 1 else None
        if doubt:
            return doubt
        parts = round(lattice.pitch / other.pitch)
        if 1 < parts <= 3 and not any(lattice.axis.crossing[cut] for cut in lattice.divided(parts).cuts):
            return f"{parts} times as many {name} would fit too, with squarer cells"
        borrows = stretch < 1.2 and lattice.kind == other.kind  # square cells vouch for both axes
        if lattice.count > 1 and not (_convincing(lattice) or (borrows and _convincing(other))):
            return f"the {name} are few and unlike, so the gaps between them may be chance"
    if stretch > MAX_STRETCH:
        return "the cells would be long and thin, more like lines of text or stripes than frames"
    alike = _alike(across) and _alike(down)
    return "another grid fits nearly as well" if share < (SURE_IF_ALIKE if alike else SURE) else None


def _axis_doubt(lattice: Lattice, name: str) -> str | None:
    evidence = lattice.evidence
    if evidence["severed"]:
        return f"the {name} touch or overlap, so they are read from seams and repetition"
    if evidence["no_neighbours"]:
        return f"no two neighbouring {name} are drawn in, so nothing shows their pitch"
    if evidence["ink_outside"]:
        return f"something is drawn outside the {name}"
    if evidence["divided"] > 0.5 and (evidence["gutters_inside"] > 0.5 or evidence["shapes_repeat"] < 0.5):
        return f"gaps also run inside the {name}: frames in pieces, or a finer grid"
    leftover = max(lattice.edges[0], lattice.axis.length - lattice.edges[-1]) / lattice.pitch
    if leftover > 0.9 or (leftover > 0.1 and (evidence["blank_after"] or evidence["blank_before"])):
        return f"the blank space beside the {name} may be a margin or empty cells"
    if lattice.origin < -lattice.pitch / 6 and lattice.count < 4:
        return f"the outer {name} would be cut short by the edge of the picture"
    if evidence["drift"] > 0.25:
        return f"the frames sit at different places in their {name}, so the pitch is unclear"
    if evidence["zigzag"] > 0.15:
        return f"the {name} are alike in pairs, so two may make one frame"
    return None


def _alike(lattice: Lattice) -> bool:
    """Whether each cell holds one band of ink, and the bands resemble each other."""
    widths = [end - start for start, end in lattice.axis.bands]
    same_size = len(widths) > 2 and max(widths) < 1.2 * min(widths)
    repeats = lattice.count == 1 or lattice.evidence["shapes_repeat"] > 0.45
    return not lattice.evidence["divided"] and (same_size or repeats)


def _convincing(lattice: Lattice) -> bool:
    """Whether its gutters are too many, or its cells too alike, to be chance."""
    if lattice.count == 1:
        return False
    cuts, evidence = len(lattice.depths()), lattice.evidence
    if cuts < 3 and lattice.kind != "even" and lattice.pitch < 24:
        return False
    if lattice.axis.shapes.at(round(lattice.pitch)) > 0.85:
        return True
    return evidence["shapes_repeat"] > (0.3 if cuts < 8 else 0) or evidence["seams"] > 1.5


def _given(axis: Axis, size: float) -> tuple[Lattice, Layout]:
    """Cells of the user's size, with spacing and margins only where gutters prove them."""
    count = round(axis.length / size)
    rounded = abs(axis.length / count - size) < (1 if size >= 64 or size % 1 else 1e-9)
    if rounded:
        plain = Lattice(axis, "fractional" if axis.length % count else "even", count, axis.length / count)
    else:
        plain = Lattice(axis, "spare", int(axis.length / size), size)
    if plain.severs() or axis.length != plain.count * size:
        found = max(propose(axis), key=lambda lattice: lattice.score)
        spacing = found.pitch - size
        parted = found.count > 1 and found.evidence["severed"] < 0.1
        if (
            parted
            and found.pitch % 1 == 0
            and 0 <= spacing <= max(2, size / 3)
            and not (rounded and spacing == 0)
        ):
            margin = found.origin + (spacing / 2 if found.kind in ("centred", "fitted") else 0)
            return found, (size, max(0, margin), spacing)
    return plain, (size, 0, 0)


def _misfit(reading: Reading) -> str | None:
    for lattice, side in zip(reading, ("right", "bottom")):
        over = lattice.axis.length - lattice.edges[-1]
        if over > 2 and any(lattice.axis.ink[-over:]):
            return f"cells of this size leave {over} px over at the {side}, with something drawn there"
    return None
