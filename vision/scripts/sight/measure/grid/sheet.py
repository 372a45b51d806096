"""Finds the grid of a sprite sheet or tile set."""

from __future__ import annotations

from heapq import nlargest
from math import exp

from sight.errors import UsageError
from sight.measure import planes
from sight.measure.grid.axis import Axis, read_axes, without_grid_lines
from sight.measure.grid.certainty import (
    axis_uncertainty,
    contradiction,
    grid_uncertainty,
    has_even_gutters,
    margin_uncertainty,
    montage_uncertainty,
    similar_cells,
    sparse_sheet_contradiction,
)
from sight.measure.grid.divisions import Division, Grid, Layout, whole
from sight.measure.grid.scores import pair_evidence, propose, score
from sight.measure.viewer import CHECKERBOARD_REASON, Checkerboard, find_backdrop, framed_picture
from sight.raster.image import Box, Image
from sight.raster.ops import crop
from sight.raster.rows import cut_rows

FINALISTS = 30
MAX_LISTED_ROWS = 500

# A penalty for each kind of division, in pixels: how much better than an even one it must centre frames.
_KIND_PENALTY = {"even": 0, "fractional": 0.7, "centred": 1, "spare": 1.3, "fitted": 2}


class Sheet:
    def __init__(self, image: Image) -> None:
        self.backdrop = find_backdrop(image)
        mask = self.backdrop.mask() if self.backdrop else b"\xff" * (image.width * image.height)
        mask = without_grid_lines(mask, image.width)
        self.rows = cut_rows(mask, image.width)
        self.axes = read_axes(image, mask)
        self.blank = 255 not in mask

    def occupied_columns(self, grid: Grid) -> list[list[int]]:
        """For each row of cells, the columns in which something is drawn."""
        noisy = self.backdrop is not None and self.backdrop.noisy

        def interiors(division: Division) -> list[tuple[int, int]]:
            # JPEG ringing, and the blur of resizing, spill from a frame into the next cell.
            inset = int(division.pitch / 8) if noisy else division.pitch % 1 > 0 and division.pitch > 4
            return [(start + inset, end - inset) for start, end in division.cells()]

        across, down = map(interiors, grid)
        bands = (planes.either(self.rows[top:bottom]) for top, bottom in down)
        return [[at for at, (left, right) in enumerate(across) if 255 in band[left:right]] for band in bands]


def find_grid(image: Image, cell: tuple[float, float] | None = None) -> dict[str, object]:
    return find_cells(image, cell)[0]


def find_cells(
    image: Image, cell: tuple[float, float] | None = None
) -> tuple[dict[str, object], list[tuple[int, int, Box]]]:
    """The grid, and the column, row and box of each occupied cell, in reading order."""
    if cell and (cell[0] > image.width or cell[1] > image.height):
        raise UsageError(f"the cell is larger than the picture, which is {image.width}x{image.height}")
    inner = framed_picture(image)
    if inner and cell and (cell[0] > inner[2] - inner[0] or cell[1] > inner[3] - inner[1]):
        inner = None
    origin = inner[:2] if inner else (0, 0)
    sheet = Sheet(crop(image, inner) if inner else image)
    grid, layouts, reason, other = _with_cell_size(sheet, cell) if cell else _best_grid(sheet)
    occupied = sheet.occupied_columns(grid)
    reason = reason or margin_uncertainty(grid, occupied)
    if inner:
        reason = reason or "the sheet was taken to be the area inside a frame"
    if isinstance(sheet.backdrop, Checkerboard):
        reason = reason or CHECKERBOARD_REASON
    result = {
        **_describe(grid, layouts),
        "margin": [_tidy(start + layout[1]) for start, layout in zip(origin, layouts)],
        "spacing": [_tidy(layout[2]) for layout in layouts],
        "cells": grid[0].count * grid[1].count,
        "occupied": sum(map(len, occupied)),
        "occupied_per_row": list(map(len, occupied[:MAX_LISTED_ROWS])),
        "background": sheet.backdrop.name if sheet.backdrop else "none",
        "certain": reason is None,
    }
    if inner:
        result["region"] = inner
    if reason:
        result["reason"] = reason
        result["alternative"] = other and _describe(other, _layouts(other))
    across, down = map(_extents, grid, layouts, origin)
    return result, [
        (column, row, (across[column][0], down[row][0], across[column][1], down[row][1]))
        for row, columns in enumerate(occupied)
        for column in columns
    ]


def _extents(division: Division, layout: Layout, origin: int) -> list[tuple[int, int]]:
    """Where each cell starts and ends, without the spacing between cells."""
    size, margin, spacing = layout
    cells = division.cells()
    if spacing:
        starts = (margin + index * (size + spacing) for index in range(division.count))
        cells = [(int(start + 0.5), min(int(start + size + 0.5), division.axis.length)) for start in starts]
    return [(origin + start, origin + end) for start, end in cells]


def _best_grid(sheet: Sheet) -> tuple[Grid, list[Layout], str | None, Grid | None]:
    """The grid, its layouts, why it is not certain, and the next best grid."""
    if sheet.blank:
        grid = whole(sheet.axes[0]), whole(sheet.axes[1])
        return grid, _layouts(grid), "the picture is blank", None
    probability, (grid, *others) = _rank(sheet)
    if squared := _squared(grid):
        return squared, _layouts(squared), "both square cells and longer cells fit", grid
    reason = grid_uncertainty(grid, probability, sheet.backdrop is not None)
    return (
        grid,
        _layouts(grid),
        reason or montage_uncertainty(grid, sheet.rows),
        others[0] if others else None,
    )


