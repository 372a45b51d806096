"""Shrinks a JPEG and turns it upright without converting it to RGB, which is faster."""

from __future__ import annotations

from math import ceil

from sight.raster import ops
from sight.raster.decode import decode
from sight.raster.image import Image
from sight.raster.jpeg.decoder import BLOCK_SIZES, decode_planes, plane_extent
from sight.raster.jpeg.encoder import encode_jpeg, encode_planes
from sight.raster.jpeg.structure import Jpeg
from sight.raster.resize import resample, resize
from sight.raster.rows import columns


def shrink_planes(
    data: bytes, orientation: int, width: int, height: int, quality: int
) -> tuple[bytes, Image]:
    jpeg = Jpeg(data)
    if not jpeg.is_ordinary or jpeg.colors not in ("grey", "ycc"):
        image = resize(decode(data, at_least=max(width, height)), width, height)
        return encode_jpeg(image, quality), ops.to_mode(image, "L")
    transposed, mirrored, upside_down = ops.UPRIGHT_STEPS[orientation]
    stored_width, stored_height = (height, width) if transposed else (width, height)
    reverse_rows, reverse_columns = (mirrored, upside_down) if transposed else (upside_down, mirrored)
    shares = [1, 0.5, 0.5][: len(jpeg.components)]  # of the new size: chroma has half
    targets = [(stored_width * share, stored_height * share) for share in shares]
    sizes = [_block_size(jpeg, index, *target) for index, target in enumerate(targets)]
    planes = decode_planes(jpeg, sizes)
    for index, (across, down) in enumerate(targets):
        plane_width, plane_height = plane_extent(jpeg, index, sizes[index])
        rows = _fit(planes[index], plane_height, down, reverse_rows)
        rows = _fit(columns(rows), plane_width, across, reverse_columns)
        planes[index] = rows if transposed else columns(rows)  # a sideways photo needs no second transpose
    return encode_planes(planes, quality), Image(width, height, "L", planes[0])


def _fit(lines: list[bytes], before: float, after: float, reverse: bool) -> list[bytes]:
    """Resample a picture that spans `before` lines to span `after`. Both may be fractional."""
    start, count = len(lines) - before if reverse else 0, ceil(after)
    return resample(lines[::-1] if reverse else lines, count, (start, start + before * count / after))


def _block_size(jpeg: Jpeg, index: int, width: float, height: float) -> int:
    """Return the smallest block size at which the plane decodes to at least `width` by `height`."""
    for size in BLOCK_SIZES:
        plane_width, plane_height = plane_extent(jpeg, index, size)
        if plane_width >= width and plane_height >= height:
            break
    return size
