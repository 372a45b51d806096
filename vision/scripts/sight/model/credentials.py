"""Checks the settings that hold a key or headers. No message quotes a value: any part of it may be a key."""

from __future__ import annotations

import re
from collections.abc import Mapping

from sight.errors import UsageError

_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"


def read_key(setting: str, text: str, variables: Mapping[str, str]) -> tuple[str, str]:
    """The variable that holds the key, and the key. `setting` is ...API_KEY or ...API_KEY_FROM."""
    holder, key = setting, text
    if setting.endswith("_FROM"):
        holder = variable_name(text, variables)
        if not holder:
            raise UsageError(
                f"{setting} is not the name of a variable that is set",
                f"Write a name, like OPENAI_API_KEY. A key goes in {setting.removesuffix('_FROM')}.",
            )
        key = variables.get(holder, "").strip()
        if not key:
            raise UsageError(
                f"{setting} names {holder}, which is not set",
                f"Export {holder} where the agent is started, or run see.py --setup again.",
            )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(
            f"{holder} contains a line break, a control character or a non-ASCII one",
            "Copy the key again, with nothing around it.",
        )
    return holder, key


def variable_name(text: str, variables: Mapping[str, str]) -> str:
    """The name in NAME, $NAME or %NAME%. Empty if the text may be a key that was pasted by mistake."""
    name = text.strip("${}%")
    usual = name.isidentifier() and name.isupper() and ("_" in name or len(name) < 16)
    return name if usual or name in variables else ""


def read_headers(setting: str, headers: dict[str, object] | None) -> dict[str, str]:
    if headers is None or not all(type(value) in (str, int) for value in headers.values()):
        raise UsageError(
            f"{setting} is not a JSON object of header names and texts", 'Write it like {"X-Team": "blue"}.'
        )
    texts = {name.strip(): str(value).strip() for name, value in headers.items()}
    for name, text in texts.items():
        if not (re.fullmatch(_HEADER_NAME, name, re.ASCII) and text.isascii() and text.isprintable()):
            raise UsageError(
                f"{setting} has a header that HTTP does not allow",
                "A name has no space or colon, and a value no line break or non-ASCII character.",
            )
        if name.lower() in ("content-length", "transfer-encoding"):
            raise UsageError(f"{setting} sets {name}, which depends on the request", "Leave it out.")
    return texts
