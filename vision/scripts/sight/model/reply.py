"""Turns whatever an endpoint sent into a clean answer, or into an error with its cause."""

from __future__ import annotations

import json

from sight.errors import EndpointError
from sight.model.cleaning import cut_loop, without_thinking, without_wrappers
from sight.model.endpoint import HIDDEN, Endpoint
from sight.model.failures import TemporaryError, ThinkingError, from_response
from sight.model.request import Request
from sight.net import Response
from sight.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_FILTERED = ("content_filter", "sensitive", "safety", "refusal")
_BROKEN_STREAM = "broken stream"


class Reply:
    def __init__(self, text: str, model: str) -> None:
        self.text = text
        self.model = model
        self.raw = text
        self.cut_off = False
        self.looped = False
        self.flaw: str | None = None  # why the text is not the whole answer
        self.warning: str | None = None
        self.logprobs: list[tuple[str, float]] | None = None
        self.prompt_tokens = 0
        self.completion_tokens = 0
        self.cached = False

    @property
    def complete(self) -> bool:
        return not (self.cut_off or self.looped)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cached"}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Reply:
        reply = cls(stored["text"], stored["model"])
        vars(reply).update(stored, cached=True)
        reply.logprobs = [(token, value) for token, value in reply.logprobs] if reply.logprobs else None
        return reply


def read_reply(response: Response, endpoint: Endpoint, question: Request) -> Reply:
    document = _document(response) if response.status == 200 else {}
    choices = document.get("choices")
    choice = _object(choices[0]) if isinstance(choices, list) and choices else {}
    finish = str(choice.get("finish_reason") or "").lower()
    if document.get("error") or choice.get("error") or finish in ("error", "network_error") or not choice:
        raise _failure(response, endpoint, document, choice)

    message = _object(choice.get("message"))
    raw = _storable(endpoint.redact(_text_of(message.get("content", choice.get("text")))))
    reply = Reply(without_wrappers(without_thinking(raw)), endpoint.model)
    reply.raw = raw
    if message.get("refusal") or not reply.text:
        raise _no_answer(message, raw, finish, endpoint)

    if finish in _OUT_OF_TOKENS:
        reply.cut_off, reply.flaw = True, "cut off at the token limit"
    elif finish in (*_FILTERED, _BROKEN_STREAM):
        reply.cut_off, reply.flaw = True, f"cut off by the endpoint ({finish})"
    if shortened := cut_loop(reply.text, reply.cut_off):
        reply.text, reply.looped, reply.flaw = shortened, True, "cut off where the model fell into a loop"
    usage = _object(document.get("usage"))
    reply.prompt_tokens = _count(usage.get("prompt_tokens"))
    reply.completion_tokens = _count(usage.get("completion_tokens"))
    reply.logprobs = _logprobs(choice) if HIDDEN not in raw else None
    if 0 < reply.prompt_tokens < _fewest_tokens(question):
        reply.warning = (
            f"the endpoint counted only {reply.prompt_tokens} prompt tokens, so it may have dropped "
            "the image and the answer may be invented. Check with see.py --doctor."
        )
    return reply


def _fewest_tokens(question: Request) -> float:
    """The least that the prompt and its pictures can plausibly cost."""
    pictures = sum(min(60, view.width * view.height / 1024) if view.data else 60 for view in question.views)
    return len(question.prompt.encode("utf-8", "replace")) / 4.8 + pictures


def _document(response: Response) -> dict[str, Any]:
    text = response.body.decode("utf-8-sig", "replace").strip()
    return _join_stream(text) if text.startswith(("data:", "event:", ":")) else _parse(text)


def _join_stream(text: str) -> dict[str, Any]:
    """Server-sent events that nobody asked for, as the one document that they spell out."""
    message = {"content": "", "reasoning_content": "", "refusal": ""}
    choice: dict[str, Any] = {"message": message, "finish_reason": None}
    joined: dict[str, Any] = {"choices": [choice]}
    ended = False
    for line in text.split("\n"):
        payload = line.removeprefix("data:").strip()
        ended = ended or payload == "[DONE]"
        event = _parse(payload)
        joined.update({name: event[name] for name in ("error", "usage") if event.get(name)})
        choices = event.get("choices")
        for piece in map(_object, choices[:1] if isinstance(choices, list) else []):
            delta = _object(piece.get("delta") or piece.get("message"))
            for name in message:
                message[name] += _text_of(delta.get(name))
            choice.update({name: piece[name] for name in ("error", "finish_reason") if piece.get(name)})
    choice["finish_reason"] = choice["finish_reason"] or ("stop" if ended else _BROKEN_STREAM)
    return joined


def _failure(
    response: Response, endpoint: Endpoint, document: dict[str, Any], choice: dict[str, Any]
) -> EndpointError:
    if error := document.get("error") or choice.get("error"):
        response = Response(200, response.headers, json.dumps({"error": error}).encode())
    elif choice:
        return TemporaryError(f"{endpoint.model} failed while answering (finish_reason: error)", "Try again.")
    elif response.status == 200 and (document.get("choices") == [] or not response.body.strip()):
        return TemporaryError(f"{endpoint.model} gave an empty answer", "Try again, or try another model.")
    return from_response(response, endpoint)


def _no_answer(message: dict[str, Any], raw: str, finish: str, endpoint: Endpoint) -> EndpointError:
    parts = message.get("content")
    refusals = [_object(part).get("refusal") for part in parts] if isinstance(parts, list) else []
    if refusal := message.get("refusal") or next(filter(None, refusals), None):
        return EndpointError(f"{endpoint.model} refused: {clip(endpoint.redact(str(refusal)))}")
    if finish in _FILTERED:
        return EndpointError(f"the endpoint's content filter refused this picture or question ({finish})")
    more_tokens = f'Turn thinking off, or raise the cap: {endpoint.prefix}EXTRA_BODY={{"max_tokens": 32000}}.'
    if finish in _OUT_OF_TOKENS:
        return ThinkingError(
            f"{endpoint.model} spent all of max_tokens on thinking, with no answer", more_tokens
        )
    if raw.strip() or message.get("reasoning_content") or message.get("reasoning"):
        return EndpointError(f"{endpoint.model} gave only its thinking, and an empty answer", more_tokens)
    return TemporaryError(f"{endpoint.model} gave an empty answer", "Try again, or try another model.")


def _text_of(content: object) -> str:
    if isinstance(content, list):
        parts = (part if isinstance(part, dict) else {"text": part} for part in content)
        texts = (part.get("text") for part in parts if part.get("type", "text") in ("text", "output_text"))
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _logprobs(choice: dict[str, Any]) -> list[tuple[str, float]] | None:
    entries = _object(choice.get("logprobs")).get("content")
    pairs = [
        (_storable(str(entry.get("token", ""))), float(entry["logprob"]))
        for entry in map(_object, entries if isinstance(entries, list) else [])
        if isinstance(entry.get("logprob"), (int, float))
    ]
    return pairs or None


def _storable(text: str) -> str:
    """JSON can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode()


def _parse(text: str) -> dict[str, Any]:
    try:
        return _object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1 << 40 else 0
