"""Free questions and the modes that answer in plain text."""

from __future__ import annotations

from sight.prompts import paragraphs, prompt
from sight.see.page_reader import PageReader, ViewReply
from sight.see.query import Answer, task_prompt

NOTHING_HERE = ("NOT HERE", "NO TEXT")


def read(look: PageReader) -> Answer:
    look.plan()
    return Answer(read_prose(look, task_prompt(look.ask)))


def read_prose(look: PageReader, task: str) -> str:
    """Tiles' answers stand side by side: to merge them would be one more chance for the model to invent."""
    if not look.tiled:
        return look.read_whole(task).text
    plan = look.plans[0]
    if look.ask.mode == "ocr":
        from sight.see.transcript import join_transcripts

        return join_transcripts(look.read_parts(plan.tiles, lambda view: task))
    # The overview goes last, so that a short budget is spent on what can be read.
    *tiles, overview = look.read_parts(
        [*plan.tiles, plan.overview],
        lambda view: paragraphs(prompt("overview" if view is plan.overview else "part"), task),
    )
    silent = [part for part in tiles if part.reply and says_nothing(part.reply.text)]
    sections = [section(part, f"[{part.place}]") for part in tiles if part not in silent]
    if look.ask.question and len(sections) > 1:
        sections.append("[Each tile answered by itself. Where they differ, check with --region BOX.]")
    if silent:
        sections.append(f"[{len(silent)} of {len(tiles)} tiles show nothing on this]")
    heading = f"[overview, shrunk to {plan.overview.scale:.0%}: for text and numbers, trust the tiles]"
    shape = section(overview, heading)
    return (
        paragraphs(shape, *sections)
        if look.ask.mode in ("describe", "design")
        else paragraphs(*sections, shape)
    )


def says_nothing(text: str) -> bool:
    return text.strip(" \n.*`\"'").upper() in NOTHING_HERE


def section(part: ViewReply, heading: str = "") -> str:
    return "\n".join(filter(None, (heading, part.reply.text, part.gap))) if part.reply else part.gap
