"""Removes thinking, wrapper tags and endless repetition from a model's text."""

from __future__ import annotations

import re

_THINKING_TAGS = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("◁think▷", "◁/think▷"))
_CONTINUING = tuple(")]},.;:”’」）")  # no answer starts with one of these
_MOST_MENTIONS = 50
_LONGEST_PHRASE = 1500


def without_thinking(text: str, sent_apart: bool = False) -> str:
    """Removes thinking at the start only. Tags further in may be text that the model read in the picture.

    Where the server's template opens the thinking, the text has only the closing tag. That cannot be so if
    the server has `sent_apart` the thinking.
    """
    for opening, closing in _THINKING_TAGS:
        if text.lstrip().startswith(opening):
            while text.lstrip().startswith(opening):
                text = text.partition(closing)[2]  # with no closing tag, all of it is thinking
            return text
    for opening, closing in _THINKING_TAGS:
        before, *rest = text.split(closing, _MOST_MENTIONS)
        for at, after in enumerate(rest):
            if opening in before:
                break
            if not (before.strip() and sent_apart) and not _is_mention(before, after):
                return closing.join(rest[at:])
            before += closing + after
    return text


def _is_mention(before: str, after: str) -> bool:
    """Whether a closing tag between these texts is part of code, a quotation or a sentence."""
    left, right = before.rpartition("\n")[2], after.partition("\n")[0].rstrip()
    if before.count("```") % 2 or any(left.count(quote) % 2 and quote in right for quote in '"`'):
        return True
    if re.search(r"(^|[\s(=,\[]r?)'[^']*$", left[-200:]) and "'" in right:  # not an apostrophe
        return True
    if not left:
        return right.startswith(_CONTINUING) or (right[:1] == " " and right[1:2].islower())
    if left[-1] in "\"'`" and right.lstrip("\\").startswith(left[-1]):
        return True
    if left[-1].isspace():
        return not left.rstrip().endswith(tuple(".!?。！？"))
    return left[-1] in "([{<>=/|\\“‘「（" or right.startswith(_CONTINUING)


def without_wrappers(text: str) -> str:
    text = text.replace("<|begin_of_box|>", "").replace("<|end_of_box|>", "")
    if text.lstrip().startswith("<answer>"):
        text = text.strip().removeprefix("<answer>").removesuffix("</answer>")
    return _trim(text)


def cut_loop(text: str, hit_the_cap: bool) -> str | None:
    """If `text` ends by repeating a phrase, returns it up to the first copy's end. Otherwise None.

    Real pages can repeat too, so many more repeats are needed if the model stopped before the token limit.
    """
    fewest_rounds, shortest = (4, 100) if hit_the_cap else (40, 400)
    for period in range(1, min(_LONGEST_PHRASE, len(text) // fewest_rounds) + 1):
        if text[-period:] != text[-2 * period : -period]:
            continue
        start = len(text) - 2 * period
        while start and text[start - 1] == text[start - 1 + period]:
            start -= 1
        length = len(text) - start
        if length >= max(shortest, fewest_rounds * period):
            end = text.find("\n", start + period - 1, start + 2 * period)
            return text[: start + period if end < 0 else end].rstrip()
    return None


def _trim(text: str) -> str:
    """Strips white space, but keeps the first line's indent in text of several lines."""
    text = text.rstrip().lstrip("\r\n")
    return text if "\n" in text and text.startswith("  ") else text.lstrip()
