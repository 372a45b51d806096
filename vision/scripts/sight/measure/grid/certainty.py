"""When a grid is certain, and what to say when it is not."""

from __future__ import annotations

from sight.measure.grid.axis import Axis
from sight.measure.grid.divisions import Division, Reading

SURE = 0.9  # the share of all the odds that a certain reading must hold
SURE_IF_ALIKE = 0.55  # where the frames are whole and resemble each other
MAX_STRETCH = 3  # of a cell's long side to its short one


def grid_doubt(reading: Reading, share: float, has_background: bool) -> str | None:
    """Why the reading is not certain. Good odds are not enough: gutters must show every cut."""
    across, down = reading
    if across.count == down.count == 1:
        return "no repeating cells were found: a single picture, or tiles that join without seams"
    if not has_background:
        return "no background shows between the cells, so the grid is read from seams and repetition"
    stretch = max(across.pitch, down.pitch) / min(across.pitch, down.pitch)
    for lattice, other, name in ((across, down, "columns"), (down, across, "rows")):
        doubt = axis_doubt(lattice, name) if lattice.count > 1 else None
        if doubt:
            return doubt
        borrows = stretch < 1.2 and lattice.kind == other.kind  # square cells vouch for both axes
        if lattice.count > 1 and not (_convincing(lattice) or (borrows and _convincing(other))):
            return f"the {name} are few and unlike, so the gaps between them may be chance"
    unused = [lattice.evidence.get("blank_after", 0) for lattice in reading]
    if min(unused) > 0 and (1 - unused[0]) * (1 - unused[1]) < 0.4:
        return "most of the sheet is blank, and its few drawings may each span several tiles"
    if stretch > MAX_STRETCH:
        return "the cells would be long and thin, more like lines of text or stripes than frames"
    needed = SURE_IF_ALIKE if alike(across) and alike(down) else SURE
    return "another grid fits nearly as well" if share < needed else None


def axis_doubt(lattice: Division, name: str) -> str | None:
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


def parts_plainly(lattice: Division) -> bool:
    if lattice.count == 1 or lattice.kind not in ("even", "fractional") or axis_doubt(lattice, "cells"):
        return False
    return not lattice.evidence["divided"] and _same_size(lattice.axis, 2)


def alike(lattice: Division) -> bool:
    """Whether each cell holds one band of ink, and the bands resemble each other."""
    repeats = lattice.count == 1 or lattice.evidence["shapes_repeat"] > 0.45
    return not lattice.evidence["divided"] and (repeats or _same_size(lattice.axis, 3))


def _same_size(axis: Axis, at_least: int) -> bool:
    widths = [end - start for start, end in axis.bands]
    return len(widths) >= at_least and max(widths) < 1.2 * min(widths)


def _convincing(lattice: Division) -> bool:
    """Whether its gutters are too many, or its cells too alike, to be chance."""
    if lattice.count == 1:
        return False
    cuts, evidence = len(lattice.depths()), lattice.evidence
    if cuts < 3 and lattice.kind != "even" and lattice.pitch < 24:
        return False
    if parts_plainly(lattice) or lattice.axis.shapes.at(round(lattice.pitch)) > 0.85:
        return True
    return evidence["shapes_repeat"] > (0.3 if cuts < 8 else 0) or evidence["seams"] > 1.5
