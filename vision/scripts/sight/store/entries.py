"""Writing calls and searchable entries."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Mapping

from sight.store.database import now, storable, to_json
from sight.store.words import indexable, kind_token

# How many calls and earlier answers are kept when the same request is repeated.
REPEATS_KEPT = 3


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def add_call(
    connection: sqlite3.Connection, key: str, image_ids: list[str], call: Mapping[str, object], reusable: bool
) -> None:
    if not image_ids and not reusable:
        return  # no command could show this call, and forgetting an image would not erase it
    body = to_json({**call, "images": image_ids})
    connection.execute("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?)", (key, reusable, now(), body))
    repeats = connection.execute(
        "SELECT id FROM calls WHERE key = ? AND reusable = ? ORDER BY id DESC", (key, reusable)
    ).fetchall()
    if len(repeats) > REPEATS_KEPT:
        connection.executemany("DELETE FROM calls WHERE id = ?", repeats[REPEATS_KEPT:])
    _mention(connection, image_ids, key)


def add_answer(
    connection: sqlite3.Connection,
    image_ids: list[str],
    source: str,
    question: str,
    mode: str | None,
    model: str,
    text: str,
) -> None:
    """Keeps one entry for each question and set of images. It includes earlier answers that differed."""
    # An image that only the endpoint fetched has no id, so derive one from its URL for list and forget.
    image_ids = image_ids or ["img-" + digest(source)[:12]]
    key = digest("answer", image_ids, question, mode)
    earlier = []
    for at, body in connection.execute("SELECT at, body FROM entries WHERE key = ?", (key,)).fetchall():
        last = json.loads(body)
        answers = [{"at": at, "model": last["model"], "text": last["text"]}, *last["earlier"]]
        earlier = [answer for answer in answers if answer["text"] != text][:REPEATS_KEPT]
    entry = {
        "images": image_ids,
        "source": source,
        "question": question,
        "mode": mode,
        "model": model,
        "text": text,
        "earlier": earlier,
    }
    texts = [text, question or "", source, *(answer["text"] for answer in earlier)]
    put_entry(connection, key, image_ids, None, entry, texts, now())


def put_entry(
    connection: sqlite3.Connection,
    key: str,
    image_ids: list[str],
    schema: str | None,
    body: Mapping[str, object],
    texts: Iterable[str],
    at: int,
) -> None:
    """Add or replace the entry under `key`, and index the words of `texts` for search."""
    for row in connection.execute("SELECT at FROM entries WHERE key = ?", (key,)).fetchall():
        connection.execute("DELETE FROM entries WHERE at = ?", row)
        connection.execute("DELETE FROM words WHERE rowid = ?", row)
    while connection.execute("SELECT 1 FROM entries WHERE at = ?", (at,)).fetchone():
        at += 1
    connection.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", (at, key, image_ids[0], schema, to_json(body))
    )
    connection.execute(
        "INSERT INTO words (rowid, text, kind) VALUES (?, ?, ?)",
        (at, indexable(storable("\n".join(texts))), kind_token(schema)),
    )
    _mention(connection, image_ids, key)


def _mention(connection: sqlite3.Connection, image_ids: list[str], key: str) -> None:
    connection.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?)", [(id_, key) for id_ in image_ids])
