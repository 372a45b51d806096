"""ICC profiles built from published numbers, and Little CMS (through Pillow) as the oracle."""

import io
import struct

from PIL import Image, ImageCms

# The D50 XYZ of red, green and blue.
P3 = (0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)
ADOBE = (0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def _fixed(*values):
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def parametric(kind, *values):
    return b"para" + struct.pack(">4xH2x", kind) + _fixed(*values)


def sampled(*values):
    return b"curv" + struct.pack(f">4xI{len(values)}H", len(values), *values)


SRGB_CURVE = parametric(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)


def icc(name="Display P3", primaries=P3, curve=SRGB_CURVE, padding=0):
    text = name.encode("utf-16-be")
    tags = {b"desc": b"mluc" + struct.pack(">4xII4sII", 1, 12, b"enUS", len(text), 28) + text}
    for channel, point in zip((b"r", b"g", b"b"), primaries):
        tags[channel + b"XYZ"], tags[channel + b"TRC"] = b"XYZ \0\0\0\0" + _fixed(*point), curve
    table, body, start = b"", bytes(padding), 132 + 12 * len(tags)
    for tag, contents in tags.items():
        table += struct.pack(">4sII", tag, start + len(body), len(contents))
        body += contents + bytes(-len(contents) % 4)
    header = struct.pack(">I4xI12s12x4s28x", start + len(body), 0x04000000, b"mntrRGB XYZ ", b"acsp")
    return (
        (header + _fixed(0.9642, 1, 0.8249)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body
    )


def converted(color, source, target):
    """Without Little CMS's 8-bit shortcuts, which are a few levels off in dark channels."""
    picture = ImageCms.profileToProfile(
        Image.new("RGB", (1, 1), color),
        io.BytesIO(source),
        io.BytesIO(target),
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
        flags=ImageCms.Flags.NOOPTIMIZE,
    )
    return picture.getpixel((0, 0))
