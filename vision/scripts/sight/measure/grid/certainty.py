"""When a grid is certain, and what to say when it is not."""

from __future__ import annotations

from sight.measure.blobs import find_blobs, pack
from sight.measure.grid.axis import Axis
from sight.measure.grid.divisions import Division, Grid
from sight.raster.boxes import box_area

SURE = 0.9  # the probability that a grid needs to be certain
SURE_IF_ALIKE = 0.55  # the same, when the frames are in one piece and resemble each other
MAX_STRETCH = 3  # the largest aspect ratio of a cell in a certain grid
_MOST_MONTAGE_CELLS = 9
_SMALLEST_PICTURE = 100
_SPARSE = 0.3  # the largest share of ink on a sparse sheet
_CUT_SPRITES = "cuts at this cell size run through the sprites"


def grid_uncertainty(grid: Grid, probability: float, has_background: bool) -> str | None:
    """Why the grid is not certain, or None. Besides a high probability, every cut must be in a gutter."""
    across, down = grid
    if across.count == down.count == 1:
        return "no repeating cells were found: a single picture, or tiles that join without seams"
    if not has_background:
        return "no background shows between the cells, so the grid is estimated from edges and repetition"
    stretch = max(across.pitch, down.pitch) / min(across.pitch, down.pitch)
    for division, other, name in ((across, down, "columns"), (down, across, "rows")):
        reason = axis_uncertainty(division, name) if division.count > 1 else None
        if reason:
            return reason
        square = stretch < 1.2 and division.kind == other.kind  # then one clear axis is enough
        if division.count > 1 and not (_convincing(division) or (square and _convincing(other))):
            return f"the {name} are few and look different, so the gaps between them may be a coincidence"
    unused = [division.evidence.get("blank_after", 0) for division in grid]
    if min(unused) > 0 and (1 - unused[0]) * (1 - unused[1]) < 0.4:
        return "most of the sheet is blank, and its few drawings may each span several tiles"
    if stretch > MAX_STRETCH:
        return "the cells would be long and thin, more like lines of text or stripes than frames"
    needed = SURE_IF_ALIKE if similar_cells(across) and similar_cells(down) else SURE
    return "another grid fits nearly as well" if probability < needed else None


def contradiction(given: Grid, found: Grid, found_certain: bool) -> str | None:
    """Why the sheet does not bear out a cell size that the user gave, or None."""
    for mine, other in zip(given, found):
        # Tiles that touch are cut by any grid, so the cuts count only where another grid avoids the ink.
        if other.count > 1 and mine.severed() > other.severed() + 0.25:
            return _CUT_SPRITES
    if found_certain:
        return f"the gaps between the sprites show a grid of {found[0].count} by {found[1].count}"
    return None


def sparse_sheet_contradiction(given: Grid, ink: list[bytes]) -> str | None:
    """A few sprites show no grid of their own, but still show when a given one cuts them up."""
    axis = given[0].axis
    if sum(axis.ink) > _SPARSE * axis.length * axis.breadth:
        return None

    def is_cut(division: Division, start: int, end: int) -> bool:
        whole_tiles = start in division.edges and end in division.edges
        return not whole_tiles and any(start + 2 < cut < end - 2 for cut in division.cuts)

    pieces = find_blobs(map(pack, ink))
    cut_ink = sum(one.area for one in pieces if any(map(is_cut, given, one.box[:2], one.box[2:])))
    return _CUT_SPRITES if 2 * cut_ink > sum(axis.ink) else None


def margin_uncertainty(grid: Grid, occupied: list[list[int]]) -> str | None:
    """Artists leave cells blank at the end of a sheet. Blank cells at both ends may be a viewer's margin."""
    used = {column for row in occupied for column in row}, {at for at, row in enumerate(occupied) if row}
    for division, places, name in zip(grid, used, ("columns", "rows")):
        if places and min(places) > 0 and max(places) < division.count - 1:
            return f"the first and last {name} are blank, and may be a margin around the sheet"
    return None


def montage_uncertainty(grid: Grid, ink: list[bytes]) -> str | None:
    """A few large cells that hold whole pictures or pages of text are evenly spaced without being frames."""
    across, down = grid
    cells = across.count * down.count
    if cells > _MOST_MONTAGE_CELLS or min(across.pitch, down.pitch) < _SMALLEST_PICTURE:
        return None
    pieces = find_blobs(map(pack, ink))
    boxed = sum(piece.area for piece in pieces if piece.area > 0.8 * box_area(piece.box))
    filled = boxed > 0.8 * sum(piece.area for piece in pieces) and across.axis.detail > 4 * across.count
    if filled or len(pieces) > 12 * cells:
        return "the cells look like separate pictures or screenshots side by side, rather than frames"
    return None


def axis_uncertainty(division: Division, name: str) -> str | None:
    evidence = division.evidence
    if evidence["severed"]:
        return f"the {name} touch or overlap, so they are estimated from edges and repetition"
    if evidence["no_neighbours"]:
        return f"no two neighbouring {name} both have content, so the cell size is unclear"
    if evidence["ink_outside"]:
        return f"something is drawn outside the {name}"
    if evidence["divided"] > 0.5 and (evidence["gutters_inside"] > 0.5 or evidence["shapes_repeat"] < 0.5):
        return f"gaps also run inside the {name}, so frames may be in pieces or the grid may be finer"
    leftover = max(division.edges[0], division.axis.length - division.edges[-1]) / division.pitch
    if leftover > 0.9 or (leftover > 0.1 and (evidence["blank_after"] or evidence["blank_before"])):
        return f"the blank space beside the {name} may be a margin or empty cells"
    if division.origin < -division.pitch / 6 and division.count < 4:
        return f"the outer {name} would be cut short by the edge of the picture"
    if evidence["drift"] > 0.25:
        return f"the frames sit at different places in their {name}, so the cell size is unclear"
    if evidence["zigzag"] > 0.15:
        return f"the {name} repeat in pairs, so each pair may be one frame"
    return None


def has_even_gutters(division: Division) -> bool:
    even = division.count > 1 and division.kind in ("even", "fractional")
    if not even or axis_uncertainty(division, "cells"):
        return False
    return not division.evidence["divided"] and _same_size(division.axis, 2)


def similar_cells(division: Division) -> bool:
    """Whether each cell holds one band of ink, and the bands resemble each other."""
    repeats = division.count == 1 or division.evidence["shapes_repeat"] > 0.45
    return not division.evidence["divided"] and (repeats or _same_size(division.axis, 3))


def _same_size(axis: Axis, at_least: int) -> bool:
    widths = [end - start for start, end in axis.bands]
    return len(widths) >= at_least and max(widths) < 1.2 * min(widths)


def _convincing(division: Division) -> bool:
    """Whether there are enough gutters, or similar enough cells, to rule out a coincidence."""
    if division.count == 1:
        return False
    cuts, evidence = len(division.depths()), division.evidence
    if cuts < 3 and division.kind != "even" and division.pitch < 24:
        return False
    if has_even_gutters(division) or division.axis.shapes.at(round(division.pitch)) > 0.85:
        return True
    return evidence["shapes_repeat"] > (0.3 if cuts < 8 else 0) or evidence["seams"] > 1.5
