"""Building HTML. Plain strings are always escaped."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape


class Markup(str):
    """HTML that is already escaped, as `tag` returns it."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """`tag("p.note", text, id="a")`. Children are markup, text, None, or iterables of those.

    `data_key=` writes `data-key`.
    """
    name, *classes = name.split(".")
    values = {"class": " ".join(filter(None, classes)) or None, **attributes}
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(str(value))}"'
        for key, value in values.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>" + ("" if name == "input" else f"{join(children)}</{name}>"))


def sentence(text: object) -> str:
    """A reason, which records keep in lower case and open-ended, as a sentence."""
    words = str(text).strip()
    return words[:1].upper() + words[1:] + ("" if words.endswith((".", "?", "!")) else ".")


def join(child: object) -> Markup:
    if isinstance(child, Markup):
        return child
    if isinstance(child, Iterable) and not isinstance(child, str):
        return Markup("".join(map(join, child)))
    return Markup("" if child is None else escape(str(child)))
