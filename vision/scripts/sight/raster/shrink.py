"""A JPEG to a smaller, upright JPEG, without the detour through RGB."""

from __future__ import annotations

from sight.raster import ops
from sight.raster.decode import decode, read_sound_header
from sight.raster.image import Image
from sight.raster.jpeg.decoder import BLOCK_SIZES, decode_planes, plane_size
from sight.raster.jpeg.encoder import encode_jpeg, encode_planes
from sight.raster.jpeg.structure import Jpeg
from sight.raster.limits import check_size
from sight.raster.resize import resample, resize
from sight.raster.rows import columns


def shrink_jpeg(data: bytes, width: int, height: int, quality: int = 85) -> tuple[bytes, Image]:
    """A JPEG of the given upright size with no metadata, and its luma."""
    check_size(width, height)
    orientation = read_sound_header(data).orientation
    jpeg = Jpeg(data)
    if not jpeg.is_ordinary or jpeg.colors not in ("grey", "ycc"):
        image = resize(decode(data, at_least=max(width, height)), width, height)
        return encode_jpeg(image, quality), ops.to_mode(image, "L")
    transposed, mirrored, upside_down = ops.UPRIGHT_STEPS[orientation]
    stored = (height, width) if transposed else (width, height)
    halved = ((stored[0] + 1) // 2, (stored[1] + 1) // 2)
    targets = [stored, halved, halved][: len(jpeg.components)]
    planes = decode_planes(jpeg, [_block_size(jpeg, index, *target) for index, target in enumerate(targets)])
    for index, (across, down) in enumerate(targets):
        # Resizing leaves the plane transposed, which is what a sideways photo needs.
        rows = resample(columns(resample(planes[index], down)), across)
        rows = rows if transposed else columns(rows)
        rows = [row[::-1] for row in rows] if mirrored else rows
        planes[index] = rows[::-1] if upside_down else rows
    return encode_planes(planes, quality), Image(width, height, "L", planes[0])


def _block_size(jpeg: Jpeg, index: int, width: int, height: int) -> int:
    """The smallest at which a plane still has that many pixels."""
    for size in BLOCK_SIZES:
        plane_width, plane_height = plane_size(jpeg, index, size)
        if plane_width >= width and plane_height >= height:
            break
    return size
