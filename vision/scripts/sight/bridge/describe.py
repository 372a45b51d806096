"""Describes each image once, so that earlier messages of a conversation read the same on every turn.

A description is saved in memory and in the store, even if it is partial or failed. A failure is retried
only until the text model has replied to it. A later retry would change the conversation's history, and
would delay every turn for as long as the endpoint is down.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Optional

from sight.bridge.block import Description
from sight.bridge.reading import BridgeSession, read_all, reason_for
from sight.errors import VisionError
from sight.model.settings import Settings, load_settings

_KEPT_IN_MEMORY = 10_000


@dataclass
class ImageMention:
    """One occurrence of an image in a conversation. `place` is empty if the host saves the description."""

    reference: str
    question: str
    place: str = ""
    answered: bool = False  # the text model has already replied to it

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.question}\0{self.reference}".encode(errors="replace")).hexdigest()

    @property
    def key(self) -> str:
        return f"bridge:{self.digest}:{self.place}"


# An image to describe, its earlier description if any, and the future for the result.
_Pending = tuple[ImageMention, Optional[Description], "Future[Description]"]


class Describer:
    """Thread-safe. `describe` returns within about `seconds`, and never raises."""

    def __init__(self, seconds: float, note: Callable[[str], None]) -> None:
        self._seconds = seconds
        self._note = note
        self._lock = threading.Lock()
        self._known: OrderedDict[str, Future[Description]] = OrderedDict()

    def describe(self, mentions: Sequence[ImageMention]) -> list[Description]:
        try:
            settings = load_settings()
        except VisionError as error:
            return [self._remembered(mention) or Description(problem=error.one_line) for mention in mentions]
        model = _model_name(settings)
        pending: list[_Pending] = []
        futures: dict[str, Future[Description]] = {}
        with self._lock:
            for mention in mentions:
                if mention.key in futures:
                    continue
                future = self._known.pop(mention.key, None)
                kept = future.result() if future and future.done() else None
                if future is None or (kept and not _is_reusable(kept, mention, model)):
                    future = Future()
                    pending.append((mention, kept, future))
                futures[mention.key] = self._known[mention.key] = future
            while len(self._known) > _KEPT_IN_MEMORY:
                self._known.popitem(last=False)
        if pending:
            self._resolve(settings, model, pending)
        return [futures[mention.key].result() for mention in mentions]

    def _remembered(self, mention: ImageMention) -> Description | None:
        future = self._known.get(mention.key)
        return future.result() if future else None

    def _resolve(self, settings: Settings, model: str, pending: list[_Pending]) -> None:
        """Give every future its result. Other requests may be waiting for them."""
        try:
            # A new session each time, so that a bad key or an empty quota is forgotten once it is fixed.
            with contextlib.closing(BridgeSession(settings, self._note)) as session:
                store, waiting = session.store, []
                for mention, kept, future in pending:
                    kept = kept or _from_memo(store.get_memo(mention.key) if mention.place else None)
                    if kept and _is_reusable(kept, mention, model):
                        future.set_result(kept)
                    else:
                        waiting.append((mention, kept, future))
                images = [(mention.reference, mention.question) for mention, _, _ in waiting]
                fresh = read_all(session, images, self._seconds)
                for (mention, kept, future), new in zip(waiting, fresh):
                    result = kept if kept and kept.text and not new.text else replace(new, model=model)
                    if mention.place:
                        store.put_memo(mention.key, json.dumps(asdict(result)), result.image or None)
                    future.set_result(result)
        except Exception as error:
            for _, _, future in pending:
                if not future.done():
                    future.set_result(Description(problem=reason_for(error)))


def _is_reusable(kept: Description, mention: ImageMention, model: str) -> bool:
    if not (kept.model or kept.text):  # no endpoint was set, so try again once one is
        return not model and mention.answered and bool(kept.image)
    return mention.answered or (bool(kept.text) and model in (kept.model, ""))


def _model_name(settings: Settings) -> str:
    try:
        return settings.endpoints()[0].model
    except VisionError:
        return ""


def _from_memo(memo: str | None) -> Description | None:
    try:
        return Description(**json.loads(memo or ""))
    except (ValueError, TypeError):
        return None
