"""JSON schemas for replies, in the strict form that all endpoints with schema support accept."""

from __future__ import annotations

from sight.errors import EndpointError
from sight.model.reply import Reply
from sight.text import clip

TEXT: dict[str, object] = {"type": "string"}
TEXT_OR_NULL: dict[str, object] = {"type": ["string", "null"]}
INTEGER: dict[str, object] = {"type": "integer"}
# A JSON reply needs several times as many tokens as the plain text in it.
LONG_REPLY_TOKENS = 8192


def record(**fields: dict[str, object]) -> dict[str, object]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def records(**fields: dict[str, object]) -> dict[str, object]:
    return {"type": "array", "items": record(**fields)}


def text_or_none(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def misshapen(reply: Reply, wanted: str) -> EndpointError:
    return EndpointError(
        f"{reply.model} did not give {wanted} in the form asked for. It said: {clip(reply.text, 200)}",
        "Ask a plain question instead, or use a stronger model.",
    )
