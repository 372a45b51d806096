"""Restores the blocks that their own children cut apart: a card by its header, a menu by its chosen row."""

from __future__ import annotations

from collections import Counter, defaultdict

from sight.measure.layout.outlines import CORNER_SIDES
from sight.measure.layout.parts import BOTTOM, LEFT, RIGHT, TOP, LayoutBlock
from sight.raster.boxes import box_area, enclosing, shared_area

SLACK = 2  # pixels by which edges that line up may differ
ROUNDED = 2.5  # the smallest radius that counts as one
THICKEST_BAR = 20  # CSS pixels


def join_blocks(blocks: list[LayoutBlock], size: tuple[int, int], scale: int) -> list[LayoutBlock]:
    members: set[LayoutBlock] = set()
    merged: set[LayoutBlock] = set()
    for start in (LEFT, TOP):  # cells into rows, then rows into a card or a table
        for chain in _chains([block for block in blocks if block not in members], start):
            if group := _group(chain, start, size, scale):
                members.update(chain)
                merged.update(_merged_members(group, chain, start, scale))
                blocks = [group, *blocks]
    blocks = [block for block in blocks if block not in merged]
    _settle_shared_borders(blocks)
    return blocks


def _is_rounded(block: LayoutBlock, side: int) -> bool:
    return all(radius >= ROUNDED for radius, sides in zip(block.radii, CORNER_SIDES) if side in sides)


def _chains(blocks: list[LayoutBlock], start: int) -> list[list[LayoutBlock]]:
    """Runs of touching blocks that line up: downwards if `start` is TOP, else to the right."""
    end, flanks = start + 2, (1 - start, 3 - start)
    ends: dict[int, list[list[LayoutBlock]]] = defaultdict(list)
    chains = []
    for block in sorted(blocks, key=lambda block: block.inner[start]):
        if block.irregular or _is_rounded(block, start):
            reach = range(0)
        else:
            reach = range(block.box[start] - 1, block.inner[start] + 1)
        for chain in (chain for place in reach for chain in ends[place]):
            last = chain[-1]
            if all(abs(last.box[side] - block.box[side]) <= SLACK for side in flanks):
                ends[last.box[end]].remove(chain)
                chain.append(block)
                break
        else:
            chain = [block]
            chains.append(chain)
        if not block.irregular and not _is_rounded(block, end):
            ends[block.box[end]].append(chain)
    return [chain for chain in chains if len(chain) > 1]


def _group(chain: list[LayoutBlock], start: int, size: tuple[int, int], scale: int) -> LayoutBlock | None:
    """The block around a chain, if a common outline or a fill that resumes shows that there is one."""
    first, last, end, flanks = chain[0], chain[-1], start + 2, (1 - start, 3 - start)
    box = enclosing([block.box for block in chain])
    if box[flanks[1]] - box[flanks[0]] == size[1 - start]:  # the bands or columns of the page itself
        return None
    areas: Counter[bytes] = Counter()
    for block in chain:
        areas[block.fill.color] += box_area(block.box)
    main = [block for block in chain if block.fill.color == areas.most_common(1)[0][0]]
    rounded = _is_rounded(first, start) and (_is_rounded(last, end) or box[end] == size[start])
    framed = all(block.borders[side] for block in chain for side in flanks)
    resumes = start == TOP and len(main) > 1 and last in main and box[BOTTOM] == size[1]
    if not (rounded or framed or resumes):
        return None
    group = LayoutBlock(box, (last if _is_bar(chain, start, scale) else main[0]).fill)
    group.shadow = last.shadow
    group.borders = [(first if side == start else last).borders[side] for side in range(4)]
    group.radii = [(first if start in sides else last).radii[i] for i, sides in enumerate(CORNER_SIDES)]
    return group


def _is_bar(chain: list[LayoutBlock], start: int, scale: int) -> bool:
    """A progress bar, whose track shows at its right end."""
    plain = not any(chain[0].borders[RIGHT:BOTTOM])
    return start == LEFT and plain and chain[0].height <= THICKEST_BAR * scale


def _merged_members(
    group: LayoutBlock, chain: list[LayoutBlock], start: int, scale: int
) -> list[LayoutBlock]:
    """The members that are only the group showing through. The others lose what is now the group's."""
    alike = [block for block in chain if block.fill.color == group.fill.color]
    for block in chain:
        block.shadow = False
        for side in range(4):
            if group.borders[side] and abs(block.box[side] - group.box[side]) <= SLACK:
                width = abs(block.box[side] - block.inner[side]) if side in (LEFT, RIGHT) else 0
                block.radii = [
                    max(0, r - width * (side in sides)) for r, sides in zip(block.radii, CORNER_SIDES)
                ]
                block.drop_border(side)
    if _is_bar(chain, start, scale):
        return alike
    return [block for block in alike if start == TOP and len(alike) > 1 and not any(block.borders[TOP::2])]


def _settle_shared_borders(blocks: list[LayoutBlock]) -> None:
    """A line between two blocks is found by both. It stays with one that it surrounds, else the smaller."""
    owners: dict[tuple[int, int], list[LayoutBlock]] = defaultdict(list)
    for block in sorted(blocks, key=lambda block: (not all(block.borders), box_area(block.box))):
        for side in range(4):
            if not block.borders[side]:
                continue
            place = min(block.box[side], block.inner[side])
            rivals = owners[side % 2, place]
            if not all(block.borders) and any(shared_area(block.box, other.box) for other in rivals):
                block.drop_border(side)
            else:
                rivals.append(block)
