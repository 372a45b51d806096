"""Reading the schema and truth files that users write."""

from __future__ import annotations

import json
from typing import Any

from sight.errors import UsageError


def read_text(path: str, max_bytes: int) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes >> 20} MB")
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise UsageError(f"{path} is not UTF-8 text", 'Save it as UTF-8 (in Excel: "CSV UTF-8").')


def parse_json(text: str, path: str, **options: Any) -> Any:
    def reject_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise UsageError(f"{path} has the key {key!r} twice in one object", "Keep one of them.")
        return found

    try:
        return json.loads(text, object_pairs_hook=reject_duplicates, **options)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not JSON: {error.msg} at {place}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path} is nested too deeply, or holds too long a number") from None
