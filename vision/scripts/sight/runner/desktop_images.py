"""Opens `clipboard:` and `screenshot:`, and says what was taken, since the user named no file."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from sight.errors import ImageError
from sight.raster.limits import check_bytes
from sight.text import counted
from sight.views.source import Source, from_bytes, load

_OLD_SECONDS = 3600


def open_desktop_image(name: str, note: Callable[[str], None]) -> Source:
    if name == "screenshot:":
        from sight.model.settings import load_settings
        from sight.runner.screenshots import SETTING, newest_screenshot

        taken: bytes | str = newest_screenshot(load_settings().get(SETTING))
    else:
        from sight.runner.clipboard import read_clipboard

        taken = read_clipboard()
    if isinstance(taken, bytes):
        check_bytes(len(taken))
        source = from_bytes(taken, "clipboard")
        size = f"{source.header.width}x{source.header.height}"
        note(f"note: clipboard: is a copied picture of {size}; the clipboard does not tell its age")
        return source
    if not os.path.isfile(taken):
        raise ImageError(f"{name} {taken} is a folder, or is gone", "Give an image's path.")
    source, age = load(taken), time.time() - os.path.getmtime(taken)
    shown = "".join(letter if letter.isprintable() else " " for letter in source.name)
    facts = f"{name} is {shown}, saved {_ago(age)}"
    if name == "screenshot:" and age > _OLD_SECONDS:
        note(
            f"warning: {facts}. If the user means a newer one, it was copied (clipboard:) or saved elsewhere"
        )
    else:
        note(f"note: {facts}")
    return source


def _ago(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return f"{counted(max(0, int(seconds)), 'second')} ago"
