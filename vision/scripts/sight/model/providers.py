"""The providers that `see.py --setup` knows: where each is, which variable holds its key, and its models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from sight.errors import UsageError
from sight.model.endpoint import request_url, same_server
from sight.model.protocols.registry import URL_ENDINGS


class Provider(NamedTuple):
    """The variables' names and the models are lists of words, best first."""

    name: str
    base: str
    address_variables: str  # as in the provider's own SDK: its key belongs to the address that they give
    key_variables: str
    models: str = ""  # tried if the provider lists none
    preferred: str = ""  # a pattern for the listed models to try first
    other_hosts: str = ""
    protocol: str = "chat"

    @property
    def is_local(self) -> bool:
        return self.base.startswith("http://")

    def key_variable(self, environment: Mapping[str, str]) -> str | None:
        return _first_set(self.key_variables, environment)

    def address_variable(self, environment: Mapping[str, str]) -> str | None:
        return _first_set(self.address_variables, environment)

    def url(self, environment: Mapping[str, str]) -> str:
        variable = self.address_variable(environment)
        if not variable:
            if "NAME" in self.base:
                raise UsageError(f"{self.address_variables} is not set", f"Set it like {self.base}.")
            return self.base + URL_ENDINGS[self.protocol]
        address, usual = environment[variable].strip(" \t\r\n\"'"), urlsplit(self.base)
        has_scheme = "://" in address
        request_url(address, variable, "")  # refuses what is no address
        parts = urlsplit(address if has_scheme else f"//{address}")
        if self.is_local and not has_scheme:  # read as Ollama reads OLLAMA_HOST
            port = "" if parts.port else f":{usual.port}"
            parts = parts._replace(scheme="http", netloc=parts.netloc + port)
        if parts.hostname == "0.0.0.0":  # where a server listens, but no address to call on Windows
            parts = parts._replace(netloc=parts.netloc.replace("0.0.0.0", "127.0.0.1"))
        address = parts._replace(path=parts.path.rstrip("/") or usual.path).geturl().removeprefix("//")
        return request_url(address, variable, URL_ENDINGS[self.protocol])

    def serves(self, url: str, environment: Mapping[str, str]) -> bool:
        """Whether this provider's key may go to `url`."""
        if not self.address_variable(environment):
            homes = [self.base, *(f"https://{host}" for host in self.other_hosts.split())]
            return "NAME" not in self.base and any(same_server(home, url) for home in homes)
        try:
            return same_server(self.url(environment), url)
        except UsageError:
            return False


PROVIDERS = (
    Provider(
        "openai",
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL OPENAI_API_BASE",
        "OPENAI_API_KEY",
        "gpt-5.6-terra gpt-6.1-terra",
        r"^gpt-[\d.]+-terra$",
    ),
    Provider(
        "azure", "https://NAME.openai.azure.com/openai/v1", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"
    ),
    Provider(
        "anthropic",
        "https://api.anthropic.com/v1",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5-6 claude-haiku-5-5",
        "^claude-sonnet",
        protocol="messages",
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_API_KEY GOOGLE_API_KEY",
        "gemini-flash-latest gemini-3.8-flash",
        r"^gemini-([\d.]+-flash|flash-latest)$",
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        "OPENROUTER_API_KEY",
        "qwen/qwen3-vl-235b-a22b-instruct",
        r"^qwen/qwen[\d.]+-vl-\d{3}b.*-instruct$",
    ),
    Provider(
        "dashscope",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_BASE_URL",
        "DASHSCOPE_API_KEY",
        "qwen3-vl-plus qwen3.6-plus",
        r"^qwen[\d.]+-vl-plus$",
        "dashscope-intl.aliyuncs.com dashscope-us.aliyuncs.com",
    ),
    Provider("zai", "https://api.z.ai/api/paas/v4", "ZAI_BASE_URL", "ZAI_API_KEY", "glm-5v-turbo glm-4.6v"),
    Provider(
        "zhipu",
        "https://open.bigmodel.cn/api/paas/v4",
        "ZHIPUAI_BASE_URL",
        "ZHIPU_API_KEY ZHIPUAI_API_KEY",
        "glm-5v-turbo glm-4.6v",
        other_hosts="api.z.ai",
    ),
    Provider(
        "moonshot",
        "https://api.moonshot.ai/v1",
        "MOONSHOT_BASE_URL",
        "MOONSHOT_API_KEY",
        "kimi-k2.6",
        other_hosts="api.moonshot.cn",
    ),
    Provider(
        "doubao",
        "https://ark.cn-beijing.volces.com/api/v3",
        "ARK_BASE_URL",
        "ARK_API_KEY",
        "doubao-seed-2-0-mini-260215",
        r"^doubao-seed-[\d-]+mini",
    ),
    Provider(
        "deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", "deepseek-flash"
    ),
    Provider("groq", "https://api.groq.com/openai/v1", "GROQ_BASE_URL", "GROQ_API_KEY", "qwen/qwen3.8-27b"),
    Provider("ollama", "http://localhost:11434/v1", "OLLAMA_HOST", ""),
    Provider("lmstudio", "http://localhost:1234/v1", "LMSTUDIO_BASE_URL", "LM_API_TOKEN"),
)
_OTHER_NAMES = {
    "claude": "anthropic",
    "google": "gemini",
    "qwen": "dashscope",
    "glm": "zhipu",
    "kimi": "moonshot",
}


def provider_named(name: str) -> Provider | None:
    plain = "".join(filter(str.isalnum, name.lower()))
    return next((one for one in PROVIDERS if one.name == _OTHER_NAMES.get(plain, plain)), None)


def _first_set(names: str, environment: Mapping[str, str]) -> str | None:
    return next((name for name in names.split() if environment.get(name, "").strip()), None)
