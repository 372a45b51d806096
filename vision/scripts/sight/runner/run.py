"""One run of a script: what its threads share, what its model can take, and asking that model."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sight.errors import EndpointError, FinalEndpointError, ImageError
from sight.model.client import Client
from sight.model.endpoint import Endpoint
from sight.model.failures import TooLargeError, TooManyImagesError, UrlRefusedError
from sight.model.families import picture_limit
from sight.model.protocols import Request
from sight.model.reply import Reply
from sight.model.settings import MAIN, Settings
from sight.runner.cache import REFUSAL_SECONDS, Cache, RefusalCache, endpoint_key, reply_key
from sight.runner.ocr import OcrReader
from sight.runner.pool import ProcessPool
from sight.sources.source import Source
from sight.store.store import Store
from sight.text import Note, NoteOnce, worded
from sight.views.picture import shrunk
from sight.views.view import PHOTO_SIDE, PictureLimit, View

Result = TypeVar("Result")

PARALLEL_CALLS = 4

MOST_SHRINKS = 5


class Abilities:
    """How large a picture the model takes, and how many in one request.

    From the settings, the table of model families, and what `--doctor` or a refusal has shown.
    """

    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._settings = settings
        self._cache = cache
        self._learned: dict[str, dict[str, int | None]] = {}

    @property
    def limit(self) -> PictureLimit | None:
        """The largest picture worth sending to the main endpoint. None if nothing is known."""
        if self._settings.max_side:
            return PictureLimit(self._settings.max_side)
        main = self._settings.endpoint(MAIN)
        limit = picture_limit(main)
        if not limit and (measured := self._facts(main).get("side")):
            limit = PictureLimit(measured, pixels=measured * measured * 3 // 4)  # the eye chart is 4:3
        return limit and replace(limit, photo_side=min(limit.long_side, PHOTO_SIDE))

    @property
    def most_pictures(self) -> int | None:
        """How many pictures one request may hold. None if no endpoint in use has shown a limit."""
        self._facts(self._settings.endpoint(MAIN))
        now = time.time()
        fresh = (facts for facts in self._learned.values() if now < (facts.get("pictures_until") or now + 1))
        return min(filter(None, (facts.get("pictures") for facts in fresh)), default=None)

    def remember_refusal(self, endpoint: Endpoint, most_pictures: int) -> None:
        self.remember(endpoint, pictures=most_pictures, pictures_until=int(time.time()) + REFUSAL_SECONDS)

    @property
    def tested_at(self) -> int | None:
        """When `--doctor` last tested the main endpoint, which may change how it is best asked."""
        return self._facts(self._settings.endpoint(MAIN)).get("tested_at")

    def remember(self, endpoint: Endpoint, **facts: int | None) -> None:
        known = self._facts(endpoint)
        known.update(facts)
        self._cache.put(endpoint_key("abilities", endpoint), known)

    def _facts(self, endpoint: Endpoint) -> dict[str, int | None]:
        key = endpoint_key("abilities", endpoint)
        if key not in self._learned:  # a new dict, as another thread may be going through this one
            self._learned = {key: self._cache.get(key, {}), **self._learned}
        return self._learned[key]


@dataclass
class Run:
    """Made by `open_run`. A final error, such as a bad key, holds for the rest of its life."""

    settings: Settings
    note: Callable[[str], None]
    note_once: NoteOnce
    store: Store
    cache: Cache
    client: Client
    ocr: OcrReader
    abilities: Abilities
    use_cache: bool = True  # whether a model's earlier replies, and what was made of them, may be reused
    dry: bool = False  # requests are put in `unsent`, and nothing is sent or stored
    unsent: list[Request] = field(default_factory=list)
    text_masks: Sequence[str] = ()  # patterns of text to black out in every image that is opened
    may_download: bool = True
    parallel_calls: int = PARALLEL_CALLS
    workers: ProcessPool | None = None  # a batch moves pixel work to other processes
    fell_back: bool = False
    learning_lock: threading.Lock = field(default_factory=threading.Lock)

    def endpoints(self) -> list[Endpoint]:
        """The main endpoint, then any fallback. Raises if a setting is missing or wrong."""
        return [self.settings.endpoint(MAIN)] if self.dry else self.settings.endpoints()

    def compute(self, work: Callable[..., Result], source: Source, *arguments: object) -> Result:
        return self.workers.run(work, source, *arguments) if self.workers else work(source, *arguments)

    def close(self) -> None:
        self.note_once.silenced = True  # OCR that is still reading ahead ends here, which is no failure
        self.ocr.close()
        self.store.close()


def open_run(
    settings: Settings,
    note: Callable[[str], None],
    use_cache: bool = True,
    max_calls: int | None = None,
    *,
    dry: bool = False,
    home: str | None = None,
) -> Run:
    """A new run, with its store in `home` if that is given. Nothing slow happens before it is used."""
    store, note_once = Store(home or settings.home, note, settings.get("VISION_STORE_MB")), NoteOnce(note)
    cache = Cache(store)
    client = Client(settings, note_once, max_calls, RefusalCache(cache, afresh=not use_cache))
    ocr = OcrReader(settings, None if dry else store, note_once)
    abilities = Abilities(settings, cache)
    run = Run(settings, note, note_once, store, cache, client, ocr, abilities, use_cache, dry)
    run.parallel_calls = 1 if dry else PARALLEL_CALLS
    return run


# Asking the model: from the cache if it can, with a trace of each call, and with the fallback


class NotSentError(EndpointError):
    """Ends a dry run's job at its first request."""


