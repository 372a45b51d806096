"""Turns what a protocol read from a response into a clean reply, or into an error that names the cause."""

from __future__ import annotations

from sight.errors import EndpointError
from sight.model.cleaning import cut_loop, without_thinking, without_wrappers
from sight.model.endpoint import HIDDEN, Endpoint
from sight.model.failures import TemporaryError, ThinkingError, TooLargeError
from sight.model.request import Request
from sight.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Servers keep inventing reasons to stop early, so only reasons that start like these mean a whole answer.
_WHOLE = (
    "stop",
    "eos",
    "end",
    "complete",
    "finish",
    "done",
    "normal",
    "success",
    "null",
    "none",
    "tool_call",
)
_OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_length")
_FILTERED = ("content_filter", "sensitive", "safety", "refusal", "recitation", "prohibited_content")
_FAILED = ("error", "network_error", "failed")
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
    finish = _storable(clip(endpoint.redact(finish), 60))
    if finish in _FAILED:
        raise TemporaryError(
            f"{endpoint.model} failed while answering (finish_reason: {finish})", "Try again."
        )
    raw = _storable(endpoint.redact_keys(text))
    reply = Reply(without_wrappers(without_thinking(raw, has_thinking)), endpoint.model)
    reply.raw = raw
    if refusal and not reply.text:
        raise EndpointError(f"{endpoint.model} refused: {clip(endpoint.redact(str(refusal)))}")
    if not reply.text:
        raise no_answer(endpoint, finish, has_thinking or bool(raw.strip()))
    if finish in _OUT_OF_TOKENS:
        reply.cut_off, reply.flaw = True, "cut off at the token limit"
    elif finish and not finish.startswith(_WHOLE):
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
    if finish.startswith(_FILTERED):
        return EndpointError(f"the endpoint's content filter refused this picture or question ({finish})")
    if finish == "model_context_window_exceeded":
        return TooLargeError(
            f"the context of {endpoint.model} was full before it answered", "Set VISION_MAX_SIDE lower."
        )
    if finish in _OUT_OF_TOKENS or (has_thinking and (not finish or finish.startswith(_WHOLE))):
        out_of_tokens = finish in _OUT_OF_TOKENS
        what = "spent all of max_tokens on thinking" if out_of_tokens else "gave only its thinking"
        error = ThinkingError(
            f"{endpoint.model} {what}, with an empty answer",
            f'Turn thinking off, or raise the limit: {endpoint.prefix}EXTRA_BODY={{"max_tokens": 32000}}.',
        )
        error.out_of_tokens = out_of_tokens
        return error
    return TemporaryError(f"{endpoint.model} gave an empty answer", "Try again, or try another model.")


def _storable(text: str) -> str:
    """Replaces lone surrogates, which JSON allows but UTF-8 cannot encode."""
    return text.encode("utf-8", "replace").decode()


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1 << 40 else 0
