"""Markdown tables, laid out by code so that no cell can shift or break out."""

from __future__ import annotations

from collections.abc import Sequence


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    """The first row is the header. None is an empty cell."""
    header, *body = ([_cell(value) for value in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _cell(value: object) -> str:
    text = "" if value is None else str(value)
    return "<br>".join(text.replace("\\|", "\\\\|").replace("|", "\\|").splitlines())
