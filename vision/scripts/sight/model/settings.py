"""Settings: the environment first, then the `env` block of settings.json in VISION_HOME."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from urllib.parse import urlsplit

from sight.errors import UsageError
from sight.files import SKILL_FOLDER
from sight.model.endpoint import Endpoint, request_url

MAIN = "VISION_"
FALLBACK = "VISION_FALLBACK_"
DEFAULT_TIMEOUT = 120.0
# Each has a name that starts with MAIN, and a twin that starts with FALLBACK.
ENDPOINT_SETTINGS = ("BASE_URL", "MODEL", "PROTOCOL", "API_KEY", "API_KEY_FROM", "HEADERS", "EXTRA_BODY")


class Settings:
    """Each value is checked when it is used, so one script does not fail on another's setting."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = _vision_values(environment)
        home = self._environment.get("VISION_HOME") or _data_folder()
        self.home = os.path.abspath(os.path.expanduser(home))
        self.file = os.path.join(self.home, "settings.json")
        self._saved = _vision_values(_read_env_block(self.file))

    def get(self, name: str) -> str | None:
        return self._environment.get(name) or self._saved.get(name)

    def origin(self, name: str) -> str | None:
        """Where the value in use comes from, or None if it is not set."""
        return "the environment" if name in self._environment else self.file if name in self._saved else None

    def names(self) -> list[str]:
        return sorted({*self._environment, *self._saved})

    @property
    def timeout(self) -> float:
        return self._number("VISION_TIMEOUT", 0.01, 86400, "seconds") or DEFAULT_TIMEOUT

    @property
    def max_side(self) -> int | None:
        side = self._number("VISION_MAX_SIDE", 64, 16384, "pixels")
        return None if side is None else int(side)

    @property
    def has_endpoint(self) -> bool:
        """False only if no endpoint is set up even in part: half a set-up is a mistake to report."""
        return any(self.get(prefix + name) for prefix in (MAIN, FALLBACK) for name in ENDPOINT_SETTINGS)

    def endpoints(self) -> list[Endpoint]:
        """The main endpoint, then the fallback if one is set."""
        missing = [name for name in ("VISION_BASE_URL", "VISION_MODEL") if not self.get(name)]
        if missing:
            raise UsageError(
                f"no vision model: {' and '.join(missing)} {'are' if missing[1:] else 'is'} not set",
                f'Set them in the environment, or under "env" in {self.file}. '
                f"See {os.path.join(SKILL_FOLDER, 'references', 'setup.md')}.",
            )
        has_fallback = self.get(FALLBACK + "BASE_URL") or self.get(FALLBACK + "MODEL")
        return [self.endpoint(prefix) for prefix in ((MAIN, FALLBACK) if has_fallback else (MAIN,))]

    def endpoint(self, prefix: str) -> Endpoint:
        """The fallback inherits the main URL and model if it has none, but never the key or extra body."""
        from sight.model.protocols.registry import protocol_for  # slow: it imports http.client

        base = self.get(prefix + "BASE_URL") or self.get("VISION_BASE_URL") or ""
        protocol = protocol_for(base)
        ending = protocol.URL_ENDING
        url = request_url(base, prefix + "BASE_URL", ending) if base else "<VISION_BASE_URL>" + ending
        model = self.get(prefix + "MODEL") or self.get("VISION_MODEL") or "<VISION_MODEL>"
        key = self.get(prefix + "API_KEY") or ""
        if not (key.isascii() and key.isprintable()):
            raise UsageError(
                f"{prefix}API_KEY contains a line break, a control character or a non-ASCII one",
                "Copy the key again, with nothing around it.",
            )
        withheld = bool(key) and not self._key_belongs_to(url, prefix)
        extra_body = self._extra_body(prefix, protocol.CONTENT_KEY)
        endpoint = Endpoint(prefix, url, model, "" if withheld else key, extra_body)
        endpoint.key_withheld = withheld
        return endpoint

    def _key_belongs_to(self, url: str, prefix: str) -> bool:
        """A key from settings.json is sent only to the server that is saved with it."""
        if prefix + "API_KEY" in self._environment:
            return True
        saved = self._saved.get(prefix + "BASE_URL") or self._saved.get("VISION_BASE_URL")
        saved_url = request_url(saved, prefix + "BASE_URL", "") if saved else ""
        return urlsplit(saved_url)[:2] == urlsplit(url)[:2]

    def _extra_body(self, prefix: str, reserved: str) -> dict[str, object]:
        try:
            extra = json.loads(self.get(prefix + "EXTRA_BODY") or "{}")
        except (ValueError, RecursionError):
            extra = None
        if not isinstance(extra, dict) or reserved in extra:
            raise UsageError(
                f"{prefix}EXTRA_BODY is not a JSON object of request parameters",
                'Write it like {"enable_thinking": false}.',
            )
        return extra

    def _number(self, name: str, low: float, high: float, unit: str) -> float | None:
        text = self.get(name)
        if text is None:
            return None
        if text.replace(".", "", 1).isdecimal() and low <= float(text) <= high:
            return float(text)
        raise UsageError(f"{name} is {text!r}", f"Set it to a number of {unit} from {low:g} to {high:g}.")


def load_settings() -> Settings:
    return Settings(os.environ)


def _vision_values(values: Mapping[str, object]) -> dict[str, str]:
    texts = {
        name.strip().upper(): (value if isinstance(value, str) else json.dumps(value)).strip()
        for name, value in values.items()
        if name.strip().upper().startswith(MAIN) and value is not None
    }
    return {name: text for name, text in texts.items() if text}


def _read_env_block(path: str) -> Mapping[str, object]:
    shape = 'It should look like {"env": {"VISION_MODEL": "..."}}.'
    try:
        with open(path, encoding="utf-8-sig") as file:
            saved = json.loads(file.read().strip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        if not os.path.exists(path):  # we may not read the folder itself
            return {}
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 (it may be UTF-16)", "Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}", shape) from None
    if not isinstance(saved, dict) or not isinstance(saved.get("env", {}), dict) or _vision_values(saved):
        raise UsageError(f'{path} does not hold its settings in an "env" block', shape)
    block: Mapping[str, object] = saved.get("env", {})
    return block


def _data_folder() -> str:
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        base = "~/Library/Application Support"
    else:
        base = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.join(base, "vision-skill")
