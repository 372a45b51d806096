"""Reads a page into an answer in plain text."""

from __future__ import annotations

from sight.prompts import paragraphs, prompt
from sight.see.page_reader import PageReader, ViewReply
from sight.see.query import Answer, task_prompt

NOTHING_HERE = ("NOT HERE", "NO TEXT")


def read(reader: PageReader) -> Answer:
    reader.plan()
    return Answer(read_prose(reader, task_prompt(reader.query)))


def read_prose(reader: PageReader, task: str) -> str:
    """Each tile's answer is printed by itself, because a model that merges them may invent."""
    if not reader.tiled:
        return reader.read_whole(task).text
    plan = reader.plans[0]
    # The overview goes last, so that a short budget is spent on what can be read.
    *tiles, overview = reader.read_parts(
        [*plan.tiles, plan.overview],
        lambda view: paragraphs(prompt("overview" if view is plan.overview else "part"), task),
    )
    silent = [part for part in tiles if part.reply and says_nothing(part.reply.text)]
    sections = [section(part, f"[{part.place}]") for part in tiles if part not in silent]
    if reader.query.question and len(sections) > 1:
        sections.append("[Each tile answered by itself. Where they differ, check with --region BOX.]")
    if silent:
        sections.append(f"[{len(silent)} of {len(tiles)} tiles show nothing on this]")
    heading = f"[overview, shrunk to {plan.overview.scale:.0%}: for text and numbers, trust the tiles]"
    shape = section(overview, heading)
    return (
        paragraphs(shape, *sections)
        if reader.query.mode in ("describe", "design")
        else paragraphs(*sections, shape)
    )


def says_nothing(text: str) -> bool:
    return text.strip(" \n.*`\"'").upper() in NOTHING_HERE


def section(part: ViewReply, heading: str = "") -> str:
    return "\n".join(filter(None, (heading, part.reply.text, part.gap))) if part.reply else part.gap
