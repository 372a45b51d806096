"""Where the skill's own files are, and writing a file without losing another."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from sight.errors import UsageError

SKILL_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))


def read_asset(*parts: str) -> str:
    with open(os.path.join(SKILL_FOLDER, "assets", *parts), encoding="utf-8") as file:
        return file.read()


def write_atomically(path: str, data: bytes, inputs: Iterable[str] = ()) -> None:
    """Replace `path` in one step, keeping its permissions. Refuses to replace any of `inputs`."""
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and any(os.path.exists(name) and os.path.samefile(name, target) for name in inputs):
        raise UsageError(f"{path} is an input, and inputs are never overwritten", "Choose another name.")
    if exists and not os.path.isfile(target):
        raise UsageError(f"{path} is not a regular file", "Give the name of a file to write.")
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    try:
        mode = os.stat(target).st_mode & 0o777 if exists else 0o666
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        if exists:
            os.chmod(draft, mode)  # the umask may have narrowed it
        os.replace(draft, target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}", "Choose a writable place.") from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
