"""Reads the user's last question and the model's name from the end of the host's transcript."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from sight.bridge.question import words_in

_TAIL_BYTES = 16 << 20  # large, because rows contain whole images


def last_question(path: object) -> str:
    asked = (words_in(message.get("content")) for message in _latest(path, "user"))
    return next(filter(None, asked), "")


def last_model(path: object) -> str:
    models = (str(message.get("model") or "") for message in _latest(path, "assistant"))
    return next((model for model in models if model not in ("", "<synthetic>")), "")


def _latest(path: object, role: str) -> Iterator[dict[str, Any]]:
    """The messages of one role, newest first."""
    lines = []
    if isinstance(path, str) and os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
            lines = file.read().split(b"\n")
    for line in reversed(lines):
        try:
            row = json.loads(line) if f'"{role}"'.encode() in line else None
        except ValueError:
            continue
        if isinstance(row, dict) and not row.get("isMeta"):
            message = row.get("message") or row.get("payload")  # Claude Code uses the first, Codex the second
            if isinstance(message, dict) and message.get("role") == role:
                yield message
