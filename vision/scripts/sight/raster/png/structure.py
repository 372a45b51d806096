"""Reads a PNG's chunks and compressed stream, without decoding pixels."""

from __future__ import annotations

import struct
import zlib

from sight.raster import limits
from sight.raster.image import Header
from sight.raster.limits import CUT_SHORT, damaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}

_DEPTHS = {GREY: (1, 2, 4, 8, 16), PALETTE: (1, 2, 4, 8), RGB: (8, 16), GREY_ALPHA: (8, 16), RGBA: (8, 16)}
_PICTURE_CHUNKS = set(
    b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP sBIT bKGD pHYs hIST cICP mDCV cLLI acTL fcTL fdAT".split()
)
_XMP_PREFIX = b"XML:com.adobe.xmp\0\0\0\0\0"  # not compressed, and in no stated language
_MAX_SOFTWARE_BYTES = 100
# Left, top, step across and step down of each pass.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_FEED_BYTES = 1 << 15  # zlib copies its unread input at every call, so it gets little at a time
_VERIFIED_BYTES = 1 << 20  # inflating everything would make sending a screenshot 25% slower
_BEST_DEFLATE_RATIO = 1032
_TOO_FEW_PIXELS = "it holds fewer pixels than it declares"
_BAND_BYTES = 1 << 17  # stays in the processor's cache


class Pass:
    """The pixels that are stored together: all of them, or one of the seven interlaced grids."""

    def __init__(self, png: Png, left: int, top: int, across: int, down: int) -> None:
        self.columns = range(left, png.width, across)
        self.rows = range(top, png.height, down)
        self.row_bytes = (len(self.columns) * png.depth * CHANNELS[png.kind] + 7) // 8


class Png:
    def __init__(self, data: bytes) -> None:
        self.data = data
        if data[12:16] == b"CgBI":
            raise damaged("png", "it is in the private variant that Xcode puts inside iOS apps")
        if len(data) < 33:
            raise damaged("png", CUT_SHORT)
        fields: tuple[int, ...] = struct.unpack_from(">IIBBHB", data, 16)
        self.width, self.height, self.depth, self.kind, methods, self.interlaced = fields
        known = self.depth in _DEPTHS.get(self.kind, ()) and not methods and self.interlaced <= 1
        if data[8:16] != b"\0\0\0\rIHDR" or not known:
            raise damaged("png", "its header is not valid")
        self.chunks: list[tuple[bytes, int, int]] = []  # name, and where the contents start and end
        at, name = len(SIGNATURE), b""
        while name != b"IEND" and at + 12 <= len(data):
            size, name = struct.unpack_from(">I4s", data, at)
            if at + size + 12 > len(data):
                break
            self.chunks.append((name, at + 8, at + 8 + size))
            at += size + 12
            if len(self.chunks) > limits.MAX_PARTS:
                raise limits.too_many_parts("png")
        self.end = at
        self.complete = self.chunks[-1][0] == b"IEND"

    def find(self, wanted: bytes) -> bytes:
        return next((self.data[start:end] for name, start, end in self.chunks if name == wanted), b"")

    def orientation_and_privacy(self) -> tuple[int, bool]:
        others = [
            name
            for name, start, end in self.chunks
            if name not in _PICTURE_CHUNKS and not _is_harmless(name, self.data[start:end])
        ]
        trailer = self.complete and self.end < len(self.data)
        if b"eXIf" not in others:
            return 1, trailer or bool(others)
        from sight.raster.exif import read_exif

        orientation, private = read_exif(self.find(b"eXIf"))
        return orientation, private or trailer or len(others) > 1

    def check_chunks(self) -> None:
        if not self.complete:
            raise damaged("png", CUT_SHORT)
        view = memoryview(self.data)
        for name, start, end in self.chunks:
            if zlib.crc32(view[start - 4 : end]) != int.from_bytes(view[end : end + 4], "big"):
                raise damaged(
                    "png", f"a checksum is wrong ({name.decode() if name.isalpha() else '?'} chunk)"
                )
        if self.kind == PALETTE and len(self.find(b"PLTE")) not in range(3, 769, 3):
            raise damaged("png", "its palette is missing or not valid")

    def _compressed(self) -> Iterator[memoryview]:
        view = memoryview(self.data)
        for name, start, end in self.chunks:
            if name == b"IDAT":
                for at in range(start, end, _FEED_BYTES):
                    yield view[at : min(end, at + _FEED_BYTES)]

    def bands(self) -> Iterator[tuple[Pass, bytes]]:
        """Yield a few rows at a time, still filtered, each starting with its filter byte."""
        stream = _Inflater(self._compressed())
        for grid in _ADAM7 if self.interlaced else ((0, 0, 1, 1),):
            part = Pass(self, *grid)
            stride, height = part.row_bytes + 1, len(part.rows) if part.columns else 0
            step = _BAND_BYTES // stride + 1
            for top in range(0, height, step):
                size = min(step, height - top) * stride
                band = stream.read(size)
                if len(band) < size:
                    raise damaged("png", _TOO_FEW_PIXELS)
                if max(band[::stride]) > 4:
                    raise damaged("png", "a row has an unknown filter")
                yield part, band
        if stream.read(1):
            raise damaged("png", "it inflates to more than the size it declares")


