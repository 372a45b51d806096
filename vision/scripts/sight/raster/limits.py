"""How large an image may be, and the errors for one that is too large or damaged."""

from __future__ import annotations

from sight.errors import ImageError

MAX_BYTES = 250_000_000
MAX_PIXELS = 200_000_000  # a 16320x12240 phone photo just fits
MAX_SIDE = 250_000
MAX_PARTS = 1_000_000  # chunks, segments, frames or pages in one file
# The most frames, and pixels in all of them together, that are decoded. A tiny file can declare far more.
ANIMATION_LIMITS = 20_000, 4 * 10**9
VIDEO_LIMITS = 120_000, 250 * 10**9

CUT_SHORT = "it is cut short"
_SHRINK_IT = "Shrink or split it with another program first."


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise ImageError(f"the file is past the limit of {MAX_BYTES // 10**6} MB", _SHRINK_IT)


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ImageError(f"the image declares a size of {width}x{height}, so it has no pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} million pixels", _SHRINK_IT
        )
    if max(width, height) > MAX_SIDE:
        raise ImageError(f"{width}x{height} is past the limit of {MAX_SIDE:,} pixels a side", _SHRINK_IT)


def check_frames(frames: int, pixels_each: int, *, video: bool) -> None:
    most_frames, most_pixels = VIDEO_LIMITS if video else ANIMATION_LIMITS
    most = min(most_frames, most_pixels // pixels_each)
    if frames > most:
        raise ImageError(
            f"{frames:,} frames are past the limit of {most:,} for {'a video' if video else 'an animation'}"
            " of this size",
            "Cut out the part that matters, such as with `ffmpeg -ss START -t SECONDS -i IN part.mp4`.",
        )


def too_many_parts(format: str) -> ImageError:
    return ImageError(
        f"the {format.upper()} is past the limit of {MAX_PARTS:,} parts",
        "Save it again with another program.",
    )


def damaged(format: str, reason: str) -> ImageError:
    return ImageError(f"damaged {format.upper()}: {reason}", "Copy, download or save it again.")
