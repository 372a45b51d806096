"""A WebP's first frame to pixels. Only the colour of a lossy one needs a converter."""

from __future__ import annotations

from sight.raster import ops
from sight.raster.image import Image
from sight.raster.lanes import Bytewise
from sight.raster.rows import cut_rows, interleave, map_rows
from sight.raster.webp.entropy import not_valid
from sight.raster.webp.lossless import decode_stream
from sight.raster.webp.structure import LOSSY, Webp, container

_LOSSLESS_HEADER_BYTES = 5
_FROM_LEFT, _FROM_ABOVE = 1, 2  # 3 is a gradient


def decode_webp(data: bytes) -> Image:
    webp = Webp(data)
    width, height = webp.frame_size
    if webp.lossless:
        order = (2, 1, 0, 3) if webp.has_alpha else (2, 1, 0)
        stored = decode_stream(webp.lossless[_LOSSLESS_HEADER_BYTES:], width, height)
        rows = map_rows(lambda row: interleave([row[index::4] for index in order]), stored)
        return _on_canvas(Image(width, height, "RGBA"[: len(order)], rows), webp)
    from sight.raster.foreign.converters import Job, convert

    # Send only the frame, because few converters read animations and some apply the orientation.
    image = convert(Job("webp", container([(LOSSY, webp.lossy)]), webp.frame_size))
    image = ops.with_alpha(image, _lossy_alpha(webp)) if webp.has_alpha else ops.to_mode(image, "RGB")
    return _on_canvas(image, webp)


def decode_webp_alpha(data: bytes) -> Image:
    webp = Webp(data)
    if webp.lossless:
        return ops.alpha_plane(decode_webp(data))
    return _on_canvas(Image(*webp.frame_size, "L", _lossy_alpha(webp)), webp)


def _on_canvas(frame: Image, webp: Webp) -> Image:
    if frame.size == webp.size:
        return frame
    width, height = webp.size
    blank, margin = bytes(width * frame.channels), bytes(webp.left * frame.channels)
    rows = [blank] * height
    rows[webp.top : webp.top + frame.height] = [(margin + row).ljust(len(blank), b"\0") for row in frame.rows]
    return Image(width, height, frame.mode, rows)


def _lossy_alpha(webp: Webp) -> list[bytes]:
    width, height = webp.frame_size
    if not webp.alpha:
        return [b"\xff" * width] * height
    compression, prediction = webp.alpha[0] & 3, webp.alpha[0] >> 2 & 3
    if compression == 1:
        rows = map_rows(lambda row: row[1::4], decode_stream(webp.alpha[1:], width, height))
    elif compression == 0 and len(webp.alpha) > width * height:
        rows = cut_rows(webp.alpha[1 : 1 + width * height], width)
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