def _is_harmless(name: bytes, contents: bytes) -> bool:
    """Whether this is a chunk that screenshot tools add and that holds nothing private."""
    if name == b"iTXt" and contents.startswith(_XMP_PREFIX):
        from sight.raster import xmp

        return xmp.is_harmless(contents[len(_XMP_PREFIX) :])
    if name == b"tEXt":
        return contents.startswith(b"Software\0") and len(contents) <= _MAX_SOFTWARE_BYTES
    return name == b"iDOT"  # Apple's index of offsets into the file


class _Inflater:
    """Inflates on demand. It skips zlib's own checksum, which the chunks' checksums make redundant."""

    def __init__(self, pieces: Iterator[memoryview]) -> None:
        self.pieces = pieces
        self.engine = zlib.decompressobj(-zlib.MAX_WBITS)
        start = b""
        while len(start) < 2 and (piece := next(pieces, None)):
            start += piece
        if len(start) < 2 or start[0] & 15 != 8 or int.from_bytes(start[:2], "big") % 31:
            raise damaged("png", "its pixel data is missing or not valid")
        self.unread: bytes | memoryview = start[2:]

    def read(self, size: int) -> bytes:
        parts = []
        while size and not self.engine.eof:
            feed = self.unread or next(self.pieces, b"")
            try:
                part = self.engine.decompress(feed, size)
            except zlib.error:
                raise damaged("png", "its pixel data does not inflate") from None
            if not feed and not part:
                break
            self.unread = self.engine.unconsumed_tail
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


def read_header(data: bytes) -> Header:
    png = Png(data)
    names = [name for name, _, _ in png.chunks]
    frames = 1
    if b"acTL" in names and b"IDAT" in names:
        poster = b"fcTL" not in names[: names.index(b"IDAT")]  # a fallback picture that is not a frame
        frames = max(1, names.count(b"fcTL") + poster)
    orientation, private = png.orientation_and_privacy()
    return Header(
        "png",
        png.width,
        png.height,
        orientation=orientation,
        has_alpha=png.kind in (GREY_ALPHA, RGBA) or bool(png.find(b"tRNS")),
        frames=frames,
        private=private,
        portable=png.depth <= 8 and b"acTL" not in names,
        damage="" if png.complete else CUT_SHORT,
    )


def verify(data: bytes) -> None:
    """Check every checksum and the start of the compressed stream. Decoding checks the rest."""
    png = Png(data)
    png.check_chunks()
    if png.width * png.height * png.depth * CHANNELS[png.kind] // 8 > len(data) * _BEST_DEFLATE_RATIO:
        raise damaged("png", _TOO_FEW_PIXELS)
    inflated = 0
    for _, band in png.bands():
        inflated += len(band)
        if inflated > _VERIFIED_BYTES:
            break


def chunk(name: bytes, contents: bytes) -> bytes:
    checksum = zlib.crc32(contents, zlib.crc32(name))
    return b"".join((len(contents).to_bytes(4, "big"), name, contents, checksum.to_bytes(4, "big")))


def strip_private(data: bytes, exif: bytes) -> bytes:
    kept = [data[start - 8 : end + 4] for name, start, end in Png(data).chunks if name in _PICTURE_CHUNKS]
    if exif:
        kept.insert(1, chunk(b"eXIf", exif))
    return SIGNATURE + b"".join(kept)
