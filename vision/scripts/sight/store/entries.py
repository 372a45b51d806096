"""Writing calls and searchable entries."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Mapping

from sight.store.rows import now, storable, to_json
from sight.store.words import index_text, kind_token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# How many calls and earlier answers are kept when the same request is repeated.
REPEATS_KEPT = 3


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def add_call(
    connection: sqlite3.Connection, key: str, image_ids: list[str], call: Mapping[str, Any], reusable: bool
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
    add_masks(connection, image_ids, call.get("notes") or ())


def add_masks(connection: sqlite3.Connection, image_ids: list[str], notes: Iterable[str]) -> None:
    """Keeps the boxes of a note like "masked 0,0,9,9 and 5,5,20,20"; names.py says why."""
    for boxes in filter(None, (note.partition("masked ")[2] for note in notes)):
        rows = [(image, storable(boxes.replace(" and ", " "))) for image in image_ids]
        connection.executemany("INSERT OR IGNORE INTO masks VALUES (?, ?)", rows)


def add_masks_of_calls(connection: sqlite3.Connection) -> None:
    for (body,) in connection.execute("SELECT body FROM calls WHERE instr(body, 'masked ')"):
        call = json.loads(body)
        add_masks(connection, call["images"], call.get("notes") or ())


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
    put_entry(connection, key, image_ids, None, entry, answer_texts(entry), now())


def answer_texts(entry: Mapping[str, Any]) -> list[str]:
    """The texts of an answer that search indexes."""
    earlier = (answer["text"] for answer in entry["earlier"])
    return [entry["text"], entry["question"] or "", entry["source"], *earlier]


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
        connection.execute("DELETE FROM vectors WHERE at = ?", row)
    while connection.execute("SELECT 1 FROM entries WHERE at = ?", (at,)).fetchone():
        at += 1
    connection.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", (at, key, image_ids[0], schema, to_json(body))
    )
    connection.execute(
        "INSERT INTO words (rowid, text, kind) VALUES (?, ?, ?)",
        (at, index_text(storable("\n".join(texts))), kind_token(schema)),
    )
    _mention(connection, image_ids, key)


def _mention(connection: sqlite3.Connection, image_ids: list[str], key: str) -> None:
    connection.executemany("INSERT OR IGNORE INTO mentions VALUES (?, ?)", [(id_, key) for id_ in image_ids])
