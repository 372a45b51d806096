"""The frames of an animation or a video, and when each is shown. Frames are numbered from 1."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator
from itertools import accumulate

from sight.raster import limits, ops
from sight.raster.compose import Patch, compose
from sight.raster.image import VIDEO_FORMATS, Header, Image
from sight.raster.reduce import Reducer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sight.raster.foreign.video import Video

# Browsers show a frame that asks for 10 ms or less for 100 ms, and files are made to look right in them.
_TOO_BRIEF, _INSTEAD = 0.0105, 0.1


class Animation:
    """A GIF, APNG or WebP. `numbers` are the frames that are played: all but an APNG's fallback picture."""

    def __init__(self, data: bytes, header: Header) -> None:
        limits.check_frames(header.frames, header.width * header.height, video=False)
        self._header = header
        try:
            self._patches = _read_patches(data, header.format)
        except (struct.error, IndexError):
            raise limits.damaged(header.format, "the header of a frame is cut short or not valid") from None
        delays = [patch.seconds for patch in self._patches]
        self.numbers = range(2 if delays[0] < 0 else 1, len(delays) + 1)
        shown = (0 if delay < 0 else _INSTEAD if delay < _TOO_BRIEF else delay for delay in delays)
        self.times = [0.0, *accumulate(shown)]  # frame N is shown from times[N - 1] to times[N]

    def frames(self, numbers: Collection[int]) -> Iterator[Image]:
        """These frames, upright, in the order of the file."""
        for image in self._canvases(numbers):
            opaque = not self._header.has_alpha and ops.is_opaque(image)
            yield ops.to_mode(image, "RGB") if opaque else image

    def reduced(self, factor: int) -> Iterator[Image]:
        """Every frame that is played, as RGB, `factor` times smaller. `factor` is a power of 2."""
        return map(Reducer(factor).reduce, self._canvases(self.numbers))

    def _canvases(self, numbers: Collection[int]) -> Iterator[Image]:
        header = self._header
        size = (header.height, header.width) if header.orientation >= 5 else (header.width, header.height)
        try:
            for image in compose(self._patches, size, {number - 1 for number in numbers}):
                yield ops.upright(image, header.orientation)
        except (struct.error, IndexError):
            raise limits.damaged(header.format, "a frame's pixel data is cut short or not valid") from None


def open_frames(data: bytes, header: Header) -> Animation | Video:
    """Both kinds have `numbers`, `times`, `frames` and `reduced`."""
    if header.format in VIDEO_FORMATS:
        from sight.raster.foreign.video import open_video

        return open_video(data)
    return Animation(data, header)


def _read_patches(data: bytes, format: str) -> list[Patch]:
    if format == "gif":
        from sight.raster.gif.decoder import gif_patches

        return gif_patches(data)
    if format == "webp":
        from sight.raster.webp.decoder import webp_patches

        return webp_patches(data)
    from sight.raster.png.animation import png_patches

    return png_patches(data)
