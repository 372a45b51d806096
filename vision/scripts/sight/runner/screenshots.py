"""Finds the user's newest screenshot.

The desktop and the pictures folder also hold private photos. So outside a folder that is meant for
screenshots, a file counts only if its name, or a mark that macOS puts on it, says that it is one.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import unicodedata

from sight.errors import ImageError, UsageError
from sight.programs import ProgramError
from sight.runner.desktop import ask, ask_powershell, desktop_kind, local_path, tagged_lines

SETTING = "VISION_SCREENSHOT_FOLDER"
_ENDINGS = (".png", ".jpg", ".jpeg", ".heic", ".tif", ".tiff", ".gif", ".bmp", ".webp", ".avif")
# How desktops and screenshot tools name their files and folders.
_SCREENSHOT_WORD = re.compile(
    r"screen[ _-]?(shot|cap)|cleanshot|hyprshot|_scrot|_grim|bildschirmfoto|(capture|copie)s? d.écran"
    r"|capturas? de (pantalla|tela|ecr)|schermat[ae]|scherm(afbeelding|afdruk)|zrzuty? ekranu"
    r"|sk[äæ]rm(av)?bil|skjermbilde|ekran (görüntü|resmi)|kuvakaappau|sním(ek|ky) obrazovky"
    r"|сним(ок|ки) экрана|знім(ок|ки) екрана"
    r"|截屏|截图|截圖|屏幕快照|螢幕快照|螢幕擷取|スクリーンショット|스크린샷",
    re.I,
)
_MAC_MARK = "com.apple.metadata:kMDItemIsScreenCapture"
_MOST_MARKS_READ = 30


def newest_screenshot(chosen_folder: str | None) -> str:
    """The path of the screenshot that was saved last. `chosen_folder` is the user's setting."""
    shared: list[str]
    if chosen_folder:
        own, shared = [os.path.abspath(os.path.expanduser(chosen_folder))], []
        if not os.path.isdir(own[0]):
            raise UsageError(
                f"{SETTING} is {chosen_folder!r}, which is not a folder", "Correct it, or unset it."
            )
    else:
        own, shared = _folders()
    files = [
        (path, folder in own) for folder in dict.fromkeys([*own, *shared]) for path in _images_in(folder)
    ]
    files.sort(key=lambda file: _saved_at(file[0]), reverse=True)
    has_marks = desktop_kind() == "macos"
    for rank, (path, is_in_own_folder) in enumerate(files):
        if (
            is_in_own_folder
            or _is_named_so(path)
            or (has_marks and rank < _MOST_MARKS_READ and _is_marked(path))
        ):
            return path
    raise ImageError(
        f"screenshot: none was found in {', '.join(dict.fromkeys([*own, *shared]))}",
        f"If it was only copied, use clipboard:. If screenshots are saved elsewhere, set {SETTING}.",
    )


def _folders() -> tuple[list[str], list[str]]:
    """The folders that hold only screenshots, and those that hold other pictures too."""
    named, shared = {"macos": _mac_folders, "windows": _windows_folders, "linux": _linux_folders}[
        desktop_kind()
    ]()
    inner = [entry.path for folder in shared for entry in _entries(folder) if entry.is_dir()]
    # In a home folder, such a name is as likely to be a project's.
    inner = [folder for folder in inner if os.path.dirname(folder) != os.path.expanduser("~")]
    return [*named, *filter(_is_named_so, [*shared, *inner])], shared


def _mac_folders() -> tuple[list[str], list[str]]:
    location = _setting("defaults", "read", "com.apple.screencapture", "location")
    # `defaults` prints what is not ASCII as UTF-16 escapes.
    location = re.sub(r"\\[uU]([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), location)
    folder = os.path.expanduser(location.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return [], [os.path.normpath(folder) if os.path.isdir(folder) else os.path.expanduser("~/Desktop")]


def _windows_folders() -> tuple[list[str], list[str]]:
    try:
        known = {
            name: local_path(path)
            for name, path in tagged_lines(ask_powershell("windows-folders.ps1"))
            if path
        }
    except ProgramError as error:
        if sys.platform != "win32":
            raise ImageError(
                f"screenshot: Windows did not name its folder ({error})", f"Set {SETTING}."
            ) from None
        known = {}
    shared = [known[name] for name in ("pictures", "desktop") if name in known]
    if sys.platform == "win32":  # OneDrive can save screenshots without moving the known folders
        roots = filter(None, (os.path.expanduser("~"), os.environ.get("ONEDRIVE")))
        shared += [os.path.join(root, "Pictures") for root in roots]
    return [known["screenshots"]] if "screenshots" in known else [], shared


def _linux_folders() -> tuple[list[str], list[str]]:
    home = os.path.expanduser("~")
    usual = [os.path.join(home, name) for name in ("Pictures", "Desktop")]
    named = [_setting("xdg-user-dir", name) for name in ("PICTURES", "DESKTOP")]
    folders = [os.environ.get("XDG_SCREENSHOTS_DIR"), *named, *usual, home]
    return [], list(dict.fromkeys(os.path.normpath(folder) for folder in folders if folder))


def _setting(*command: str) -> str:
    """The line that a program prints. Empty if it is missing, or fails because nothing is set."""
    with contextlib.suppress(ProgramError):
        return ask(*command).decode("utf-8", "replace").rstrip("\r\n")
    return ""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """Hidden files are left out: macOS writes a screenshot under such a name first."""
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:  # to go on would give an older screenshot as the newest
        raise ImageError(
            f"screenshot: cannot look in {folder}: {error.strerror}",
            "Allow it (macOS: Privacy & Security, Files & Folders), or give the file's path.",
        ) from None


def _images_in(folder: str) -> list[str]:
    return [
        entry.path for entry in _entries(folder) if entry.name.lower().endswith(_ENDINGS) and entry.is_file()
    ]


def _saved_at(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:  # a screenshot tool has just moved it
        return 0


def _is_named_so(path: str) -> bool:
    return bool(_SCREENSHOT_WORD.search(unicodedata.normalize("NFC", os.path.basename(path))))


def _is_marked(path: str) -> bool:
    return _MAC_MARK in _setting("xattr", path)
