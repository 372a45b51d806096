"""What a call of see.py asks for, with the defaults."""

from __future__ import annotations

from collections.abc import Sequence

DEFAULT_MAX_CALLS = 100


class SeeOptions:
    words: list[str]  # the images, and maybe a question
    question: str | None = None
    mode: str | None = None
    find: str | None = None
    output: str | None = None
    tree: str | None = None
    region: str | None = None
    mask: Sequence[str] = []
    mask_text: Sequence[str] = []
    pages: list[int] | None = None
    raw = False
    each = False
    jobs: int | None = None
    only: str | None = None
    max_calls: int | None = None
    no_cache = False
    json = False
    dry_run = False
    doctor = False
    setup: str | None = None
    model: str | None = None
