"""Finds the file that a path or a file: URL means."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote, urlsplit

from sight.errors import ImageError

# Used only to guess whether an argument names an image. The real type comes from the file's bytes.
IMAGE_ENDINGS = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".webp", ".ico"),
    *(".avif", ".heic", ".heif", ".tif", ".tiff", ".svg", ".pdf"),
    *(".mp4", ".mov", ".m4v", ".webm", ".mkv"),
)


def is_desktop_name(argument: str) -> bool:
    """Whether it is `clipboard:` or `screenshot:`. A real file of that name is just a file."""
    return argument.lower() in ("clipboard:", "screenshot:") and not os.path.isfile(argument)


def path_of_url(url: str) -> str:
    parts = urlsplit(url.replace("#", "%23").replace("?", "%3F"))
    path = unquote(parts.path)
    if re.fullmatch(r"[A-Za-z]:", parts.netloc):
        return parts.netloc + path
    if parts.netloc not in ("", "localhost"):
        return f"//{parts.netloc}{path}"
    return path[1:] if re.match(r"/[A-Za-z]:[/\\]", path) else path


def find_file(path: str) -> str | None:
    """Return `path`, or the one file in its folder whose name differs only in spacing or Unicode form.

    macOS puts a narrow no-break space before AM and PM in a screenshot's name, and models retype it as a
    plain space.
    """
    if os.path.exists(path):
        return path
    path = os.path.expanduser(path)
    if os.path.exists(path):
        return path
    folder, name = os.path.split(path)
    try:
        names = os.listdir(folder or ".")
    except (OSError, ValueError):
        return None
    wanted = _plain(name)
    matches = sorted(other for other in names if _plain(other) == wanted)
    if len(matches) > 1:
        raise ImageError(
            f"{path}: no such file, and several names look the same: {', '.join(map(ascii, matches[:5]))}",
            "Give the exact name, or rename one of them.",
        )
    return os.path.join(folder, matches[0]) if matches else None


def _plain(name: str) -> str:
    import unicodedata

    return " ".join(unicodedata.normalize("NFKC", name).split())
