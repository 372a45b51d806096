"""Points settings.json at another endpoint. Nothing in it is lost, and no secret follows to a new server."""

from __future__ import annotations

import contextlib
import json
import os

from sight.errors import UsageError
from sight.files import write_atomically
from sight.model.endpoint import request_url, same_server
from sight.model.settings import EMBED, FALLBACK, MAIN, read_settings_file, vision_values

_SECRETS = ("VISION_API_KEY", "VISION_API_KEY_FROM", "VISION_HEADERS")
_TUNING = ("VISION_EXTRA_BODY", "VISION_MAX_SIDE", "VISION_EMBED_MODEL")


class SettingsChange:
    """The file as it will be once `url` is its endpoint. `notes` tell the user of side effects."""

    def __init__(self, path: str, url: str) -> None:
        self.notes: list[str] = []
        self._path = path
        self._document = read_settings_file(path)
        self.env = self._document["env"]
        old = vision_values(self.env)
        if not is_at(old.get("VISION_BASE_URL"), url):
            self._leave_server(old)
        self.set("VISION_PROTOCOL", None)  # the URL's ending names it
        self.set("VISION_BASE_URL", url)

    def set(self, name: str, value: str | None) -> None:
        for spelling in [key for key in self.env if key.strip().upper() == name]:
            del self.env[spelling]
        if value:
            self.env[name] = value

    def write(self) -> None:
        with contextlib.suppress(OSError):  # writing says what is wrong
            os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
        text = json.dumps(self._document, indent=2, ensure_ascii=False) + "\n"
        write_atomically(self._path, text.encode("utf-8", "backslashreplace"))

    def _leave_server(self, old: dict[str, str]) -> None:
        address = old.get("VISION_BASE_URL")
        # These took the main endpoint's address or model. They must stay where their own keys are valid.
        if FALLBACK + "MODEL" in old and FALLBACK + "BASE_URL" not in old:
            self._inherit(old, FALLBACK, "BASE_URL", "PROTOCOL")
        if FALLBACK + "BASE_URL" in old:
            self._inherit(old, FALLBACK, "MODEL")
        if EMBED + "API_KEY" in old:
            self._inherit(old, EMBED, "BASE_URL")
        stranded = [
            name
            for prefix in (FALLBACK, EMBED)
            if prefix + "BASE_URL" not in vision_values(self.env)
            for name in (secret.replace(MAIN, prefix) for secret in _SECRETS)
        ]
        if secrets := [name for name in (*_SECRETS, *stranded) if name in old]:
            moved = {name: old[name] for name in ("VISION_MODEL", "VISION_PROTOCOL", *secrets) if name in old}
            previous = self._document.setdefault("previous", {})
            if not isinstance(previous, dict):
                raise UsageError(
                    f'{self._path} has a "previous" entry that is no object', "Rename or remove it."
                )
            label = address or "no address"
            while previous.get(label, moved) != moved:
                label += " (later)"
            previous[label] = moved
            for name in secrets:
                self.set(name, None)
            self.notes.append(f'the old server\'s {" and ".join(secrets)}: moved to "previous" in the file')
        if address and (kept := [name for name in _TUNING if name in old]):
            self.notes.append(f"kept, but saved for the old server: {', '.join(kept)}")

    def _inherit(self, old: dict[str, str], prefix: str, *names: str) -> None:
        for name in names:
            if prefix + name not in old and MAIN + name in old:
                self.set(prefix + name, old[MAIN + name])
                self.notes.append(f"{prefix}{name} takes the old {MAIN}{name}, which it was using")


def is_at(base: str | None, url: str) -> bool:
    """Whether a BASE_URL setting names the server of `url`. A missing or broken one does not."""
    try:
        return bool(base and same_server(request_url(base, "", ""), url))
    except UsageError:
        return False
