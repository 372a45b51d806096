"""A run's OCR: the user's settings, the cache, and one warning for each thing that goes wrong."""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sight.errors import UsageError
from sight.model.settings import Settings
from sight.ocr.installed import engine_choice, find_engines, install_command
from sight.ocr.languages import parse_languages
from sight.ocr.page import PageText
from sight.programs import find_program
from sight.raster.boxes import Box
from sight.runner.cache import OCR_CODE, Cache, result_key
from sight.sources.source import Source
from sight.store.store import Store
from sight.text import NoteOnce

if TYPE_CHECKING:
    from sight.ocr.chain import EngineChain

_SECONDS = 60


class OcrReader:
    """May be shared by threads. Nothing slow happens before the first `read`."""

    def __init__(self, settings: Settings, store: Store | None, note: Callable[[str], None]) -> None:
        self._settings = settings
        self._cache = Cache(store)
        self._note = NoteOnce(note)
        self._lock = threading.Lock()
        self._chain: EngineChain | None = None

    @functools.cached_property
    def programs(self) -> dict[str, str]:
        """The program of each engine that is present and that VISION_OCR allows, best first."""
        choice = engine_choice(self._settings.get)
        found = {} if choice == "off" else find_engines(self._settings.get, self._settings.home)
        return {name: program for name, program in found.items() if choice in ("auto", name)}

    @property
    def available(self) -> bool:
        return bool(self.programs)

    def can_read(self, source: Source) -> bool:
        """Like `available`, but a PDF's own text needs no engine."""
        return self.available or self._uses_layer(source)

    @property
    def advice(self) -> str:
        """What to do when no engine is available, as a sentence."""
        choice = engine_choice(self._settings.get)
        if choice in ("off", "pdf"):
            return f"VISION_OCR is {choice}. Set it to auto."
        wanted = "Install one" if choice == "auto" else f"VISION_OCR is {choice}. Set it to auto, or install"
        return f"{wanted}: {install_command(choice)}"

    def read(self, source: Source, page: int = 1, region: Box | None = None) -> PageText | None:
        """The text of a page. None means that there is no engine, or that it failed and a warning said so."""
        return self._read(source, page, region, spot=False)

    def read_boxes(self, source: Source, page: int, boxes: Sequence[Box]) -> PageText | None:
        """The whole lines that touch any of `boxes`, in one run of the engine."""
        return self._read(source, page, list(boxes), spot=False)

    def reread(self, source: Source, page: int, box: Box) -> PageText | None:
        """Reads one word or line again, enlarged."""
        return self._read(source, page, box, spot=True)

    def without_cache(self) -> OcrReader:
        """A reader that shares this one's engines, and stores nothing that it reads."""
        self._open_chain()
        reader = copy.copy(self)
        reader._cache = Cache(None)
        return reader

    def close(self) -> None:
        if self._chain:
            self._chain.close()

    def _uses_layer(self, source: Source) -> bool:
        is_pdf = bool(source.data) and source.header.format == "pdf"
        return (
            is_pdf
            and engine_choice(self._settings.get) in ("auto", "pdf")
            and bool(find_program("pdftotext"))
        )

    def _seconds(self) -> float:
        text = self._settings.get("VISION_OCR_TIMEOUT") or str(_SECONDS)
        if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= 86400):
            raise UsageError(f"VISION_OCR_TIMEOUT is {text!r}", "Set it to a number of seconds.")
        return float(text)

    def _read(self, source: Source, page: int, box: Box | list[Box] | None, spot: bool) -> PageText | None:
        if not (source.data and self.can_read(source)):
            return None

        chain, layer = self._open_chain(), self._uses_layer(source)
        key = result_key("ocr", chain.version(), layer, source.id, page, box, spot, code=OCR_CODE)
        if stored := self._cache.get(key):
            return PageText.from_json(stored)
        failures = chain.failures
        if isinstance(box, list):
            text = chain.read_boxes(source, page, box, layer)
        else:
            text = chain.reread(source, page, box) if spot and box else chain.read(source, page, box, layer)
        text = text and replace(text, size=chain.size_of(source, page))
        if text and chain.failures == failures:
            self._cache.put(key, text.to_json(), source.id)
        return text

    def _open_chain(self) -> EngineChain:
        with self._lock:
            if self._chain is None:
                from sight.ocr.chain import EngineChain  # a run with no engine never needs the reader

                languages = parse_languages(self._settings.get("VISION_OCR_LANGUAGES"))
                self._chain = EngineChain(self.programs, languages, self._seconds(), self._note)
            return self._chain
