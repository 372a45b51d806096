"""Finds ImageMagick. Other programs are called `convert` too."""

import subprocess

from sight.programs import find_program


def _is_imagemagick(name):
    program = find_program(name)
    if not program:
        return False
    said = subprocess.run([program, "-version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    return said.startswith(b"Version: ImageMagick")


MAGICK = "magick" if find_program("magick") else "convert"
HAS_MAGICK = _is_imagemagick(MAGICK)
