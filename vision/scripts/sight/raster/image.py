"""Decoded pixels."""

from __future__ import annotations

Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two exclusive
Color = tuple[int, int, int]

CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}


class Image:
    """Eight bits a channel, interleaved, one `bytes` a row. Rows may be shared, so none is changed."""

    __slots__ = ("height", "mode", "rows", "width")

    def __init__(self, width: int, height: int, mode: str, rows: list[bytes]) -> None:
        self.width = width
        self.height = height
        self.mode = mode
        self.rows = rows

    @property
    def channels(self) -> int:
        return CHANNELS[self.mode]

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height
