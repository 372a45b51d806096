"""Removes thinking, wrapper tags and endless repetition from a model's text."""

from __future__ import annotations

_THINKING_TAGS = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("◁think▷", "◁/think▷"))
_LONGEST_PHRASE = 1500


def without_thinking(text: str) -> str:
    """Removes thinking at the start only. Tags further in may be text that the model read in the picture."""
    for opening, closing in _THINKING_TAGS:
        while text.lstrip().startswith(opening):
            text = text.partition(closing)[2]  # with no closing tag, all of it is thinking
        before, closed, after = text.partition(closing)
        if closed and opening not in before:
            text = after
    return text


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
