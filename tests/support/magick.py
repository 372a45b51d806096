"""Finds ImageMagick. Other programs are called `convert` too, such as the disk tool of Windows."""

import shutil
import subprocess
import sys


def _is_imagemagick(name):
    if not shutil.which(name) or (name, sys.platform) == ("convert", "win32"):
        return False
    said = subprocess.run([name, "-version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    return said.startswith(b"Version: ImageMagick")


MAGICK = "magick" if shutil.which("magick") else "convert"
HAS_MAGICK = _is_imagemagick(MAGICK)
