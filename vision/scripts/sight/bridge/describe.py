"""Gets each image's description, once: a conversation's past must read the same on every turn.

What was said of an image in one place is kept, in memory and in the store, whether it was whole, partial
or a failure. Only until the text model has replied to it is a failure tried again. After that a retry
would rewrite history, and would stall every later turn for as long as the endpoint is down.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from sight.bridge.block import MAX_TEXT, Description
from sight.errors import ImageError, VisionError
from sight.files import read_asset
from sight.model.settings import Settings, load_settings
from sight.runner.session import Session
from sight.see.answer import answer
from sight.see.query import Query
from sight.views.source import Source

_AT_ONCE = 6
_KEPT_IN_MEMORY = 10_000


@dataclass
class ImageMention:
    """An image where it stands. With no `place`, the host keeps the description, and we need not."""

    reference: str
    question: str
    place: str = ""
    answered: bool = False

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.question}\0{self.reference}".encode(errors="replace")).hexdigest()

    @property
    def key(self) -> str:
        return f"bridge:{self.digest}:{self.place}"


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

    def describe(self, sightings: Sequence[ImageMention]) -> list[Description]:
        try:
            settings = load_settings()
        except VisionError as error:
            return [self._kept(sighting) or Description(problem=error.one_line) for sighting in sightings]
        model = _model_name(settings)
        ours: list[tuple[ImageMention, Description | None, Future[Description]]] = []
        futures: dict[str, Future[Description]] = {}
        with self._lock:
            for sighting in sightings:
                if sighting.key in futures:
                    continue
                future = self._known.pop(sighting.key, None)
                kept = future.result() if future and future.done() else None
                if future is None or (kept and not _stands(kept, sighting, model)):
                    future = Future()
                    ours.append((sighting, kept, future))
                futures[sighting.key] = self._known[sighting.key] = future
            while len(self._known) > _KEPT_IN_MEMORY:
                self._known.popitem(last=False)
        if ours:
            self._settle(settings, model, ours)
        return [futures[sighting.key].result() for sighting in sightings]

    def _kept(self, sighting: ImageMention) -> Description | None:
        future = self._known.get(sighting.key)
        return future.result() if future else None

    def _settle(
        self,
        settings: Settings,
        model: str,
        ours: list[tuple[ImageMention, Description | None, Future[Description]]],
    ) -> None:
        """Give every future its result. Other requests may be waiting for them."""
        try:
            # A session of its own: a bad key or a spent quota must not outlive its cause.
            session = _Session(settings, self._note)
            with contextlib.closing(session.store) as store:
                waiting = []
                for sighting, kept, future in ours:
                    kept = kept or _from_memo(store.get_memo(sighting.key) if sighting.place else None)
                    if kept and _stands(kept, sighting, model):
                        future.set_result(kept)
                    else:
                        waiting.append((sighting, kept, future))
                looks = _look_at_all(session, [sighting for sighting, _, _ in waiting], self._seconds)
                for (sighting, kept, future), look in zip(waiting, looks):
                    result = kept if kept and kept.text and not look.text else replace(look, model=model)
                    if sighting.place and model:
                        store.put_memo(sighting.key, json.dumps(asdict(result)), result.image or None)
                    future.set_result(result)
        except Exception as error:
            for _, _, future in ours:
                if not future.done():
                    future.set_result(Description(problem=_reason(error)))


def _stands(kept: Description, sighting: ImageMention, model: str) -> bool:
    if not kept.model:  # no endpoint was set, so nothing was tried
        return not model and bool(kept.image)
    return sighting.answered or (bool(kept.text) and model in (kept.model, ""))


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


def _look_at_all(session: Session, sightings: list[ImageMention], seconds: float) -> list[Description]:
    deadline = time.monotonic() + seconds
    results = []
    queue: deque[tuple[int, Source]] = deque()
    for index, sighting in enumerate(sightings):
        # All are stored first, so that one that runs out of time still has an id to ask about.
        try:
            source = _open(session, sighting.reference)
            results.append(_not_yet_seen(session, source, seconds))
            queue.append((index, source))
        except Exception as error:
            results.append(Description(problem=_reason(error)))

    def work() -> None:
        with contextlib.suppress(IndexError):
            while time.monotonic() < deadline:
                index, source = queue.pop()  # the newest matters most
                results[index] = _look(session, source, sightings[index].question, results[index])

    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(len(queue), _AT_ONCE))]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
    in_time = list(results)
    if any(worker.is_alive() for worker in workers):
        session.client.stop()
    return in_time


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


def _look(session: Session, source: Source, question: str, facts: Description) -> Description:
    instructions = read_asset("prompts", "caption.txt")
    if question:
        instructions += "\n" + read_asset("prompts", "caption-focus.txt").replace("{question}", question)
    try:
        reading = answer(session, [source], Query(instructions=instructions.strip()))
    except Exception as error:
        return replace(facts, problem=_reason(error))
    problem = "; ".join(reading.flaws)
    text = reading.text.strip()[: MAX_TEXT + 1]
    return replace(facts, text=text, problem=problem if text else "the vision model's reply was empty")


def _reason(error: Exception) -> str:
    """Even our own bug must end as a placeholder. Its message is left out, as it might quote a key."""
    return error.one_line if isinstance(error, VisionError) else f"the bridge failed ({type(error).__name__})"