def ask(
    run: Run,
    sources: list[Source],
    views: list[View],
    prompt: str,
    *,
    stage: str,
    notes: Sequence[Note] = (),
    endpoint: Endpoint | None = None,
    **options: Any,
) -> Reply:
    """The reply from the cache, the main endpoint or the fallback; with `endpoint`, from that alone.

    `options` are further fields of the `Request`.
    """
    request = Request(views, prompt, **options)
    trace = {"stage": stage, "prompt": prompt, "notes": worded(notes)}

    def ask_at(endpoint: Endpoint) -> Reply:
        return _ask_one(run, endpoint, sources, request, trace)

    reply = ask_at(endpoint) if endpoint else with_fallback(run, ask_at)
    if reply.warning:
        run.note_once(f"warning: {reply.warning}")
    return reply


def with_fallback(run: Run, job: Callable[[Endpoint], Result]) -> Result:
    """Runs `job` on the main endpoint and, if that fails, again on the fallback."""
    main, *fallbacks = run.endpoints()
    try:
        return job(main)
    except EndpointError as error:
        if not fallbacks or isinstance(error, (UrlRefusedError, TooManyImagesError)):
            raise
        run.fell_back = True
        run.note_once(f"note: asking the fallback, {fallbacks[0].model}, because {error.cause}")
        try:
            return job(fallbacks[0])
        except EndpointError as second:
            # Later requests are hopeless only if both endpoints have failed for good.
            main_may_recover = not isinstance(error, FinalEndpointError)
            downgrade = main_may_recover and isinstance(second, FinalEndpointError)
            kind = EndpointError if downgrade else type(second)
            raise kind(f"{error.cause}; then the fallback failed: {second.cause}", second.fix) from None


def _ask_one(
    run: Run, endpoint: Endpoint, sources: list[Source], request: Request, trace: dict[str, Any]
) -> Reply:
    if run.dry:
        run.unsent.append(request)
        raise NotSentError("a dry run sends nothing")
    ids = [source.id for source in sources if source.id]
    key = reply_key(endpoint, ids, request)
    cacheable = not any(view.url for view in request.views)  # what an address shows can change
    if run.use_cache and cacheable and (stored := run.store.get_reply(key)):
        return Reply.from_dict(stored)
    call = {**trace, "views": [view.describe() for view in request.views], "reply": None, "error": None}
    started = time.monotonic()
    try:
        reply = _send_shrinking(run.client, endpoint, request)
    except EndpointError as error:
        if isinstance(error, TooManyImagesError):
            run.abilities.remember_refusal(endpoint, error.most)
        call.update(error=error.cause, seconds=round(time.monotonic() - started, 3))
        run.store.put_call(key, ids, call, reusable=False)
        raise _naming_format(error, request.views) from None
    call.update(reply=dict(vars(reply)), seconds=round(time.monotonic() - started, 3))
    run.store.put_call(key, ids, call, cacheable and (reply.complete or request.keep_partial))
    return reply


def _send_shrinking(client: Client, endpoint: Endpoint, request: Request) -> Reply:
    shrinks = 0
    while True:
        try:
            reply = client.ask(endpoint, request)
            break
        except TooLargeError as error:
            if any(view.url for view in request.views):
                raise UrlRefusedError(error.cause, error.fix) from None
            if shrinks == MOST_SHRINKS or not all(view.may_shrink for view in request.views):
                raise
            try:
                request = replace(request, views=[shrunk(view) for view in request.views])
            except ImageError:
                raise error from None
            shrinks += 1
    if shrinks:  # kept with the reply, so that a cached answer carries it too
        size = f"{request.views[0].width}x{request.views[0].height}"
        warning = f"too large for the endpoint; shrunk to {size}, so small print may be misread"
        reply.warning = "; ".join(filter(None, (warning, reply.warning)))
    return reply


def _naming_format(error: EndpointError, views: list[View]) -> EndpointError:
    """Endpoints seldom say that it was the format they refused."""
    unusual = [view.mime for view in views if view.data and view.mime not in ("image/png", "image/jpeg")]
    if not unusual or isinstance(error, (FinalEndpointError, TooManyImagesError)):
        return error
    name = unusual[0].partition("/")[2].upper().replace("WEBP", "WebP")
    return EndpointError(
        f"{error.cause}; the picture went as {name}, which this endpoint may not take",
        "Install ImageMagick or ffmpeg to have it converted (and leave out --raw), or save it as PNG.",
    )
