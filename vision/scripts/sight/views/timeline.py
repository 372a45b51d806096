"""The frames of an animation or a video that are worth showing to a model, and what was left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sight.errors import ImageError
from sight.measure.motion.keyframes import Keyframes, choose_keyframes
from sight.raster import ops
from sight.raster.image import Image
from sight.views.boxes import parse_box
from sight.views.source import Source

_COMPARED_SIDE = 480  # frames are compared at most this large; a changed digit still shows at 1080p
_POINTER_SIDE = 48  # pixels that a moving pointer spans, up to a recording that is 1152 wide


class TimedFrame(NamedTuple):
    number: int  # from 1, as `--page` counts
    seconds: float  # when it appears
    image: Image  # upright and masked; it may have transparency


class Timeline(NamedTuple):
    frames: list[TimedFrame]
    total: int
    duration: float
    skipped_changes: int  # frames that show something that no chosen frame does
    note: str


def choose_frames(source: Source, most: int, region: str | None = None) -> Timeline:
    """At most `most` frames of a `moving` source, in order. Only changes inside `region` count."""
    clip, header = source.open_frames(), source.header
    side = max(header.width, header.height)
    factor = min(4, 1 << (side // 128).bit_length())  # the mean of 4 by 4 pixels hides dithering
    while side > _COMPARED_SIDE * factor and factor < 256:
        factor *= 2
    pointer = min(side / 8, max(_POINTER_SIDE, side / 24)) / factor
    decoded = 0

    def in_cells(text: str) -> tuple[int, int, int, int]:
        left, top, right, bottom = parse_box(text, header.width, header.height)
        return left // factor, top // factor, -(-right // factor), -(-bottom // factor)

    def compared() -> Iterator[tuple[int, float, Image]]:
        nonlocal decoded
        masks, box = list(map(in_cells, source.page_masks)), region and in_cells(region)
        for decoded, image in enumerate(clip.reduced(factor), 1):
            for mask in masks:  # a change that will be blacked out must not win a place
                image = ops.fill(image, mask)
            number = clip.numbers[decoded - 1]
            yield number, clip.times[number - 1], ops.crop(image, box) if box else image
        if not decoded:
            raise ImageError("it holds no frame that can be decoded")

    with source.named_errors():
        keyframes = choose_keyframes(compared(), most, round(pointer))
        images = list(clip.frames(keyframes.numbers))
    frames = [
        TimedFrame(number, round(clip.times[number - 1], 3), source.apply_masks(image))
        for number, image in zip(keyframes.numbers, images)
    ]
    duration = round(clip.times[-1], 3)
    note = _describe(keyframes, header.frames, duration)
    if decoded < len(clip.numbers):
        note += f"; only {decoded} frames could be decoded, so times may be early"
    return Timeline(frames, header.frames, duration, keyframes.skipped, note)


def _describe(keyframes: Keyframes, total: int, duration: float) -> str:
    numbers = keyframes.numbers
    if len(numbers) == total:
        return f"all {total} frames ({duration:g} s)"
    left_out = []
    if keyframes.skipped:
        left_out.append(f"{keyframes.skipped} more where the picture changes")
    if keyframes.minor:
        left_out.append(f"{keyframes.minor} with only a small change, such as a pointer, spinner or counter")
    listed = f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))} of {total} ({duration:g} s)"
    return f"{listed}; skipped {', and '.join(left_out) or 'only frames that look the same as these'}"
