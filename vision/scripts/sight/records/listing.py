"""The output of `recall.py search`, `list` and `usage`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from sight.records.corrections import with_rules_judged
from sight.records.passages import PASSAGE_LENGTH
from sight.records.times import show_time
from sight.store.archive import MAX_RANKED, Archive, Scope, SearchEntry
from sight.store.memos import MAX_MEMO_BYTES
from sight.store.words import fold
from sight.text import clip, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sight.records.meaning import Related

_EXCERPT = 160
_FIRST_FIELDS = ("merchant", "date", "total", "currency")


def search_words(
    archive: Archive, words: Sequence[str], scope: Scope, limit: int
) -> tuple[int, list[SearchEntry]]:
    """The number of matches, and the best one for each picture, best first."""
    count, entries = archive.search(words, scope, limit * 5)
    best: dict[str, SearchEntry] = {}
    for entry in entries:
        best.setdefault(entry.image, entry)
    return count, list(best.values())[:limit]


def show_hits(
    words: Sequence[str],
    count: int,
    hits: Sequence[SearchEntry],
    related: Sequence[Related],
) -> list[str]:
    """The hits by words, those by meaning, then a line that counts them."""
    lines = [f"{_heading(entry)}\n  {_excerpt(entry, words)}" for entry in hits]
    for one in related:
        excerpt = _excerpt(one.entry, []) if one.entry.schema else clip(one.passage, PASSAGE_LENGTH)
        mark = "by meaning only" if one.is_close else "by meaning only, a weak guess"
        lines.append(f"{_heading(one.entry)}  ({mark})\n  {excerpt}")
    order = "best first" if count <= MAX_RANKED else "newest first, as there are too many to rank"
    part = f"; showing {len(hits)}, one for each picture" if len(hits) < count else ""
    summary = f"{counted(count, 'match', 'matches')}{part}, {order}" if count else "0 matches for the words"
    close = sum(one.is_close for one in related)
    if close:
        summary += f"; {close} by meaning only"
    if close < len(related):
        summary += (
            f"; {counted(len(related) - close, 'weak guess', 'weak guesses')}, often about something else"
        )
    return [*lines, summary]


def explain_no_match(archive: Archive, words: Sequence[str], scope: Scope) -> str:
    if len(words) < 2:
        return "nothing found"
    counts = ", ".join(f"{clip(word, 30)}: {archive.count([word], scope):,}" for word in words[:8])
    return f"no entry contains all the words. Matches for each word: {counts}"


def list_images(archive: Archive, scope: Scope, limit: int) -> list[str]:
    images = archive.images(scope, with_failures=True)
    lines = []
    for image, at in images[:limit]:
        entries, stored = archive.entries(image), archive.stored_image(image)
        if scope.schema:
            entries.sort(key=lambda entry: fold(entry.schema or "") != fold(scope.schema or ""))
        failure = None if entries else archive.failure(image)
        source = entries[0].body.get("source") if entries else failure[0] if failure else ""
        source = stored.name if stored else source
        answers = sum(entry.schema is None for entry in entries)
        kinds = [entry.schema for entry in entries if entry.schema]
        kinds += [counted(answers, "answer")] if answers else ["failed"] if failure else []
        lines.append(
            f"{image}  {show_time(at)}  {_clip_path(source)}  [{clip(', '.join(kinds), 60) or 'no answer'}]"
        )
        if entries:
            lines.append("  " + _excerpt(entries[0], []))
        elif failure:
            lines.append("  " + clip(failure[1], _EXCERPT))
    part = f"; showing the newest {limit}" if len(images) > limit else ""
    return [*lines, counted(len(images), "picture") + part]


def describe_usage(archive: Archive, picture_cap: str) -> list[str]:
    usage, path = archive.usage(), archive.database.path
    size = sum(os.path.getsize(name) for name in (path, path + "-wal") if os.path.exists(name))
    return [
        archive.database.home,
        f"pictures: {usage.pictures:,}, {usage.picture_bytes / 1e6:,.1f} MB of at most {picture_cap} MB",
        f"database: {size / 1e6:,.1f} MB, which includes",
        f"  cached texts: {usage.memos:,}, {usage.memo_bytes / 1e6:,.1f} MB of at most "
        f"{MAX_MEMO_BYTES / 1e6:g} MB",
        *(
            f"  vectors of {clip(model, 100)}: {count:,}, {count * length * 4 / 1e6:,.1f} MB"
            for model, length, count in archive.vector_counts()
        ),
    ]


def _heading(entry: SearchEntry) -> str:
    images = " ".join(entry.body.get("images", [entry.image])[:4])
    kind = entry.schema or entry.body.get("mode") or "answer"
    return f"{images}  {show_time(entry.at)}  {_clip_path(entry.body.get('source'))}  [{clip(kind, 30)}]"


def _clip_path(source: object) -> str:
    """Clip a long path from the left, so that the file name stays."""
    return clip(str(source or "")[::-1], 80)[::-1]


def _excerpt(entry: SearchEntry, words: Sequence[str]) -> str:
    body = entry.body
    if entry.schema is None:
        question = f"Q: {clip(body['question'], 60)} A: " if body["question"] else ""
        for earlier in body["earlier"]:
            if _find(earlier["text"], words) >= 0 > _find(body["text"], words):
                return f"{question}(an earlier answer) {_around(earlier['text'], words)}"
        return question + _around(body["text"], words)
    body = with_rules_judged(body)
    rows = [("", body["fields"]), *(("item ", row) for row in body.get("items") or ())]
    parts = []
    for prefix, name, field in ((prefix, name, row[name]) for prefix, row in rows for name in row):
        is_hit = _find(f"{field.get('value')} {field.get('text')} {field.get('candidates')}", words) >= 0
        if field["status"] != "absent" and (is_hit or not prefix):
            value = "?" if field.get("value") is None else _around(str(field["value"]), words, 50)
            mark = " (review)" if field["status"] == "review" else ""
            rank = 0 if not prefix and name in _FIRST_FIELDS else 1 if is_hit else 2 + (value == "?")
            parts.append((rank, f"{prefix}{name}: {value}{mark}"))
    summary = str(body.get("summary") or "")
    if summary and (not parts or _find(summary, words) >= 0):
        parts.append((1, _around(summary, words, 80)))
    # Drop whole parts, because clipping one could remove its "(review)" mark.
    return "; ".join(text for _, text in sorted(parts, key=lambda part: part[0])[:6])


def _find(text: str, words: Sequence[str]) -> int:
    """The rough position of the first match, or -1. Prefixes count, because the index matches stems."""
    folded = fold(text)
    spellings = [fold(word).strip("\"'*?!,.") for word in words]
    for wanted in (spellings, [word[: max(4, len(word) - 3)] for word in spellings if word.isalpha()]):
        places = [place for place in map(folded.find, filter(None, wanted)) if place >= 0]
        if places:
            return min(places) * len(text) // len(folded)
    return -1


def _around(text: str, words: Sequence[str], length: int = _EXCERPT) -> str:
    text = " ".join(text.split())
    start = min(max(0, _find(text, words) - length // 3), max(0, len(text) - length))
    return "…" * (start > 0) + clip(text[start:], length)
