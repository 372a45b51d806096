"""Times and texts in the form that the store's rows hold."""

from __future__ import annotations

import json
import time


def now() -> int:
    return time.time_ns() // 1000


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates of an undecodable file name or a broken reply."""
    return text.encode("utf-8", "backslashreplace").decode()


def to_json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
