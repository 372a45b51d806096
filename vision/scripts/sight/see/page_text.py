"""What OCR reads in the pictures of one query. It starts while the model's request is in flight."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable

from sight.errors import VisionError
from sight.runner.session import Session
from sight.see.query import Query
from sight.views.boxes import parse_box
from sight.views.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from sight.ocr.page import PageText

    Result = TypeVar("Result")

# Hosts end a command after two minutes, and the model's answer must be printed before that.
LONGEST_WAIT = 45.0
# Reading ahead is wasted if the answer holds nothing to check, so a batch must not pile it up.
_READING_AHEAD = threading.BoundedSemaphore(2)


class PageTexts:
    def __init__(self, session: Session, query: Query) -> None:
        self.places: list[tuple[Source, int]] = []  # each page or frame that the model is shown
        self.failed = False  # an engine failed or ran out of time, so a later run may do better
        self.warning = ""
        self._session = session
        self._query = query
        self._lock = threading.Lock()
        self._started = False
        self._texts: dict[tuple[Source, int], PageText | None] = {}

    def include(self, source: Source, page: int) -> None:
        readable = source.data and not self._session.dry and self._session.ocr.can_read(source)
        if readable and (source, page) not in self.places:
            self.places.append((source, page))

    def start(self) -> None:
        """Begins to read in the background. Calling it again does nothing."""

        def read_ahead() -> None:
            try:
                with contextlib.suppress(VisionError):  # `read` raises it again, if the text is needed
                    self.read()
            finally:
                _READING_AHEAD.release()

        started, self._started = self._started, True
        if not started and self.places and _READING_AHEAD.acquire(blocking=False):
            threading.Thread(target=read_ahead, daemon=True).start()

    def read(self) -> list[PageText | None]:
        """The text at each of `places`. None where the engine failed."""
        with self._lock:
            for place in self.places:
                if place not in self._texts:
                    self._texts[place] = self._read_one(*place)
        self.failed = self.failed or None in self._texts.values()
        return [self._texts[place] for place in self.places]

    def first_in_time(self) -> PageText | None:
        texts = self.in_time(self.read) if self.places else None
        return texts[0] if texts else None

    def in_time(self, job: Callable[[], Result]) -> Result | None:
        """The result of some OCR work. None, with a warning, if it fails or takes too long."""
        from sight.runner.pool import as_completed

        if self.warning:  # one wait is enough
            return None
        deadline = min(time.monotonic() + LONGEST_WAIT, self._query.deadline or float("inf"))
        late = VisionError("it took too long")
        _, result = next(as_completed([job], lambda work: work(), 1, deadline), (0, late))
        if isinstance(result, VisionError):
            self.failed, self.warning = True, f"OCR did not check this answer: {result.cause}"
            return None
        return result

    def _read_one(self, source: Source, page: int) -> PageText | None:
        if not self._query.region:
            return self._session.ocr.read(source, page)
        header = source.header
        sized_by_converter = page > 1 or header.format in ("pdf", "svg")
        size = source.decode(page=page).size if sized_by_converter else (header.width, header.height)
        return self._session.ocr.read(source, page, parse_box(self._query.region, *size))
