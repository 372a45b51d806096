"""How large a picture may be: what nearly every endpoint takes, and what one model can resolve."""

from __future__ import annotations

UNTOUCHED_SIDE = 2048
FITTED_SIDE = 1600
PHOTO_SIDE = 2048
TOO_SMALL_SIDE = 28  # one patch of Qwen and GLM models, which fail on less
PADDED_SIDE = 32
MOST_ENLARGED = 4
# The strictest common limit is 4 MB a request, counted after base64 has added a third.
BYTE_BUDGET = 2_900_000


def fitting_scale(size: tuple[int, int], side: int) -> float:
    return side / max(size)


def scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


class PictureLimit:
    """The largest picture that a model reads without shrinking it. None means no such limit."""

    def __init__(self, long_side: int, short_side: int | None = None, pixels: int | None = None) -> None:
        self.long_side = long_side
        self.short_side = short_side
        self.pixels = pixels
        self.photo_side = long_side  # for a photo with no small text, where more detail only costs time

    def scale_for(self, size: tuple[int, int]) -> float:
        """The largest scale at which a picture of this size is within the limit. It may be over 1."""
        scales = [self.long_side / max(size)]
        if self.short_side:
            scales.append(self.short_side / min(size))
        if self.pixels:
            scales.append((self.pixels / (size[0] * size[1])) ** 0.5)
        return min(scales)

    def size_within(self, width: int, height: int) -> tuple[int, int]:
        """The size of a tile: `width` by `height`, or less if that is past the limit."""
        size = min(width, self.long_side), min(height, self.long_side)
        scale = min(1, self.scale_for(size))
        return int(size[0] * scale), int(size[1] * scale)


def as_limit(limit: PictureLimit | int | None, default_side: int) -> PictureLimit:
    """A number stands for the longest side."""
    return limit if isinstance(limit, PictureLimit) else PictureLimit(limit or default_side)
