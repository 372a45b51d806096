"""Whole answers, kept by what was asked, so that a repeated question needs no decoding.

Replies are cached too, but by the bytes of their views, which take the decoding to make.
"""

from __future__ import annotations

import hashlib
import json
import os

from sight.files import SKILL_FOLDER
from sight.runner.session import Session
from sight.see.query import Answer, Query
from sight.views.source import Source
from sight.views.untouched import needs_no_work

# An edited prompt or an upgrade must not be answered from before it.
_CODE = ("see", "see/modes", "see/grounding", "views", "ocr")
_FOLDERS = ("assets/prompts", *(f"scripts/sight/{folder}" for folder in _CODE))


class AnswerCache:
    def __init__(self, session: Session, sources: list[Source], query: Query) -> None:
        self._session = session
        self._ids = [source.id for source in sources]
        # A file that goes as it is is decoded only for OCR. What a URL or a page's tree holds can change.
        quick = not (query.needs_pixels or session.ocr.available) and all(map(self._goes_untouched, sources))
        usable = all(self._ids) and not (quick or query.tree or session.dry) and session.settings.has_endpoint
        self._key = self._key_for(sources, query) if usable else None

    def get(self) -> Answer | None:
        stored = self._key and self._session.use_cache and self._session.store.get_memo(self._key)
        if not stored:
            return None
        result = Answer("")
        vars(result).update(json.loads(stored))
        return result

    def put(self, result: Answer) -> None:
        """Keeps only a whole answer from the main endpoint: anything else should be tried again."""
        if self._key and result.settled and not (result.flaws or self._session.fell_back):
            self._session.store.put_memo(self._key, json.dumps(vars(result)), *self._ids)

    def _goes_untouched(self, source: Source) -> bool:
        return bool(source.url) or needs_no_work(source, self._session.abilities.limit)

    def _key_for(self, sources: list[Source], query: Query) -> str:
        session, settings = self._session, self._session.settings
        endpoint, limit = session.endpoints()[0], session.abilities.limit
        stamps = sorted(
            (entry.name, entry.stat().st_mtime_ns)
            for folder in _FOLDERS
            for entry in os.scandir(os.path.join(SKILL_FOLDER, folder))
            if entry.is_file()
        )
        facts = [
            [endpoint.shown_url, endpoint.model, endpoint.extra_body, limit and vars(limit)],
            [session.abilities.tested_at, session.ocr.programs, settings.get("VISION_OCR_LANGUAGES")],
            [self._ids, [source.name for source in sources] if sources[1:] else None],
            {name: value for name, value in vars(query).items() if name != "deadline"},
            stamps,
        ]
        return (
            "answer " + hashlib.sha256(json.dumps(facts, sort_keys=True, default=list).encode()).hexdigest()
        )
