"""A request to a model, and the parameters that go with it to one endpoint."""

from __future__ import annotations

import binascii
import json
import os

from sight.model.endpoint import Endpoint
from sight.model.families import size_switch
from sight.model.protocols.registry import protocol_for
from sight.model.quirks import TOKEN_CAPS, Quirks
from sight.views.view import View

DEFAULT_MAX_TOKENS = 4096
DEFAULT_TEMPERATURE = 0.2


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


def parameters_for(
    endpoint: Endpoint, request: Request, quirks: Quirks, changes: dict[str, object]
) -> dict[str, object]:
    """The parameters to send, under their Chat Completions names. Other protocols rename them."""
    protocol = protocol_for(endpoint.url)
    parameters = {
        **request.parameters,
        **size_switch(endpoint, request.views),
        **changes,
        **protocol.PARAMETERS,
        **(protocol.STREAM_PARAMETERS if quirks.streams else {}),
        **endpoint.extra_body,
    }
    if any(name in endpoint.extra_body for name in TOKEN_CAPS[1:]):
        del parameters["max_tokens"]
    return quirks.apply(parameters)


def take_token_cap(parameters: dict[str, object]) -> object:
    """Removes the limit on the answer's length, under whichever name it has, and returns it."""
    caps = [parameters.pop(name) for name in TOKEN_CAPS if name in parameters]
    return caps[-1] if caps else None


def encode_body(endpoint: Endpoint, request: Request, parameters: dict[str, object]) -> bytes:
    """The request as JSON. Base64 needs no escaping, so the pictures go in afterwards, unscanned."""
    mark = os.urandom(16).hex()  # no prompt can hold it
    pictures: list[bytes] = []

    def set_aside(picture: bytes) -> str:
        pictures.append(picture)
        return f"{mark}{len(pictures) - 1}{mark}"

    body = protocol_for(endpoint.url).body(endpoint.model, request, parameters, set_aside)
    pieces = json.dumps(body).encode().split(mark.encode())
    pieces[1::2] = [binascii.b2a_base64(pictures[int(number)], newline=False) for number in pieces[1::2]]
    return b"".join(pieces)
