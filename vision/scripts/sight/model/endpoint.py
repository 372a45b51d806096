"""A vision endpoint: its URL, its model, and the key that may be sent only to it."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, urlsplit, urlunsplit

from sight.errors import UsageError

HIDDEN = "[hidden]"

# Hosts whose API is not under /v1, for users who give the bare host.
_BASE_PATHS = {
    "api.deepseek.com": "",
    "api.groq.com": "/openai/v1",
    "api.z.ai": "/api/paas/v4",
    "ark.cn-beijing.volces.com": "/api/v3",
    "dashscope-intl.aliyuncs.com": "/compatible-mode/v1",
    "dashscope.aliyuncs.com": "/compatible-mode/v1",
    "generativelanguage.googleapis.com": "/v1beta/openai",
    "open.bigmodel.cn": "/api/paas/v4",
    "openrouter.ai": "/api/v1",
}


class Endpoint:
    def __init__(self, prefix: str, url: str, model: str, key: str, extra_body: dict[str, object]) -> None:
        self.prefix = prefix  # how its settings' names start: "VISION_" or "VISION_FALLBACK_"
        self.url = url
        self.model = model
        self.key = key
        self.extra_body = extra_body
        self.key_withheld = False  # a key is set, but for another endpoint

    @property
    def shown_url(self) -> str:
        return self.redact(self.url)

    def redact(self, text: str) -> str:
        """`text` without the key. Call this before clipping text, as half a key would not be found."""
        query = parse_qsl(urlsplit(self.url).query)
        secrets = [value for name, value in query if name.lower().endswith(("key", "token", "sig", "code"))]
        for secret in (self.key, self.key.replace("/", "\\/"), *secrets):
            if len(secret) >= 12:
                text = text.replace(secret, HIDDEN)
            elif len(secret) >= 4 and secret.lower() not in ("none", "empty", "ollama", "dummy", "test"):
                # Hide a short key only as a whole word, since it may occur inside ordinary words.
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
        return text


def request_url(base: str, setting: str, ending: str) -> str:
    """The full URL, with a protocol's `ending`. `base` is a full URL, an API's base URL or a bare host."""
    wrong = UsageError(f"{setting} is not an http(s) address", "Write it like https://HOST/v1.")
    try:
        parts = urlsplit(base if "://" in base else f"//{base}")
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise wrong from None
    if not host or parts.scheme not in ("", "http", "https") or len(base.split()) > 1:
        raise wrong
    if parts.username or parts.password:
        raise UsageError(f"{setting} contains a login", "Remove it, and put the key in its own setting.")
    path = parts.path.rstrip("/") or _BASE_PATHS.get(host, "/v1")
    path = path.removesuffix(ending) + ending
    scheme = parts.scheme or ("http" if _is_local(host) else "https")
    return urlunsplit((scheme, parts.netloc, path, parts.query, ""))


def _is_local(host: str) -> bool:
    """Servers on this machine or its network seldom have a certificate."""
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".internal", ".lan"))
    return not address.is_global
