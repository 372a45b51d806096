"""Removing images so that none of their bytes stay behind."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence

from sight.store.database import Database, StoreError
from sight.store.pictures import Pictures

_LAST_SEEN = """
    SELECT image, max(at) AS at FROM (
        SELECT id AS image, seen AS at FROM images
        UNION ALL SELECT m.image, at FROM entries JOIN mentions m USING (key)
        UNION ALL SELECT image, at FROM calls JOIN mentions USING (key)
        UNION ALL SELECT image, at FROM memos WHERE image NOT NULL
    ) GROUP BY image
"""
# A call or an answer about several images is deleted when any one of them is.
_DELETIONS = (
    "DELETE FROM calls WHERE key IN erased_keys",
    "DELETE FROM entries WHERE key IN erased_keys",
    "DELETE FROM words WHERE rowid NOT IN (SELECT at FROM entries)",
    "DELETE FROM mentions WHERE key IN erased_keys",
    "DELETE FROM readings WHERE image IN erased_images",
    "DELETE FROM decisions WHERE image IN erased_images",
    "DELETE FROM memos WHERE image IN erased_images",
    "DELETE FROM images WHERE id IN erased_images",
    "DROP TABLE erased_images",
    "DROP TABLE erased_keys",
)


def last_seen(database: Database) -> dict[str, int]:
    """Every image of which anything is stored, with the time when it was last used."""
    if not database.exists():
        return {}
    with database.reading() as connection:
        return dict(connection.execute(_LAST_SEEN))


def images_from_same_files(database: Database, images: Sequence[str]) -> list[str]:
    """Other images that came from the same files: masked copies, and other versions."""
    if not images:
        return []
    with database.reading() as connection:
        names = dict(connection.execute("SELECT id, name FROM images"))
    chosen = set(images)
    wanted = {names[image] for image in chosen & names.keys() if os.path.splitext(names[image])[1]}
    return [image for image, name in names.items() if name in wanted and image not in chosen]


def forget(database: Database, images: Sequence[str], before: int = 0) -> None:
    """Remove `images`, and the calls and memos that belong to no image and are older than `before`.

    Compacts the file even if there is nothing to remove, so a second run finishes an interrupted one.
    """
    pictures = Pictures(database.home)
    if not (database.exists() or os.path.isdir(pictures.folder)):
        return
    with database.writing() as connection:
        _delete(connection, images)
        connection.execute(
            "DELETE FROM calls WHERE at < ? AND key NOT IN (SELECT key FROM mentions)", (before,)
        )
        connection.execute("DELETE FROM memos WHERE at < ? AND image IS NULL", (before,))
        # The full-text index keeps deleted words until it is rebuilt.
        connection.execute("INSERT INTO words (words) VALUES ('rebuild')")
        pictures.delete_orphans(connection)
    with database.reading() as connection:
        # Free pages, gaps inside pages and the log all hold old bytes.
        connection.execute("VACUUM")
        is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    if is_busy:
        raise StoreError(
            "the entries are gone, but their bytes remain, as another process is reading the store",
            "Run the same command again when that process has finished.",
        )


def _delete(connection: sqlite3.Connection, images: Sequence[str]) -> None:
    connection.execute("CREATE TEMP TABLE erased_images (image TEXT PRIMARY KEY)")
    connection.executemany("INSERT OR IGNORE INTO erased_images VALUES (?)", [(image,) for image in images])
    connection.execute(
        "CREATE TEMP TABLE erased_keys AS SELECT key FROM mentions WHERE image IN erased_images"
    )
    for statement in _DELETIONS:
        connection.execute(statement)
