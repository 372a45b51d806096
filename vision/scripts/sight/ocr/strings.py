"""Finds the strings in an answer that must be right to the character. It imports nothing slow."""

from __future__ import annotations

import re

_QUOTED = (
    r'(?<![\da-zA-Z])"([^"\n]{1,300})"|“([^”\n]{1,300})”|(?<!`)`([^`\n]{1,300})`(?!`)|[「«]([^」»\n]{1,300})[」»]'
    r"|(?<![\da-zA-Z])['‘]([^\s'‘’][^'‘’\n]{0,300})['’](?![\da-zA-Z])"
)
# A token ends at a space, a quote, a dash, Markdown's marks, or a Chinese or Japanese character.
_TOKEN = r"(?:(?!\]\()[^\s|\"“”`*«»—–…\u3000-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f])+"
_EXACT = (
    r"\d"  # numbers, amounts, dates, versions and most ids
    r"|://|\w@\w|[^\W_]_+[^\W_]|^--\w"  # URLs, addresses, snake_case and options
    r"|^[.~]{0,2}/\w|\w\\\w|:\\|\w/[\w.-]+/\w"  # paths, but not "and/or"
    r"|\w\w\.[A-Za-z]|^\w\.[a-z]{2}|^\.[a-z]{3}"  # file and host names, but not "e.g."
    r"|[a-z]{2}[A-Z][a-z]|^[A-Z]{2,}[a-z]{3}|^E[A-Z]{4,}$"  # TypeError, OSError, ENOENT
)
_NOT_FROM_THE_PICTURE = r"\d+(?:st|nd|rd|th|px|-[a-z]{3,})|[23]D|img-[0-9a-f]{12}"
_NUMBERING = r"(?m)^[ \t>#*-]*(?:\(?\d{1,3}[.)、](?!\d)|\[\d{1,3}\])"
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}


def exact_strings(answer: str) -> list[str]:
    """Numbers, amounts, paths, ids, versions, URLs and quoted text, once each and in order."""
    return list(dict.fromkeys(answer[start:end] for start, end, _ in string_spans(answer)))


def string_spans(answer: str) -> list[tuple[int, int, bool]]:
    """Where each exact string starts and ends, and whether it is or lies in a quotation."""
    spans: dict[tuple[int, int], bool] = {}
    quoted: set[int] = set()
    for match in re.finditer(_QUOTED, answer):
        start, end = match.span(match.lastindex or 0)
        text = answer[start:end].rstrip(" .,;:…。，")  # these are often the sentence's, not the picture's
        if any(map(str.isalnum, text)):
            spans[start + len(text) - len(text.lstrip()), start + len(text)] = True
            quoted.update(range(start, end))
    numbering = {at for match in re.finditer(_NUMBERING, answer) for at in range(*match.span())}
    for match in re.finditer(_TOKEN, answer):
        if match.end() - match.start() > 2000:
            continue
        start, end = _trimmed(answer, *match.span())
        text = answer[start:end]
        is_numbering = start in numbering and answer[match.end() : match.end() + 1] not in ("", "\n")
        if re.search(_EXACT, text) and not is_numbering and not re.fullmatch(_NOT_FROM_THE_PICTURE, text):
            spans[start, end] = start in quoted
    return [(start, end, in_quotes) for (start, end), in_quotes in sorted(spans.items())]


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A token without the sentence's punctuation around it. Brackets that pair up inside it stay."""
    while start < end:
        token = text[start:end]
        first, last = token[0], token[-1]
        if last in ".,;:!?'’" or (last in _CLOSERS and token.count(last) > token.count(_CLOSERS[last])):
            end -= 1
        elif first in "([{<'‘,;:≈=" or (first == "~" and token[1:2].isdigit()):
            start += 1
        elif token.endswith(("'s", "’s")):
            end -= 2
        else:
            break
    return start, end
