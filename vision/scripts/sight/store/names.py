"""Which stored pictures a file stands for: itself, and the masked copies that were made from it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from sight.errors import ImageError
from sight.store.database import Database
from sight.store.pictures import Pictures
from sight.store.rows import storable
from sight.views.source import Source, image_id

_DECODER_NOISE = 4  # levels by which two JPEG decoders may differ


def masked_copies(database: Database, originals: Iterable[str]) -> dict[str, list[str]]:
    """The masked copies of each picture, and the copies of those.

    A copy's id is the hash of its original's id and its boxes. That proves where it came from, which a
    name cannot: two folders may each hold a scan.png.
    """
    stored = database.rows("SELECT image, boxes FROM masks")
    masked, box_lists = {image for image, _ in stored}, {boxes for _, boxes in stored}

    def copies_of(image: str) -> list[str]:
        found = sorted(masked & {image_id(f"{image} {boxes}".encode()) for boxes in box_lists})
        return [*found, *(further for copy in found for further in copies_of(copy))]

    return {image: copies_of(image) for image in originals}


def unrecorded_copies(database: Database, original: Source) -> list[str]:
    """Masked copies that the first release's extract.py stored without their boxes.

    They have the file's name and size, and its pixels wherever they are not black.
    """
    query = (
        "SELECT id, name FROM images WHERE width = ? AND height = ? AND id != ?"
        " AND id NOT IN (SELECT image FROM masks)"
    )
    found = []
    for image, name in database.rows(query, original.header.width, original.header.height, original.id):
        if os.path.basename(name) == os.path.basename(original.name):
            with database.reading() as connection:
                stored = Pictures(database.home).read(connection, image)
            # Any other picture's id is the hash of its bytes.
            if stored and image_id(stored[1]) != image and _is_blacked_out(Source(*stored), original):
                found.append(image)
    return found


def _is_blacked_out(copy: Source, original: Source) -> bool:
    try:
        masked, whole = copy.decode(), original.decode()
    except ImageError:
        return False
    step = masked.channels
    return masked.mode == whole.mode and all(
        not level or abs(level - before) <= _DECODER_NOISE
        for row, row_before in zip(masked.rows, whole.rows)
        if row != row_before
        for channel in range(min(step, 3))
        for level, before in zip(row[channel::step], row_before[channel::step])
    )


def images_named(database: Database, path: str, failed_only: bool) -> list[str]:
    """The pictures that were given under this path."""
    query = "SELECT image FROM failures WHERE source IN (?1, ?2)"
    if not failed_only:
        query += " UNION SELECT id FROM images WHERE name IN (?1, ?2)"
    return [image for (image,) in database.rows(query, storable(path), storable(os.path.abspath(path)))]


def images_from_same_files(database: Database, images: Sequence[str]) -> list[str]:
    """Other images that were given under the same file names: masked copies, and other versions."""
    names = dict(database.rows("SELECT id, name FROM images"))
    chosen = set(images)
    wanted = {names[image] for image in chosen & names.keys() if os.path.splitext(names[image])[1]}
    return [image for image, name in names.items() if name in wanted and image not in chosen]
