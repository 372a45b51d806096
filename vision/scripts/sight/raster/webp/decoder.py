"""A WebP's frames to pixels. Only the colour of a lossy one needs a converter."""

from __future__ import annotations

from functools import partial

from sight.raster import ops
from sight.raster.compose import CLEAR, KEEP, Patch
from sight.raster.image import Image
from sight.raster.lanes import Bytewise
from sight.raster.rows import cut_rows, interleave, map_rows
from sight.raster.webp.entropy import not_valid
from sight.raster.webp.lossless import decode_stream
from sight.raster.webp.structure import LOSSY, Webp, WebpFrame, container

_LOSSLESS_HEADER_BYTES = 5
_FROM_LEFT, _FROM_ABOVE = 1, 2  # 3 is a gradient


def decode_webp(data: bytes) -> Image:
    """The first frame, on the whole canvas."""
    webp = Webp(data)
    return _on_canvas(_decode(webp.first, webp.has_alpha), webp)


def decode_webp_alpha(data: bytes) -> Image:
    webp = Webp(data)
    if webp.first.lossless:
        return ops.alpha_plane(decode_webp(data))
    return _on_canvas(Image(*webp.first.size, "L", _lossy_alpha(webp.first)), webp)


def webp_patches(data: bytes) -> list[Patch]:
    return [
        Patch(
            frame.box,
            frame.milliseconds / 1000,
            frame.blends and frame.has_alpha,
            CLEAR if frame.cleared_after else KEEP,
            partial(_decode, frame, frame.has_alpha),
        )
        for frame in Webp(data).frames()
    ]


def _decode(frame: WebpFrame, with_alpha: bool) -> Image:
    if frame.lossless:
        order = (2, 1, 0, 3) if with_alpha else (2, 1, 0)
        stored = decode_stream(frame.lossless[_LOSSLESS_HEADER_BYTES:], *frame.size)
        rows = map_rows(lambda row: interleave([row[index::4] for index in order]), stored)
        return Image(*frame.size, "RGBA"[: len(order)], rows)
    from sight.raster.foreign.converters import Job, convert

    # Send only the frame, because few converters read animations and some apply the orientation.
    image = convert(Job("webp", container([(LOSSY, frame.lossy)]), frame.size))
    return ops.with_alpha(image, _lossy_alpha(frame)) if with_alpha else ops.to_mode(image, "RGB")


def _on_canvas(image: Image, webp: Webp) -> Image:
    if image.size == webp.size:
        return image
    (width, height), (left, top, _, bottom) = webp.size, webp.first.box
    blank, margin = bytes(width * image.channels), bytes(left * image.channels)
    rows = [blank] * height
    rows[top:bottom] = [(margin + row).ljust(len(blank), b"\0") for row in image.rows]
    return Image(width, height, image.mode, rows)


def _lossy_alpha(frame: WebpFrame) -> list[bytes]:
    width, height = frame.size
    if not frame.alpha:
        return [b"\xff" * width] * height
    compression, prediction = frame.alpha[0] & 3, frame.alpha[0] >> 2 & 3
    if compression == 1:
        rows = map_rows(lambda row: row[1::4], decode_stream(frame.alpha[1:], width, height))
    elif compression == 0 and len(frame.alpha) > width * height:
        rows = cut_rows(frame.alpha[1 : 1 + width * height], width)
    else:
        raise not_valid()
    if not prediction:
        return rows
    bytewise = Bytewise(width)
    done = [bytewise.running_sum(rows[0], 1)]
    for row in rows[1:]:
        above = done[-1]
        if prediction == _FROM_LEFT:
            done.append(bytewise.running_sum(bytewise.add_rows(row, above[:1]), 1))
        else:
            done.append(bytewise.add_rows(row, above) if prediction == _FROM_ABOVE else _gradient(row, above))
    return done


def _gradient(residuals: bytes, above: bytes) -> bytes:
    if residuals.count(0) == len(residuals):
        return above
    row, left, corner = bytearray(), 0, 0
    for residual, up in zip(residuals, above):
        guess = left + up - corner
        left, corner = (residual + (0 if guess < 0 else 255 if guess > 255 else guess)) & 255, up
        row.append(left)
    return bytes(row)
