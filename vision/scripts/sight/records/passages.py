"""The texts that stand for an entry in search by meaning."""

from __future__ import annotations

from sight.store.archive import SearchEntry
from sight.store.merge import each_field

# Small models read 128 to 512 tokens, and one vector of a long text blurs what it says.
PASSAGE_LENGTH = 400
MAX_PASSAGES = 16
_BREAKS = ("\n", "。", ". ", " ")


def passages_of(entry: SearchEntry) -> list[str]:
    """At least one. Figures, dates and file names are left to the search by words."""
    body = entry.body
    if entry.schema is None:
        text = body["text"]
        if len(text) < 40 and body["question"]:  # "Yes." means nothing alone
            text = f"{body['question']} {text}"
    else:
        fields = (field for _, field in each_field(body) if field.get("type", "text") in ("text", "choice"))
        values = (str(field["value"]) for field in fields if field.get("value"))
        words = dict.fromkeys(value for value in values if any(map(str.isalpha, value)))
        names = ", ".join(word.title() if word.isupper() else word for word in words)
        # Apart, because "A receipt from" would outweigh a short name.
        return [*_cut(str(body.get("summary") or "")), *_cut(names)][:MAX_PASSAGES] or [
            entry.schema or "record"
        ]
    return _cut(text) or ["(no text)"]


def _cut(text: str) -> list[str]:
    passages: list[str] = []
    text = text.strip()
    while text and len(passages) < MAX_PASSAGES:
        end = PASSAGE_LENGTH
        if len(text) > end:
            places = (text.rfind(mark, PASSAGE_LENGTH // 2, PASSAGE_LENGTH) for mark in _BREAKS)
            end = next((place + 1 for place in places if place > 0), end)
        passages.append(text[:end].strip())
        text = text[end:].lstrip()
    return passages
