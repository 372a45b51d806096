"""Reads a server's list of models, and ranks those that can see."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sight import net
from sight.model.endpoint import Endpoint, request_url
from sight.model.failures import from_network
from sight.model.families import family_of
from sight.model.protocols.wire import as_object, as_objects, as_text, parse_object
from sight.model.providers import Provider

_LIST_LIMIT = 32 << 20
_FEW = 3  # a server with no more models than this has them tried, whatever their names
_NOT_FOR_CHAT = r"embed|rerank|audio|tts|whisper|realtime|image|search|transcribe|codex|live|guard|moderation"
_NAMED_FOR_SIGHT = (
    r"vl|vision|llava|pixtral|minicpm-?v|moondream|glm-?[\d.]+v|gemma-?[34]|claude|gemini|doubao-seed|scout"
    r"|gpt-(4o|4\.1|[5-9])|qwen3\.[5-9]|kimi-k(2\.[5-9]|[3-9])"
)


class ListedModel(NamedTuple):
    name: str
    sees: bool | None  # None if the list does not say
    thinks: bool


def list_models(endpoint: Endpoint, provider: Provider | None, seconds: float) -> list[ListedModel] | None:
    """None if the server gives no list. Raises EndpointError if it cannot be reached."""

    def fetch(url: str, body: object = None) -> dict[str, Any]:
        sent = None if body is None else json.dumps(body).encode()
        try:
            response = net.exchange(url, endpoint.request_headers(), sent, seconds, _LIST_LIMIT)
        except net.NetworkError as error:
            raise from_network(error, endpoint) from None
        return parse_object(response.body.decode("utf-8-sig", "replace")) if response.status == 200 else {}

    url = request_url(endpoint.url, "the address", "/models")
    root = urlsplit(url)._replace(query="").geturl().removesuffix("/models").removesuffix("/v1")
    kind = provider.name if provider else ""
    own_lists = {"ollama": ["/api/tags"], "lmstudio": ["/api/v1/models", "/api/v0/models"]}.get(kind, [])
    for address in [*(root + path for path in own_lists), url]:
        document = fetch(address)
        if "models" not in document and "data" not in document:
            continue
        entries = as_objects(document.get("models") or document.get("data"))
        if kind == "ollama":  # its cloud models would send the pictures off this machine
            entries = [
                entry for entry in entries if not (entry.get("remote_host") or _name(entry).endswith("cloud"))
            ]
            for entry in entries:
                if "capabilities" not in entry:  # older versions tell only when asked
                    entry["capabilities"] = fetch(root + "/api/show", {"model": _name(entry)}).get(
                        "capabilities"
                    )
        return [
            ListedModel(name, _sees(entry), "thinking" in name.lower() or "thinking" in _abilities(entry))
            for entry in entries
            if (name := _name(entry)) and name.isprintable() and entry.get("lifecycle", "active") == "active"
        ]
    return None


def vision_models(listed: list[ListedModel] | None, provider: Provider | None) -> list[str]:
    """The models worth an eye test, best first: the provider's preferred kind, not thinking, newest."""
    known = provider.models.split() if provider else []
    pattern = provider.preferred if provider else ""
    possible = [
        model
        for model in listed or []
        if model.sees is not False and not re.search(_NOT_FOR_CHAT, model.name.lower())
    ]
    likely = [
        model
        for model in possible
        if model.sees or model.name in known or re.search(_NAMED_FOR_SIGHT, model.name.lower())
    ]
    if not likely:  # some providers leave their vision models out of the list
        return known or [model.name for model in possible if len(possible) <= _FEW]

    def merit(model: ListedModel) -> tuple[object, ...]:
        preferred = bool(pattern and re.search(pattern, model.name))
        return preferred or model.name in known, not model.thinks, bool(model.sees), family_of(model.name)[1]

    return [model.name for model in sorted(likely, key=merit, reverse=True)]


def _name(entry: dict[str, Any]) -> str:
    return as_text(entry.get("key") or entry.get("id") or entry.get("name")).removeprefix("models/")


def _abilities(entry: dict[str, Any]) -> list[object]:
    """As Ollama, llama.cpp and OpenRouter list them."""
    abilities = entry.get("capabilities") or as_object(entry.get("architecture")).get("input_modalities")
    return abilities if isinstance(abilities, list) else []


def _sees(entry: dict[str, Any]) -> bool | None:
    if abilities := _abilities(entry):
        return any(ability in abilities for ability in ("vision", "multimodal", "image"))
    capabilities = as_object(entry.get("capabilities"))
    flags = (
        capabilities.get("vision"),  # LM Studio
        as_object(capabilities.get("image_input")).get("supported"),  # Anthropic
        {"vlm": True, "llm": False}.get(as_text(entry.get("type"))),  # older LM Studio
    )
    return next((flag for flag in flags if isinstance(flag, bool)), None)
