"""What the vision model can take: how large a picture, and how many in one request."""

from __future__ import annotations

import functools
import json

from sight.model.endpoint import Endpoint
from sight.model.families import picture_limit
from sight.model.settings import MAIN, Settings
from sight.store.store import Store
from sight.views.sizes import PHOTO_SIDE, PictureLimit


class Abilities:
    """From the settings, the table of model families, and what `--doctor` or a refusal has shown."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._learned: dict[str, dict[str, int | None]] = {}

    @functools.cached_property
    def limit(self) -> PictureLimit | None:
        """The largest picture worth sending to the main endpoint. None if nothing is known."""
        if self._settings.max_side:
            return PictureLimit(self._settings.max_side)
        known = picture_limit(self._main)
        measured = self._facts(self._main).get("side")
        if known:
            limit = PictureLimit(known.long_side, known.short_side, known.pixels)
        elif measured:
            limit = PictureLimit(measured, pixels=measured * measured * 3 // 4)  # the eye chart is 4:3
        else:
            return None
        limit.photo_side = min(limit.long_side, PHOTO_SIDE)
        return limit

    @property
    def most_pictures(self) -> int | None:
        """How many pictures one request may hold. None if no endpoint in use has shown a limit."""
        self._facts(self._main)
        return min(filter(None, (facts.get("pictures") for facts in self._learned.values())), default=None)

    @property
    def tested_at(self) -> int | None:
        """When `--doctor` last tested the main endpoint, which may change how it is best asked."""
        return self._facts(self._main).get("tested_at")

    def remember(self, endpoint: Endpoint, **facts: int | None) -> None:
        known = self._facts(endpoint)
        known.update(facts)
        vars(self).pop("limit", None)
        self._store.put_memo(_key(endpoint), json.dumps(known))

    @functools.cached_property
    def _main(self) -> Endpoint:
        return self._settings.endpoint(MAIN)

    def _facts(self, endpoint: Endpoint) -> dict[str, int | None]:
        key = _key(endpoint)
        if key not in self._learned:
            self._learned = {key: json.loads(self._store.get_memo(key) or "{}"), **self._learned}
        return self._learned[key]


def _key(endpoint: Endpoint) -> str:
    return f"abilities {endpoint.shown_url} {endpoint.model}"
