"""Made-up pictures, the files that hold them, and Pillow as the oracle."""

import io
import random
import struct
import zlib

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageOps

from sight.raster.image import Image


def scene(width=61, height=43, mode="RGB", seed=0):
    """Gradients, saturated shapes and a noisy patch, with no symmetry; in RGBA, alpha of every kind."""
    chance = random.Random(seed)
    y, x = np.mgrid[:height, :width]
    pixels = np.dstack(
        [x * 255 // width, y * 255 // height, (x + y) * 3 % 256, np.minimum(255, x * 400 // width)]
    )
    patch = pixels[height // 2 :, : width // 3]
    patch[:] = np.random.default_rng(seed).integers(0, 256, patch.shape)
    picture = Pillow.fromarray(pixels.astype(np.uint8))
    for _ in range(6):
        left, top = chance.randrange(width), chance.randrange(height)
        color = tuple(chance.choice((0, 255)) for _ in range(4))
        ImageDraw.Draw(picture).ellipse((left, top, left + width // 3, top + height // 3), color)
    return picture if mode == "RGBA" else picture.convert("RGB").convert(mode)


def saved(picture, format, **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def exif(orientation=1, **tags):
    block = Pillow.Exif()
    block[0x112] = orientation
    if tags.get("gps"):
        block.get_ifd(0x8825)[1] = "N"
        block.get_ifd(0x8825)[27] = tags["gps"]
    return block.tobytes()


def opened(data):
    return ImageOps.exif_transpose(Pillow.open(io.BytesIO(data)))


def ours(picture):
    stride = picture.width * len(picture.mode)
    flat = picture.tobytes()
    return Image(*picture.size, picture.mode, [flat[at : at + stride] for at in range(0, len(flat), stride)])


def theirs(image):
    """Also checks that the image is well formed."""
    assert len(image.rows) == image.height
    assert {(type(row), len(row)) for row in image.rows} == {(bytes, image.width * image.channels)}
    return Pillow.frombytes(image.mode, image.size, b"".join(image.rows))


def difference(image, picture, mode="RGBA"):
    assert image.size == picture.size
    return abs(np.asarray(theirs(image).convert(mode), np.int16) - np.asarray(picture.convert(mode)))


def assert_same(image, picture):
    assert difference(image, picture).max() == 0


def png_chunk(name, contents):
    return struct.pack(">I", len(contents)) + name + contents + struct.pack(">I", zlib.crc32(name + contents))


def png_file(width, height, stream, depth=8, kind=2, interlaced=0, extra=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + extra
        + png_chunk(b"IDAT", zlib.compress(stream))
        + png_chunk(b"IEND", b"")
    )


def bmp_file(width, height, depth, pixels, method=0, extra=b"", header_bytes=40, colors=0):
    """`extra` is whatever follows the first 40 bytes of the header: masks or a palette."""
    header = struct.pack("<IiiHHII8xI4x", header_bytes, width, height, 1, depth, method, len(pixels), colors)
    start = 54 + len(extra)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + extra + pixels


def files_of_every_kind():
    """Small files that between them reach every decoder and header reader which needs no converter."""
    color, clear = scene(24, 18), scene(24, 18, "RGBA")
    frames = {"save_all": True, "append_images": [scene(24, 18, "RGBA", 1)]}
    runs = b"\3\1\0\3\1\0\1\0\0\0\0\2\2\1\4\1\0\1"
    return {
        "png": saved(color, "PNG", exif=exif(6)),
        "png palette": saved(color.quantize(9), "PNG", transparency=3),
        "png interlaced": png_file(4, 4, bytes(39), depth=16, kind=0, interlaced=1),
        "png animated": saved(clear, "PNG", **frames),
        "jpeg": saved(color, "JPEG", exif=exif(6, gps="x")),
        "jpeg restarts": saved(color, "JPEG", restart_marker_blocks=2, subsampling=1, optimize=True),
        "jpeg progressive": saved(color, "JPEG", progressive=True),
        "jpeg cmyk": saved(color.convert("CMYK"), "JPEG", progressive=True, restart_marker_blocks=3),
        "jpeg mpo": saved(color, "MPO", save_all=True, append_images=[color]),
        "gif": saved(color.quantize(16), "GIF", transparency=1, comment=b"x"),
        "gif animated": saved(color.quantize(4), "GIF", save_all=True, append_images=[color.quantize(7)]),
        "bmp": saved(color, "BMP"),
        "bmp palette": saved(color.convert("1"), "BMP"),
        "bmp masks": bmp_file(2, 2, 16, bytes(range(8)), 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        "bmp runs": bmp_file(6, 3, 8, runs, 1, bytes(range(8)), colors=2),
        "ico png": saved(clear, "ICO", sizes=[(16, 16)]),
        "ico bmp": saved(color.quantize(9), "ICO", sizes=[(16, 16)], bitmap_format="bmp"),
        "webp": saved(clear, "WEBP", lossless=True, exif=exif(3)),
        "webp palette": saved(color.quantize(4), "WEBP", lossless=True),
        "webp animated": saved(clear, "WEBP", lossless=True, **frames),
        "webp lossy": saved(clear, "WEBP"),
        "avif": saved(clear, "AVIF", exif=exif(5)),
        "tiff": saved(scene(4, 3), "TIFF", exif=exif(6), save_all=True, append_images=[scene(3, 2)]),
        "tiff big": saved(scene(4, 3), "TIFF", big_tiff=True),
        "svg": b'<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE svg [<!ENTITY a "red">]>'
        b'<svg width="1.5e1pt" viewBox="0 0 4 3"><style>a{fill:url(x)}</style>'
        b'<image href="data:image/svg+xml;base64,PHN2Zy8+" fill="&a;"/></svg>',
    }
