"""The pictures that an argument of recall.py stands for."""

from __future__ import annotations

import os
from collections.abc import Sequence

from sight.errors import ImageError, UsageError
from sight.runner.images import open_image
from sight.store.database import Database
from sight.store.names import images_named, masked_copies, unrecorded_copies
from sight.text import clip
from sight.views.paths import is_desktop_name
from sight.views.source import is_id, load


def find_pictures(database: Database, arguments: Sequence[str]) -> dict[str, list[str]]:
    """The ids for each argument. An id stands for itself; a file for its content and its masked copies."""
    ids = {argument: [argument.strip().lower()] for argument in arguments if is_id(argument.strip())}
    files = {path: _ids_of_file(database, path) for path in dict.fromkeys(arguments) if path not in ids}
    copies = (
        masked_copies(database, {image for images in files.values() for image in images}) if files else {}
    )
    for path, images in files.items():
        ids[path] = [*images, *(copy for image in images for copy in copies[image])]
    return ids


def _ids_of_file(database: Database, path: str) -> list[str]:
    """By its content. If it is gone or cannot be opened, by its name, where that leaves no doubt."""
    if is_desktop_name(path):
        return [open_image(path).id]
    problem: ImageError | UsageError = UsageError(
        f"{clip(path, 100)!r} is neither an id nor a file",
        "An id looks like img-3f9a1c0b77de; see recall.py list.",
    )
    if os.path.isfile(path):
        try:
            source = load(os.path.abspath(path))
            return [source.id, *unrecorded_copies(database, source)]
        except ImageError as error:
            problem = error
    named = images_named(database, path, failed_only=os.path.isfile(path))
    copies = {copy for some in masked_copies(database, named).values() for copy in some}
    originals = [image for image in named if image not in copies]
    if len(originals) > 1:
        raise UsageError(
            f"{clip(path, 100)} cannot be opened, and several pictures were stored under that name",
            f"Give their ids: {' '.join(originals[:20])}.",
        )
    if not originals:
        raise problem
    return originals
