"""The wire protocols. Each is a module with the same public names as `chat`, imported only when used."""

from __future__ import annotations

import sys
from types import ModuleType

# Each protocol's name, which is also its module's, and how its URL ends.
URL_ENDINGS = {"chat": "/chat/completions", "messages": "/messages", "responses": "/responses"}
# The keys that hold the prompt and the pictures, which EXTRA_BODY may not set.
CONTENT_KEYS = {"chat": "messages", "messages": "messages", "responses": "input"}


def protocol_name(url: str) -> str:
    """The protocol that the URL ends in, or else Chat Completions."""
    path = url.partition("?")[0].rstrip("/").rpartition("://")[2]
    return next((name for name, ending in URL_ENDINGS.items() if path.endswith(ending)), "chat")


def protocol_for(url: str) -> ModuleType:
    module = f"sight.model.protocols.{protocol_name(url)}"
    __import__(module)  # importlib would add its own import to every run
    return sys.modules[module]
