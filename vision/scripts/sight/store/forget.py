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
# A call or an answer about several images goes with any one of them.
_DELETIONS = (
    "DELETE FROM calls WHERE key IN doomed_keys",
    "DELETE FROM entries WHERE key IN doomed_keys",
    "DELETE FROM words WHERE rowid NOT IN (SELECT at FROM entries)",
    "DELETE FROM mentions WHERE key IN doomed_keys",
    "DELETE FROM readings WHERE image IN doomed",
    "DELETE FROM decisions WHERE image IN doomed",
    "DELETE FROM memos WHERE image IN doomed",
    "DELETE FROM images WHERE id IN doomed",
    "DROP TABLE doomed",
    "DROP TABLE doomed_keys",
)


def last_seen(database: Database) -> dict[str, int]:
    """Every image of which anything is stored, with the time of its newest trace."""
    if not database.exists():
        return {}
    with database.reading() as connection:
        return dict(connection.execute(_LAST_SEEN))


def namesakes(database: Database, images: Sequence[str]) -> list[str]:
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

    Cleans the file even when there is nothing to remove, so a second run completes one that was killed.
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
        # A deletion only adds a marker to the index, which keeps the words until it is built anew.
        connection.execute("INSERT INTO words (words) VALUES ('rebuild')")
        pictures.sweep(connection)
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
    connection.execute("CREATE TEMP TABLE doomed (image TEXT PRIMARY KEY)")
    connection.executemany("INSERT OR IGNORE INTO doomed VALUES (?)", [(image,) for image in images])
    connection.execute("CREATE TEMP TABLE doomed_keys AS SELECT key FROM mentions WHERE image IN doomed")
    for statement in _DELETIONS:
        connection.execute(statement)
