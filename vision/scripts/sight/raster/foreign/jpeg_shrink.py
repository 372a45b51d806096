"""Shrinks a large JPEG with ImageMagick or ffmpeg, several times quicker than the built-in codec."""

from __future__ import annotations

import contextlib

from sight.errors import ImageError
from sight.programs import ProgramError, find_program, private_folder, run_program
from sight.raster.header import read_intact_header
from sight.raster.image import Header, Image
from sight.raster.jpeg.structure import strip_private
from sight.raster.rows import cut_rows

_SECONDS = 15
# Both decode at a reduced size, treat damage as a failure, and write the JPEG and its bare grey pixels.
_MAGICK = (
    "-regard-warnings -define jpeg:size={width}x{height} jpeg:in -filter triangle -resize {width}x{height}!"
    " {turn} -strip -quality {quality} -sampling-factor 2x2 -write jpeg:out"
    " -grayscale Rec601Luma -depth 8 gray:grey"
)
_FFMPEG = (
    "-nostdin -v error -xerror -err_detect explode -protocol_whitelist file -lowres {halvings}"
    " -f jpeg_pipe -i in -filter_complex"
    " scale={width}:{height}:flags=bilinear,format=yuvj444p,{turn},split[a][b]"
    " -map [a] -frames:v 1 -pix_fmt yuvj420p -q:v {coarseness} -f mjpeg out"
    " -map [b] -frames:v 1 -pix_fmt gray -f rawvideo grey"
)
# For each EXIF orientation, from 1.
_MAGICK_TURNS = (
    "",
    "-flop",
    "-rotate 180",
    "-flip",
    "-transpose",
    "-rotate 90",
    "-transverse",
    "-rotate 270",
)
_FFMPEG_TURNS = ("null", "hflip", "hflip,vflip", "vflip", *(f"transpose={way}" for way in (0, 1, 3, 2)))
_PROGRAMS = {
    "ffmpeg": (_FFMPEG, _FFMPEG_TURNS),
    "magick": (_MAGICK, _MAGICK_TURNS),
    "convert": (_MAGICK, _MAGICK_TURNS),
}


def shrink_with_converter(
    data: bytes, header: Header, size: tuple[int, int], quality: int
) -> tuple[bytes, Image] | None:
    """What `shrink_jpeg` returns, or None if no program is installed or none gives a sound result."""
    width, height = size[::-1] if header.orientation >= 5 else size
    reduction = min(header.width // size[0], header.height // size[1])
    for name, (template, turns) in _PROGRAMS.items():
        if not (program := find_program(name)):
            continue
        arguments = template.format(
            width=width,
            height=height,
            turn=turns[header.orientation - 1],
            quality=quality,
            coarseness=max(2, round((100 - quality) / 5)),
            halvings=min(3, max(0, reduction.bit_length() - 1)),
        )
        bare = strip_private(data, exif=b"")
        with contextlib.suppress(ProgramError, ImageError), private_folder("in", bare) as folder:
            run_program([program, *arguments.split()], folder, seconds=_SECONDS)
            jpeg, grey = (folder / "out").read_bytes(), (folder / "grey").read_bytes()
            result = read_intact_header(jpeg)
            if result.portable and (result.width, result.height) == size and len(grey) == size[0] * size[1]:
                return strip_private(jpeg, exif=b""), Image(*size, "L", cut_rows(grey, size[0]))
    return None
