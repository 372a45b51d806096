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
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Optional

from sight.bridge.block import MAX_TEXT, Description
from sight.errors import ImageError, VisionError
from sight.files import read_asset
from sight.model.settings import Settings, load_settings
from sight.runner.pool import as_completed
from sight.runner.session import Session
from sight.see.answer import answer
from sight.see.query import Query
from sight.views.source import Source

_AT_ONCE = 6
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


class _Session(Session):
    def open(self, argument: str, masks: Sequence[str] = (), fetch: bool = True) -> Source:
        """A web address in a request may come from any tool, so only the vision endpoint may fetch it."""
        if fetch:
            raise ImageError("the vision endpoint could not fetch it", "Download it, and use see.py.")
        return super().open(argument, masks, fetch)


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
            session = _Session(settings, self._note)
            with contextlib.closing(session.store) as store:
                waiting = []
                for mention, kept, future in pending:
                    kept = kept or _from_memo(store.get_memo(mention.key) if mention.place else None)
                    if kept and _is_reusable(kept, mention, model):
                        future.set_result(kept)
                    else:
                        waiting.append((mention, kept, future))
                fresh = _describe_all(session, [mention for mention, _, _ in waiting], self._seconds)
                for (mention, kept, future), new in zip(waiting, fresh):
                    result = kept if kept and kept.text and not new.text else replace(new, model=model)
                    if mention.place and model:
                        store.put_memo(mention.key, json.dumps(asdict(result)), result.image or None)
                    future.set_result(result)
        except Exception as error:
            for _, _, future in pending:
                if not future.done():
                    future.set_result(Description(problem=_reason(error)))


def _is_reusable(kept: Description, mention: ImageMention, model: str) -> bool:
    if not kept.model:  # no endpoint was set, so nothing was tried
        return not model and bool(kept.image)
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


def _describe_all(session: Session, mentions: list[ImageMention], seconds: float) -> list[Description]:
    deadline = time.monotonic() + seconds
    results = []
    tasks: list[tuple[int, Source, str, Description]] = []
    for index, mention in enumerate(mentions):
        # Store every image first, so that one that times out still has an id for see.py.
        try:
            source = _open(session, mention.reference)
            results.append(_not_yet_seen(session, source, seconds))
            tasks.append((index, source, mention.question, results[index]))
        except Exception as error:
            results.append(Description(problem=_reason(error)))
    tasks.reverse()  # the newest image matters most
    for at, result in as_completed(tasks, lambda task: _describe_one(session, *task[1:]), _AT_ONCE, deadline):
        if isinstance(result, Description):
            results[tasks[at][0]] = result
    session.client.stop()  # requests that ran out of time must not be retried
    return results


def _open(session: Session, reference: str) -> Source:
    if not reference:
        raise ImageError("it came with no image data, or as a reference that only its provider can open")
    source = session.open(reference, fetch=False)
    if not (source.path or source.url):
        source.name = "image from a conversation"
    return source


def _not_yet_seen(session: Session, source: Source, seconds: float) -> Description:
    late = f"the vision model gave no description within {seconds:g} seconds"
    if source.url:
        return Description(problem=late)
    session.remember(source)
    return Description(problem=late, image=source.id, size=f"{source.header.width}x{source.header.height}")


def _describe_one(session: Session, source: Source, question: str, facts: Description) -> Description:
    instructions = read_asset("prompts", "caption.txt")
    if question:
        instructions += "\n" + read_asset("prompts", "caption-focus.txt").replace("{question}", question)
    try:
        result = answer(session, [source], Query(instructions=instructions.strip()))
    except Exception as error:
        return replace(facts, problem=_reason(error))
    problem = "; ".join(result.flaws)
    text = result.text.strip()[: MAX_TEXT + 1]
    return replace(facts, text=text, problem=problem if text else "the vision model's reply was empty")


def _reason(error: Exception) -> str:
    """The reason to show for a failed image. A bug's message is left out, as it might quote a key."""
    return error.one_line if isinstance(error, VisionError) else f"the bridge failed ({type(error).__name__})"
