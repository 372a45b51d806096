"""OpenAI's Chat Completions protocol, which most servers accept."""

from __future__ import annotations

import json
from collections.abc import Callable
from urllib.parse import urlsplit

from sight.model.endpoint import Endpoint
from sight.model.failures import TemporaryError, from_response
from sight.model.reply import BROKEN_STREAM, Reply, as_object, make_reply, no_answer, parse_object
from sight.model.request import Request
from sight.net import Response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

URL_ENDING = "/chat/completions"
CONTENT_KEY = "messages"  # holds the prompt and the pictures, so EXTRA_BODY may not set it


def headers(url: str, key: str) -> dict[str, str]:
    parts = urlsplit(url)
    is_azure = (parts.hostname or "").endswith(".azure.com") or "/openai/deployments/" in parts.path
    login = {"api-key": key} if is_azure else {"Authorization": f"Bearer {key}"}
    return {"Content-Type": "application/json", "Accept": "application/json", **(login if key else {})}


def body(
    model: str, request: Request, parameters: dict[str, object], encode: Callable[[bytes], str]
) -> object:
    """`encode` gives a picture's base64, or a short form of it in a dry run."""
    urls = (view.url or f"data:{view.mime};base64,{encode(view.data)}" for view in request.views)
    # Pictures go first: models answer better that way, and servers can cache their work on them.
    parameters = dict(parameters)
    detail = {"detail": parameters.pop("detail")} if "detail" in parameters else {}
    content: list[object] = [{"type": "image_url", "image_url": {"url": url, **detail}} for url in urls]
    content.append({"type": "text", "text": request.prompt})
    return {"model": model, CONTENT_KEY: [{"role": "user", "content": content}], **parameters}


def read_reply(response: Response, endpoint: Endpoint, request: Request) -> Reply:
    text = response.body.decode("utf-8-sig", "replace").strip() if response.status == 200 else ""
    document = _join_stream(text) if text.startswith(("data:", "event:", ":")) else parse_object(text)
    choices = document.get("choices")
    choice = as_object(choices[0]) if isinstance(choices, list) and choices else {}
    finish = str(choice.get("finish_reason") or "").lower()
    if error := document.get("error") or choice.get("error"):
        raise from_response(Response(200, response.headers, json.dumps({"error": error}).encode()), endpoint)
    if finish in ("error", "network_error"):
        raise TemporaryError(f"{endpoint.model} failed while answering (finish_reason: error)", "Try again.")
    if not choice:
        is_empty = response.status == 200 and (choices == [] or not response.body.strip())
        raise no_answer(endpoint) if is_empty else from_response(response, endpoint)

    message, usage = as_object(choice.get("message")), as_object(document.get("usage"))
    refusals = (part.get("refusal") for part in [message, *_objects(message.get("content"))])
    return make_reply(
        endpoint,
        request,
        "" if message.get("refusal") else _text_of(message.get("content", choice.get("text"))),
        finish,
        refusal=next(filter(None, refusals), None),
        has_thinking=bool(message.get("reasoning_content") or message.get("reasoning")),
        tokens=(usage.get("prompt_tokens"), usage.get("completion_tokens")),
        logprobs=[
            (str(entry.get("token", "")), float(entry["logprob"]))
            for entry in _objects(as_object(choice.get("logprobs")).get("content"))
            if isinstance(entry.get("logprob"), (int, float))
        ],
    )


def _join_stream(text: str) -> dict[str, Any]:
    """Some servers stream even when not asked to. Joins their events into one ordinary response."""
    message = {"content": "", "reasoning_content": "", "refusal": ""}
    choice: dict[str, Any] = {"message": message, "finish_reason": None}
    joined: dict[str, Any] = {"choices": [choice]}
    ended = False
    for line in text.split("\n"):
        payload = line.removeprefix("data:").strip()
        ended = ended or payload == "[DONE]"
        event = parse_object(payload)
        joined.update({name: event[name] for name in ("error", "usage") if event.get(name)})
        for piece in _objects(event.get("choices"))[:1]:
            delta = as_object(piece.get("delta") or piece.get("message"))
            for name in message:
                message[name] += _text_of(delta.get(name))
            choice.update({name: piece[name] for name in ("error", "finish_reason") if piece.get(name)})
    choice["finish_reason"] = choice["finish_reason"] or ("stop" if ended else BROKEN_STREAM)
    return joined


def _text_of(content: object) -> str:
    if isinstance(content, list):
        parts = (part if isinstance(part, dict) else {"text": part} for part in content)
        texts = (part.get("text") for part in parts if part.get("type", "text") in ("text", "output_text"))
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _objects(value: object) -> list[dict[str, Any]]:
    return [as_object(item) for item in value] if isinstance(value, list) else []
