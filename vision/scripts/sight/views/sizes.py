"""The sizes that nearly every endpoint takes."""

from __future__ import annotations

UNTOUCHED_SIDE = 2048
FITTED_SIDE = 1600
TOO_SMALL_SIDE = 28  # one patch of Qwen and GLM models, which fail on less
PADDED_SIDE = 32
MOST_ENLARGED = 4
# The strictest common limit is 4 MB a request, counted after base64 has added a third.
BYTE_BUDGET = 2_900_000


def fitting_scale(size: tuple[int, int], side: int) -> float:
    return side / max(size)


def scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
