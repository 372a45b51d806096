"""Words for the user: notes, which are values until they are printed, and clipping.

Code looks at a note's kind and fields; `str` puts it into words.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum


class NoteKind(Enum):
    """A kind of note. Its value is its wording, and calling it with the fields makes a note."""

    def __call__(self, **fields: object) -> Note:
        return Note(self, fields)


@dataclass(frozen=True)
class Note:
    kind: NoteKind
    fields: Mapping[str, object]

    def __str__(self) -> str:
        return str(self.kind.value).format_map(self.fields)


class NoteOnce:
    """Passes each note on the first time that it comes, until it is silenced. Threads may share it."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.silenced = False
        self._note = note
        self._noted: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, text: str) -> None:
        with self._lock:
            is_new = text not in self._noted
            self._noted.add(text)
        if is_new and not self.silenced:
            self._note(text)


class Step(NoteKind):
    """What was done to a picture between the user's file and the model."""

    NEAR_MATCH = "used the near match {name}"
    MASKED = "masked {boxes}"
    TURNED = "turned upright"
    PAGE = "page {number} of {total}"
    FRAME = "frame {number} of {total}"
    FRAMES = "{choice}"
    METADATA_DROPPED = "private metadata left out"
    FLATTENED = "transparency flattened onto {color}"
    REGION = "region {box}"
    TRIMMED = "empty margins trimmed to {box}"
    CONVERTED = "converted to {format}"
    MADE_PLAIN = "converted to a plain {format}"
    ENLARGED = "enlarged to {width}x{height}"
    FITTED = "fitted to {width}x{height}"
    PADDED = "padded to {width}x{height}"
    TILED = "cut into {tiles}; overview {width}x{height}"
    FRAMES_SHRUNK = "shrunk to {scale:.0%}: for small text, add --region, or --pages N for one frame"
    UNCHANGED = "sent as it is"
    RAW = "sent raw"
    RAW_WITH_METADATA = "sent raw, with its private metadata"
    WEBP_UNCONVERTED = "sent as WebP, not turned, fitted or tiled, as no converter is installed"
    URL_PASSED_ON = "passed on as a URL"
    READ_BY_OCR = "read by OCR ({engine})"
    FOUND_BY_OCR = "found as text by OCR ({engine}); no model looked"


def worded(notes: Iterable[Note]) -> list[str]:
    return [str(note) for note in notes]


# Clipping and counting


def clip(text: object, length: int = 300, keep_lines: bool = False) -> str:
    """At most `length` characters of `text`, on one line unless `keep_lines`. An ellipsis marks the cut."""
    shown = str(text)
    if not keep_lines:
        # An error may echo a whole base64 picture before it gives the reason.
        shown = " ".join(re.sub(r"[A-Za-z0-9+/]{400,}", "…", shown).split(maxsplit=length))
    return shown if len(shown) <= length else shown[: length - 1] + "…"


def storable(text: str) -> str:
    """Replaces lone surrogates, which JSON and file names allow but UTF-8 cannot encode."""
    return text.encode("utf-8", "replace").decode()


def without_data_uris(text: str) -> str:
    """Cuts each data: URI short, since a host turns a whole one back into an image."""
    return re.sub(r"(data:[\w/+.-]{1,80};base64,)[A-Za-z0-9+/=]{25,}", r"\1...", text)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
