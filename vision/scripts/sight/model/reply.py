"""Turns what a protocol read from a response into a clean reply, or into an error that names the cause."""

from __future__ import annotations

import json

from sight.errors import EndpointError
from sight.model.cleaning import cut_loop, without_thinking, without_wrappers
from sight.model.endpoint import HIDDEN, Endpoint
from sight.model.failures import TemporaryError, ThinkingError
from sight.model.request import Request
from sight.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
_FILTERED = ("content_filter", "sensitive", "safety", "refusal")
BROKEN_STREAM = "broken stream"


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


def make_reply(
    endpoint: Endpoint,
    request: Request,
    text: str,
    finish: str,
    *,
    refusal: object,
    has_thinking: bool,
    tokens: tuple[object, object],
    logprobs: list[tuple[str, float]],
) -> Reply:
    """`finish` is why the model stopped, in lower case. `tokens` counts the prompt and the completion."""
    raw = _storable(endpoint.redact(text))
    reply = Reply(without_wrappers(without_thinking(raw)), endpoint.model)
    reply.raw = raw
    if refusal and not reply.text:
        raise EndpointError(f"{endpoint.model} refused: {clip(endpoint.redact(str(refusal)))}")
    if not reply.text:
        raise no_answer(endpoint, finish, has_thinking or bool(raw.strip()))
    if finish in _OUT_OF_TOKENS:
        reply.cut_off, reply.flaw = True, "cut off at the token limit"
    elif finish in (*_FILTERED, BROKEN_STREAM):
        reply.cut_off, reply.flaw = True, f"cut off by the endpoint ({finish})"
    if shortened := cut_loop(reply.text, reply.cut_off):
        reply.text, reply.looped, reply.flaw = shortened, True, "cut off where the model fell into a loop"
    reply.prompt_tokens, reply.completion_tokens = map(_count, tokens)
    if logprobs and HIDDEN not in raw:  # otherwise the tokens would spell out the key
        reply.logprobs = [(_storable(token), value) for token, value in logprobs]
    if 0 < reply.prompt_tokens < _fewest_tokens(request):
        reply.warning = (
            f"the endpoint counted only {reply.prompt_tokens} prompt tokens, so it may have dropped "
            "the image and the answer may be invented. Check with see.py --doctor."
        )
    return reply


def _fewest_tokens(request: Request) -> float:
    """A low estimate of the tokens that the prompt and its pictures take."""
    pictures = sum(min(60, view.width * view.height / 1024) if view.data else 60 for view in request.views)
    return len(request.prompt.encode("utf-8", "replace")) / 4.8 + pictures


def no_answer(endpoint: Endpoint, finish: str = "", has_thinking: bool = False) -> EndpointError:
    if finish in _FILTERED:
        return EndpointError(f"the endpoint's content filter refused this picture or question ({finish})")
    more_tokens = (
        f'Turn thinking off, or raise the limit: {endpoint.prefix}EXTRA_BODY={{"max_tokens": 32000}}.'
    )
    if finish in _OUT_OF_TOKENS:
        return ThinkingError(
            f"{endpoint.model} spent all of max_tokens on thinking, with no answer", more_tokens
        )
    if has_thinking:
        return EndpointError(f"{endpoint.model} gave only its thinking, and an empty answer", more_tokens)
    return TemporaryError(f"{endpoint.model} gave an empty answer", "Try again, or try another model.")


def _storable(text: str) -> str:
    """Replaces lone surrogates, which JSON allows but UTF-8 cannot encode."""
    return text.encode("utf-8", "replace").decode()


def parse_object(text: str) -> dict[str, Any]:
    try:
        return as_object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1 << 40 else 0
