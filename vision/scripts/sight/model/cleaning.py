"""A model's text without its thinking, its wrappers and its loops."""

from __future__ import annotations

_THINKING_TAGS = (("<think>", "</think>"), ("<thinking>", "</thinking>"), ("◁think▷", "◁/think▷"))
_LONGEST_PHRASE = 1500


def without_thinking(text: str) -> str:
    """Tags count only where a model puts them. Further in, they may be text that it read."""
    for opening, closing in _THINKING_TAGS:
        while text.lstrip().startswith(opening):
            text = text.partition(closing)[2]  # nothing is left of thinking that never ends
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
    """`text` up to the end of the first round of a loop that it ends in, or None if it ends in none.

    Pages do repeat themselves, so a model that stopped by itself gets far more benefit of the doubt.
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
    """Keeps the first line's indent where it is part of a layout."""
    text = text.rstrip().lstrip("\r\n")
    return text if "\n" in text and text.startswith("  ") else text.lstrip()
