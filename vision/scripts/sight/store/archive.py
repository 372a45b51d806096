"""Queries for recall.py. It cannot work without the store, so failures raise instead of warning."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from sight.store.database import Database, storable
from sight.store.pictures import Pictures
from sight.store.words import indexable, kind_token

# With more matches than this, ranking is slow and tells little, so the newest come first.
MAX_RANKED = 5000
_MATCHING = "FROM words WHERE words MATCH ? AND rowid >= ? AND rowid < ?"
_IN_SCOPE = "at >= ?1 AND at < ?2 AND (?3 IS NULL OR schema = ?3 COLLATE NOCASE)"
_ABOUT_IMAGE = "key IN (SELECT key FROM mentions WHERE image = ?)"


class Scope(NamedTuple):
    """A filter on entries. Times are microseconds since 1970, and `until` is exclusive."""

    since: int = 0
    until: int = 2**62
    schema: str | None = None


class SearchEntry(NamedTuple):
    at: int
    image: str
    schema: str | None  # None for an answer
    body: dict[str, Any]


class StoredRecord(NamedTuple):
    at: int
    record: dict[str, Any]
    checks: list[dict[str, Any]]


class Call(NamedTuple):
    at: int
    body: dict[str, Any]


class StoredImage(NamedTuple):
    name: str
    width: int
    height: int
    kept_bytes: int
    at: int


class Archive:
    """Reads the store, from any thread. A missing store reads as empty and is not created."""

    def __init__(self, home: str) -> None:
        self.database = Database(home)
        self._ignored = False
        self._lock = threading.Lock()

    def ignore_store(self) -> None:
        """Treat the store as empty from now on, for a command that can work without it."""
        self._ignored = True

    def count(self, words: Sequence[str], scope: Scope) -> int:
        rows = self._rows(f"SELECT count(*) {_MATCHING}", *_match(words, scope))
        return sum(row[0] for row in rows)

    def search(self, words: Sequence[str], scope: Scope, limit: int) -> tuple[int, list[SearchEntry]]:
        """The number of entries with all the words, and the best ones (the newest, above MAX_RANKED)."""
        count = self.count(words, scope)
        order = "bm25(words, 1, 0), rowid DESC" if count <= MAX_RANKED else "rowid DESC"
        query = f"SELECT rowid {_MATCHING} ORDER BY {order} LIMIT ?"
        times = self._rows(query, *_match(words, scope), min(limit, count))
        return count, [entry for (at,) in times for entry in self._entries("WHERE at = ?", at)]

    def images(self, scope: Scope) -> list[tuple[str, int]]:
        """Each image with the time when it was last seen, newest first."""
        found = "SELECT m.image, at FROM entries JOIN mentions m USING (key) WHERE " + _IN_SCOPE
        if scope.schema is None:
            found += " UNION ALL SELECT id, seen FROM images WHERE seen >= ?1 AND seen < ?2"
        query = f"SELECT image, max(at) FROM ({found}) GROUP BY image ORDER BY 2 DESC"
        return self._rows(query, *_bound(scope))

    def records(self, scope: Scope) -> list[dict[str, Any]]:
        """Oldest first."""
        entries = self._entries(f"WHERE schema NOT NULL AND {_IN_SCOPE} ORDER BY at", *_bound(scope))
        return [entry.body for entry in entries]

    def stored_image(self, image: str) -> StoredImage | None:
        rows = self._rows("SELECT name, width, height, bytes, seen FROM images WHERE id = ?", image)
        return next((StoredImage(*row) for row in rows), None)

    def picture(self, image: str) -> bytes | None:
        if self._ignored or not self.database.exists():
            return None
        with self._lock, self.database.reading() as connection:
            found = Pictures(self.database.home).read(connection, image)
        return found[1] if found else None

    def entries(self, image: str) -> list[SearchEntry]:
        """Records, then answers, each newest first."""
        return self._entries(f"WHERE {_ABOUT_IMAGE} ORDER BY schema IS NULL, at DESC", image)

    def readings(self, image: str) -> list[StoredRecord]:
        rows = self._rows("SELECT at, record, checks FROM readings WHERE image = ? ORDER BY id", image)
        return [StoredRecord(at, self._parse(record), self._parse(checks)) for at, record, checks in rows]

    def calls(self, image: str) -> list[Call]:
        rows = self._rows(f"SELECT at, body FROM calls WHERE {_ABOUT_IMAGE} ORDER BY id", image)
        return [Call(at, self._parse(body)) for at, body in rows]

    def decisions(self) -> dict[str, dict[str, dict[str, Any]]]:
        """What the user confirmed, by image and field path."""
        found: dict[str, dict[str, dict[str, Any]]] = {}
        for image, path, body in self._rows("SELECT image, field, body FROM decisions"):
            found.setdefault(image, {})[path] = self._parse(body)
        return found

    def _entries(self, condition: str, *values: object) -> list[SearchEntry]:
        rows = self._rows(f"SELECT at, image, schema, body FROM entries {condition}", *values)
        return [SearchEntry(at, image, schema, self._parse(body)) for at, image, schema, body in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        if self._ignored or not self.database.exists():
            return []
        with self._lock, self.database.reading() as connection:
            return connection.execute(query, values).fetchall()

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise self.database.damaged(str(error)) from None


def _bound(scope: Scope) -> tuple[int, int, str | None]:
    return scope.since, scope.until, scope.schema and storable(scope.schema)


def _match(words: Sequence[str], scope: Scope) -> tuple[str, int, int]:
    """Every word is quoted, so none is read as the index's query syntax."""
    phrases = [indexable(storable(word)).replace('"', " ") for word in words]
    terms = [f'text : "{phrase}"' for phrase in phrases if any(map(str.isalnum, phrase))] or ['""']
    if scope.schema is not None:
        terms.append(f'kind : "{kind_token(scope.schema)}"')
    return " AND ".join(terms), scope.since, scope.until
