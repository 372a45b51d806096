"""Pairing two lists so that the pairs' scores add up to the most: the Hungarian method."""

from __future__ import annotations

import math
from collections.abc import Sequence


def best_pairs(scores: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """(row, column) pairs, as many as the shorter side has entries."""
    if not scores or not scores[0]:
        return []
    if len(scores) > len(scores[0]):
        return sorted((row, column) for column, row in best_pairs(list(zip(*scores))))
    width = len(scores[0])
    row_price, column_price = [0.0] * len(scores), [0.0] * (width + 1)
    owner = [-1] * (width + 1)  # the extra column holds the row that is being placed
    for row in range(len(scores)):
        owner[width], column = row, width
        slack, previous, reached = [math.inf] * width, [width] * width, {width}
        while owner[column] >= 0:  # grow the cheapest path until it meets a free column
            holder = owner[column]
            waiting = [other for other in range(width) if other not in reached]
            for other in waiting:
                cost = -scores[holder][other] - row_price[holder] - column_price[other]
                if cost < slack[other]:
                    slack[other], previous[other] = cost, column
            column = min(waiting, key=lambda other: (slack[other], owner[other] >= 0))
            step = slack[column]
            for other in reached:
                row_price[owner[other]] += step
                column_price[other] -= step
            for other in waiting:
                slack[other] -= step
            reached.add(column)
        while column != width:
            owner[column] = owner[previous[column]]
            column = previous[column]
    return sorted((row, column) for column, row in enumerate(owner[:width]) if row >= 0)
