"""Decoded pixels, and the facts in a file's header."""

from __future__ import annotations

Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two exclusive
Color = tuple[int, int, int]

CHANNELS = {"L": 1, "RGB": 3, "RGBA": 4}
VIDEO_FORMATS = ("mp4", "mov", "webm", "mkv")


class Image:
    """Interleaved 8-bit pixels, one `bytes` per row. Images may share rows, so never change one in place."""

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


class Header:
    """The facts that can be read from a file without decoding its pixels.

    `width` and `height` are upright. `private`: it has private metadata (see `metadata`).
    `portable`: a still PNG or JPEG of a kind that every endpoint decodes.
    `moving`: an animation or a video, whose frames `raster.animation` reads.
    `damage`: what is wrong with the rest of the file, if reading the headers showed it.
    """

    def __init__(
        self,
        format: str,
        stored_width: int,
        stored_height: int,
        *,
        orientation: int = 1,
        has_alpha: bool = False,
        frames: int = 1,
        private: bool = False,
        portable: bool = False,
        damage: str = "",
    ) -> None:
        sideways = orientation >= 5
        self.format = format
        self.width = stored_height if sideways else stored_width
        self.height = stored_width if sideways else stored_height
        self.orientation = orientation
        self.has_alpha = has_alpha
        self.frames = frames
        self.pages = frames if format in ("pdf", "tiff") else 1
        self.moving = format in VIDEO_FORMATS or (frames > 1 and format in ("gif", "png", "webp"))
        self.private = private
        self.portable = portable
        self.damage = damage
