"""A request to a model, and what to change in it when an endpoint refuses a parameter."""

from __future__ import annotations

import binascii
import re

from sight.model.endpoint import Endpoint
from sight.model.families import size_switch
from sight.views.view import View

DEFAULT_MAX_TOKENS = 4096
DEFAULT_TEMPERATURE = 0.2
TOKEN_CAPS = ("max_tokens", "max_completion_tokens")
# Optional parameters: a request still works without them.
EXTRAS = ("response_format", "logprobs", "detail", "vl_high_resolution_images")
_OTHER_NAMES = {"response_format": "json_schema|json schema|structured output", "logprobs": "log.?prob"}
_STATED_CAP = r"(?:[\[(]\s*[01]\s*,|at most|less than or equal to|<=|between 1 and)\s*`?(\d+)"


class Request:
    """One prompt with its pictures. `parameters` is in cache keys, so it is the same for every protocol."""

    def __init__(
        self,
        views: list[View],
        prompt: str,
        schema: dict[str, object] | None = None,
        logprobs: bool = False,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> None:
        self.views = views
        self.prompt = prompt
        self.keep_partial = False
        self.parameters: dict[str, object] = {
            "max_tokens": max_tokens or DEFAULT_MAX_TOKENS,
            "temperature": DEFAULT_TEMPERATURE if temperature is None else temperature,
        }
        if schema:
            described = {"name": "answer", "strict": True, "schema": schema}
            self.parameters["response_format"] = {"type": "json_schema", "json_schema": described}
        if logprobs:
            self.parameters["logprobs"] = True

    def showing(self, views: list[View]) -> Request:
        """The same request with other pictures."""
        other = Request(views, self.prompt)
        other.parameters = self.parameters
        return other


class Quirks:
    """The parameters that one endpoint has refused so far, and what to send instead."""

    dropped: frozenset[str] = frozenset()
    cap_name = "max_tokens"
    highest_cap: int | None = None

    def apply(self, parameters: dict[str, object]) -> dict[str, object]:
        changed = dict(parameters)
        cap = changed.pop("max_tokens", None)
        if isinstance(cap, int):
            changed.setdefault(self.cap_name, min(cap, self.highest_cap or cap))
        return {key: value for key, value in changed.items() if key not in self.dropped and value is not None}

    def learn(self, complaint: str, sent: dict[str, object]) -> str | None:
        """Adapts to an error message, and describes the change. None if it names no parameter of `sent`."""
        complaint = complaint.lower()
        if "max_tokens" in sent and "max_completion_tokens" in complaint and not _stated_cap(complaint):
            self.cap_name = "max_completion_tokens"
            return "sending max_completion_tokens in place of max_tokens"
        for name, value in sent.items():
            if name in TOKEN_CAPS:
                if not re.search("max_?(completion|new|output)?_?tokens|context length", complaint):
                    continue
                stated = _stated_cap(complaint)
                if isinstance(value, int) and stated and stated < value and stated != self.highest_cap:
                    self.highest_cap = stated
                    return f"lowering {name} to {stated}"
            elif not re.search(f"{re.escape(name.lower())}|{_OTHER_NAMES.get(name, '(?!)')}", complaint):
                continue
            self.dropped |= {name}
            return f"leaving out {name}"
        return None

    def drop_extras(self, sent: dict[str, object]) -> str | None:
        """Drops all optional parameters, for an error message that does not say which was refused."""
        extras = [name for name in EXTRAS if name in sent]
        self.dropped |= set(extras)
        return f"leaving out {' and '.join(extras)}" if extras else None


def parameters_for(
    endpoint: Endpoint, request: Request, quirks: Quirks, changes: dict[str, object]
) -> dict[str, object]:
    parameters = {
        **request.parameters,
        **size_switch(endpoint, request.views),
        **changes,
        **endpoint.extra_body,
    }
    if "max_completion_tokens" in endpoint.extra_body:
        del parameters["max_tokens"]
    return quirks.apply(parameters)


def to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _stated_cap(complaint: str) -> int | None:
    stated = re.search(_STATED_CAP, complaint)
    return int(stated[1]) if stated else None
