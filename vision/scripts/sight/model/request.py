"""The body of a request, and what to change in it when an endpoint refuses a parameter."""

from __future__ import annotations

import binascii
import re

from sight.model.endpoint import Endpoint
from sight.views.view import View

DEFAULT_MAX_TOKENS = 4096
DEFAULT_TEMPERATURE = 0.2
TOKEN_CAPS = ("max_tokens", "max_completion_tokens")
# Asked for where they help, and not needed for an answer.
EXTRAS = ("response_format", "logprobs")
_OTHER_NAMES = {"response_format": "json_schema|json schema|structured output", "logprobs": "log.?prob"}


class Request:
    """One request's content. It stands alone, with no history."""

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
        twin = Request(views, self.prompt)
        twin.parameters = self.parameters
        return twin


class Quirks:
    """What one endpoint has refused so far."""

    def __init__(self) -> None:
        self.dropped: frozenset[str] = frozenset()
        self.cap_name = "max_tokens"
        self.highest_cap: int | None = None

    def copy(self) -> Quirks:
        twin = Quirks()
        vars(twin).update(vars(self))
        return twin

    def apply(self, parameters: dict[str, object]) -> dict[str, object]:
        changed = dict(parameters)
        cap = changed.pop("max_tokens", None)
        if isinstance(cap, int):
            changed.setdefault(self.cap_name, min(cap, self.highest_cap or cap))
        return {
            name: value for name, value in changed.items() if name not in self.dropped and value is not None
        }

    def learn(self, complaint: str, sent: dict[str, object]) -> str | None:
        """Adapt to a refusal of the parameters `sent`. Returns the change, or None if it names none."""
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
        """For a refusal that names nothing."""
        extras = [name for name in EXTRAS if name in sent]
        self.dropped |= set(extras)
        return f"leaving out {' and '.join(extras)}" if extras else None


def parameters_for(
    endpoint: Endpoint, question: Request, quirks: Quirks, changes: dict[str, object]
) -> dict[str, object]:
    parameters = {**question.parameters, **changes, **endpoint.extra_body}
    if "max_completion_tokens" in endpoint.extra_body:
        del parameters["max_tokens"]
    return quirks.apply(parameters)


def build_body(endpoint: Endpoint, question: Request, parameters: dict[str, object]) -> dict[str, object]:
    """Pictures come before the text: models read them better so, and servers can reuse their work."""
    content: list[object] = [
        {"type": "image_url", "image_url": {"url": _url(view)}} for view in question.views
    ]
    content.append({"type": "text", "text": question.prompt})
    return {"model": endpoint.model, "messages": [{"role": "user", "content": content}], **parameters}


def _url(view: View) -> str:
    return view.url or f"data:{view.mime};base64,{binascii.b2a_base64(view.data, newline=False).decode()}"


def _stated_cap(complaint: str) -> int | None:
    stated = re.search(
        r"(?:[\[(]\s*[01]\s*,|at most|less than or equal to|<=|between 1 and)\s*`?(\d+)", complaint
    )
    return int(stated[1]) if stated else None
