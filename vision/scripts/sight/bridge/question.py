"""Separates what the user typed from the text that a host adds to the user's message."""

from __future__ import annotations

import re

MAX_LENGTH = 1500
_HOST_TEXT = re.compile(
    r"</?image\b|<(environment_context|user_instructions|skill|turn_aborted|local-command-\w+)>"
    r"|\[Image: |\[Request interrupted|# AGENTS\.md instructions|Base directory for this skill"
    r"|Called the Read tool|Image read successfully|Attached media from tool result|image content omitted"
)
_REMINDER = re.compile(r"<system-reminder>.*?(</system-reminder>|\Z)", re.S)
_TYPED_MID_TURN = re.compile(r"(?:<system-reminder>\s*)?The user sent a new message[^\n]*\n(.*)\n\n", re.S)
_IMAGE_LABEL = re.compile(r"\[Image #?\d+\]")


def own_words(text: str) -> str:
    """What the user typed in one text part. Empty if the host wrote the part."""
    typed = _TYPED_MID_TURN.match(text)
    text = typed[1] if typed else _REMINDER.sub("", text).strip()
    if _HOST_TEXT.match(text):
        return ""
    text = _IMAGE_LABEL.sub("", text).strip()
    if len(text) > MAX_LENGTH:  # probably a pasted log, with the question at its start or end
        text = f"{text[: MAX_LENGTH // 2]} [...] {text[-MAX_LENGTH // 2 :]}"
    return text.encode(errors="replace").decode()


def text_of(part: object) -> str:
    """The text of a content part in any of the wire formats."""
    is_text = isinstance(part, dict) and part.get("type") in ("text", "input_text")
    text = part.get("text") if isinstance(part, dict) and is_text else part
    return text if isinstance(text, str) else ""


def words_in(content: object) -> str:
    """What the user typed in a message's content, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    return own_words("\n".join(filter(None, (own_words(text_of(part)) for part in parts))))