def _with_cell_size(
    sheet: Sheet, cell: tuple[float, float]
) -> tuple[Grid, list[Layout], str | None, Grid | None]:
    """As `_best_grid`, for a size that the user gave. It is checked against what the gutters show."""
    (across, wide), (down, high) = map(_from_cell_size, sheet.axes, cell)
    grid = across, down
    found, _, doubt, _ = _best_grid(sheet)
    reason = _leftover_reason(grid) or sparse_sheet_contradiction(grid, sheet.rows)
    if sheet.blank or (found[0].count, found[1].count) == (across.count, down.count):
        return grid, [wide, high], reason, None
    return grid, [wide, high], reason or contradiction(grid, found, doubt is None), found


def _describe(grid: Grid, layouts: list[Layout]) -> dict[str, object]:
    return {"columns": grid[0].count, "rows": grid[1].count, "cell": [_tidy(one[0]) for one in layouts]}


def _layouts(grid: Grid) -> list[Layout]:
    layouts = [division.layout() for division in grid]
    if grid[0].pitch == grid[1].pitch and min(spacing for _, _, spacing in layouts) == 0:
        size, _, spacing = min(layouts)  # spacing that shows on one axis holds for both
        return [(size, margin, spacing) for _, margin, _ in layouts]
    return layouts


def _tidy(value: float) -> float:
    return int(value) if value % 1 == 0 else round(value, 2)


def _rank(sheet: Sheet) -> tuple[float, list[Grid]]:
    """The best grid's probability, then that grid and the best one with other numbers of cells."""
    xs, ys = (_finalists(axis) for axis in sheet.axes)
    scored = [(x.score + y.score + score(pair_evidence(x, y)), (x, y)) for x in xs for y in ys]
    scored.sort(key=lambda entry: -entry[0])
    odds: dict[tuple[int, int], float] = {}
    best: dict[tuple[int, int], Grid] = {}
    for value, grid in scored:
        counts = grid[0].count, grid[1].count
        odds[counts] = odds.get(counts, 0) + exp(value - scored[0][0])
        best.setdefault(counts, grid)
    leaders = nlargest(2, odds, key=odds.__getitem__)
    grids = [(_simplest(best[counts][0], xs), _simplest(best[counts][1], ys)) for counts in leaders]
    total = sum(odds.values())
    if similar_cells(grids[0][0]) and similar_cells(grids[0][1]):  # ignore grids that only merge these cells
        squared = {counts: _squared(grid) for counts, grid in best.items()}
        total -= sum(
            odds[counts]
            for counts, one in squared.items()
            if one and (one[0].count, one[1].count) == leaders[0]
        )
    return odds[leaders[0]] / total, grids


def _finalists(axis: Axis) -> list[Division]:
    """The best divisions. If even gutters separate frames of one size, uncertain divisions are dropped."""
    divisions = propose(axis)
    if any(has_even_gutters(division) for division in divisions):
        divisions = [one for one in divisions if one.count > 1 and not axis_uncertainty(one, "cells")]
    return nlargest(FINALISTS, divisions, key=lambda division: division.score)


def _squared(grid: Grid) -> Grid | None:
    """The grid with its long cells split into squares, or None if that would cut through ink."""
    across, down = grid
    if across.count == down.count == 1:
        return None
    if across.splits_into(down.pitch):
        return across.divided(round(across.pitch / down.pitch)), down
    if down.splits_into(across.pitch):
        return across, down.divided(round(down.pitch / across.pitch))
    return None


def _simplest(found: Division, others: list[Division]) -> Division:
    """Wide gutters fit many divisions with the same cell count. Picks the simplest, as an artist would."""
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

    def penalty(division: Division) -> float:
        drift = division.evidence["drift"] * division.pitch
        size, _, spacing = division.layout()
        usual_tiles = 0 < spacing <= 2 and size % 8 == 0
        if division.kind != "even" and (usual_tiles or division.tile_spacing()[1]):
            return drift + 0.3 * (1 + division.pitch / 32)
        unused = abs(division.axis.length - division.count * division.pitch)
        return drift + _KIND_PENALTY[division.kind] * (1 + division.pitch / 32) + 0.3 * unused

    return min(similar, key=penalty, default=found)


def _from_cell_size(axis: Axis, size: float) -> tuple[Division, Layout]:
    """The division for a cell size that the user gave. Spacing and margins are added if gutters show them."""
    count = round(axis.length / size)
    rounded = abs(axis.length / count - size) < (1 if size >= 64 or size % 1 else 1e-9)
    if rounded:
        plain = Division(axis, "fractional" if axis.length % count else "even", count, axis.length / count)
    else:
        plain = Division(axis, "spare", int(axis.length / size), size)
    if plain.severed() or axis.length != plain.count * size:
        ranked = sorted(propose(axis), key=lambda division: -division.score)
        for found in ranked:
            spacing = found.pitch - size
            sized = found.pitch % 1 == 0 and 0 <= spacing <= max(2, size / 3) and (spacing or not rounded)
            separated = found.severed() <= plain.severed() / 3 + 0.03
            if sized and separated and found.count == ranked[0].count > 1:
                margin = found.origin + (spacing / 2 if found.kind in ("centred", "fitted") else 0)
                hard_margin, hard_spacing = found.tile_spacing()
                return found, (size, hard_margin if hard_spacing == spacing > 0 else max(0, margin), spacing)
    return plain, (size, 0, 0)


def _leftover_reason(grid: Grid) -> str | None:
    for division, side in zip(grid, ("right", "bottom")):
        over = division.axis.length - division.edges[-1]
        if over > 2 and any(division.axis.ink[-over:]):
            return f"cells of this size leave {over} px over at the {side}, with something drawn there"
    return None
