"""The fast path: a file that can be sent unchanged, with no decoding."""

from __future__ import annotations

from sight.views.sizes import BYTE_BUDGET, TOO_SMALL_SIDE, UNTOUCHED_SIDE, PictureLimit, as_limit
from sight.views.source import Source
from sight.views.view import View


def fits_as_it_is(source: Source, limit: PictureLimit | int | None, budget: int = BYTE_BUDGET) -> bool:
    """Whether the format and size allow sending it unchanged. Callers check alpha and private metadata."""
    header = source.header
    return (
        header.portable
        and not header.moving
        and header.orientation == 1
        and min(header.width, header.height) > TOO_SMALL_SIDE
        and as_limit(limit, UNTOUCHED_SIDE).scale_for((header.width, header.height)) >= 1
        and len(source.data) <= budget
    )


def needs_no_work(source: Source, limit: PictureLimit | None, budget: int = BYTE_BUDGET) -> bool:
    header = source.header
    return fits_as_it_is(source, limit, budget) and not (header.has_alpha or header.private)


def file_view(source: Source, data: bytes | None = None) -> View:
    """Return a view of the file's own bytes, or of `data`, a copy with the same pixels and format."""
    header = source.header
    mime = {"svg": "image/svg+xml", "pdf": "application/pdf"}.get(header.format, f"image/{header.format}")
    return View(data or source.data, mime, (header.width, header.height), (0, 0, header.width, header.height))
