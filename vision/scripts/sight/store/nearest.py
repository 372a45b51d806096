"""A quick first pass over many vectors, which uses only the sign of each of their numbers."""

from __future__ import annotations

import heapq
import sys
from array import array
from collections.abc import Sequence

# Signs are packed six to an ASCII character, so that SQLite can join those of all rows as text.
_BITS, _FIRST_CHARACTER = 6, 48
MAX_SIGNS = 384  # enough for a shortlist, and it keeps the pass as quick for longer vectors


def signs_of(vector: Sequence[float]) -> str:
    return "".join(
        chr(_FIRST_CHARACTER + sum(1 << bit for bit, number in enumerate(group) if number > 0))
        for group in _groups(vector)
    )


def shortlist(query: Sequence[float], signs: bytes, most: int) -> list[int]:
    """The positions of the vectors that are likely nearest to `query`. `signs` joins their `signs_of`."""
    scores = sign_scores(query, signs)
    return heapq.nlargest(most, range(len(scores)), key=scores.__getitem__)


def sign_scores(query: Sequence[float], signs: bytes) -> Sequence[int]:
    """For each vector, the size of the query's numbers whose signs it shares, in units of its own.

    One character of every vector is scored at once, by a table. The scores are then added as the
    16-bit lanes of one big integer, which Python does in a single step.
    """
    groups = _groups(query)
    count = len(signs) // len(groups)
    scale = 255 / (max(sum(map(abs, group)) for group in groups) or 1)
    lanes, total = bytearray(2 * count), 0
    for column, group in enumerate(groups):
        shared = [0.0]
        for number in group:
            shared = [one + max(-number, 0) for one in shared] + [one + max(number, 0) for one in shared]
        table = bytes(_FIRST_CHARACTER) + bytes(round(one * scale) for one in shared)
        lanes[::2] = signs[column :: len(groups)].translate(table.ljust(256, b"\0"))
        total += int.from_bytes(lanes, "little")
    scores = array("H", total.to_bytes(2 * count, "little"))
    if sys.byteorder == "big":
        scores.byteswap()
    return scores


def _groups(vector: Sequence[float]) -> list[Sequence[float]]:
    return [vector[start : start + _BITS] for start in range(0, min(len(vector), MAX_SIGNS), _BITS)]
