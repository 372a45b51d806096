"""The wire protocols. Each is a module with the same public names as `chat`."""

from types import ModuleType

from sight.model.protocols import chat

PROTOCOLS = (chat,)


def protocol_for(url: str) -> ModuleType:
    """The protocol that the URL ends in, or else Chat Completions."""
    path = url.partition("?")[0].rstrip("/")
    return next((protocol for protocol in PROTOCOLS if path.endswith(protocol.URL_ENDING)), chat)
