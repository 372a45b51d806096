"""Reads a picture, or the path of a copied file, from the clipboard. Copied text is never read."""

from __future__ import annotations

import binascii
import os
import re
from collections.abc import Callable

from sight.errors import ImageError
from sight.files import SKILL_FOLDER
from sight.programs import ProgramError, find_program
from sight.runner.desktop import ask, ask_powershell, desktop_kind, local_path, tagged_lines
from sight.text import clip
from sight.views.paths import IMAGE_ENDINGS, path_of_url

_ADVICE = "Ask the user to copy the image again, or to save it and give its path."
_EMPTY = "clipboard: it is empty"
_NO_PICTURE = "clipboard: it holds text or other data, not a picture"
_FILE_LISTS = ("text/uri-list", "x-special/gnome-copied-files")
_PICTURES = ("image/png", "image/bmp", "image/tiff", "image/webp", "image/jpeg", "image/gif")  # best first
_MOST_NAMED = 10


def read_clipboard() -> bytes | str:
    """The bytes of a copied picture, or the path of a copied file."""
    try:
        return _from_linux() if desktop_kind() == "linux" else _from_script()
    except ProgramError as error:
        raise ImageError(
            f"clipboard: it cannot be read ({error})", "Ask the user to save the image, and give its path."
        ) from None


def _from_script() -> bytes | str:
    """The script prints `empty`, `other`, `picture BASE64`, or `file PATH` for each file."""
    if desktop_kind() == "macos":
        script = os.path.join(SKILL_FOLDER, "assets", "desktop", "macos-clipboard.js")
        lines = tagged_lines(ask("osascript", "-l", "JavaScript", script))
    else:
        lines = tagged_lines(ask_powershell("windows-clipboard.ps1"))
    if files := [value for tag, value in lines if tag == "file"]:
        return _only_image(files, local_path)
    answers = dict(lines)
    if "empty" in answers or "other" in answers:
        raise ImageError(_EMPTY if "empty" in answers else _NO_PICTURE, _ADVICE)
    try:
        return binascii.a2b_base64(answers["picture"])
    except (KeyError, binascii.Error):
        raise ProgramError("the system gave no answer") from None


def _from_linux() -> bytes | str:
    list_types, get = _linux_commands()
    try:
        types = ask(*list_types).decode("ascii", "ignore").split()
    except ProgramError as error:
        if not re.search("TARGETS not available|no owner|No selection|Nothing is copied", str(error)):
            raise
        types = []
    # Only listed types are asked for: some owners answer any request with their text.
    for kind in filter(types.__contains__, _FILE_LISTS):
        lines = ask(*get, kind).decode("utf-8", "replace").strip("\0").splitlines()
        if files := [line for line in lines if line.startswith("file:")]:  # a browser lists web addresses
            return _only_image(files, path_of_url)
    pictures = [kind for kind in (*_PICTURES, *types) if kind in types and kind.startswith("image/")]
    if not pictures:
        raise ImageError(_NO_PICTURE if types else _EMPTY, _ADVICE)
    return ask(*get, pictures[0])


def _linux_commands() -> tuple[list[str], list[str]]:
    """The command that lists the clipboard's types, and the one that takes a type and prints it."""
    wayland, x11 = os.environ.get("WAYLAND_DISPLAY"), os.environ.get("DISPLAY")
    if wayland and find_program("wl-paste"):
        return ["wl-paste", "--list-types"], ["wl-paste", "--no-newline", "--type"]
    if x11 and find_program("xclip"):  # under Wayland too, through XWayland
        get = ["xclip", "-selection", "clipboard", "-o", "-t"]
        return [*get, "TARGETS"], get
    if not (wayland or x11):
        raise ProgramError("there is no desktop here, as over SSH or in a container")
    program, package = ("wl-paste", "wl-clipboard") if wayland else ("xclip", "xclip")
    raise ImageError(
        f"clipboard: reading it needs {program}",
        f"Install {package} (sudo apt-get install {package}), or save the image and give its path.",
    )


def _only_image(files: list[str], to_path: Callable[[str], str]) -> str:
    """The one copied file, or the one image among several."""
    images = [file for file in files if file.lower().endswith(IMAGE_ENDINGS)] if files[1:] else files
    if not images:
        raise ImageError(f"clipboard: it holds {len(files)} files, and none is an image", _ADVICE)
    paths = [to_path(image) for image in images[:_MOST_NAMED]]
    if images[1:]:
        named = ", ".join(clip(path) for path in paths) + (", ..." if images[_MOST_NAMED:] else "")
        raise ImageError(f"clipboard: it holds {len(images)} image files", f"Give their paths: {named}")
    if not os.path.isabs(paths[0]):
        raise ImageError("clipboard: the copied file cannot be found", _ADVICE)
    return paths[0]
