"""One reply about everything: from one request if that is possible, else from notes on each part."""

from __future__ import annotations

from sight.errors import BudgetError, EndpointError
from sight.model.reply import Reply
from sight.prompts import paragraphs, prompt
from sight.see.page_reader import PageReader
from sight.text import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_NOTE_CHARACTERS = 100_000  # about 30,000 tokens, which every current model takes


def read_whole(reader: PageReader, task: str, **options: Any) -> Reply:
    return reader.read_together(task, **options) or _from_notes(reader, task, **options)


def _from_notes(reader: PageReader, task: str, **options: Any) -> Reply:
    # Notes are prose, whatever form the answer must have.
    request = task.partition("\nReply with JSON only")[0] if "schema" in options else task
    reader.parts = reader.read_parts(
        reader.rows_of_tiles(),
        lambda views: paragraphs(reader.legend.listing(views), prompt("notes"), request),
    )
    notes = [(part.place, "Nothing on this." if part.is_silent else part.text) for part in reader.parts]
    try:
        return conclude(reader, notes, task, **options)
    except (BudgetError, EndpointError) as error:
        if "schema" in options:
            raise
        reader.flaws.append(f"these are notes on its parts, and not one answer: {error.cause}")
        return Reply(paragraphs(*(f"[{place}]\n{text}" for place, text in notes)), reader.model)


def conclude(reader: PageReader, notes: list[tuple[str, str]], task: str, **options: Any) -> Reply:
    """The reply to `task`, given the overview and the notes, each of which is a place and a text."""
    if sum(len(text) for _, text in notes) > MOST_NOTE_CHARACTERS:
        reader.flaws.append("the notes on its parts were too long to use whole; narrow it with --region")
        notes = [(place, clip(text, MOST_NOTE_CHARACTERS // len(notes), True)) for place, text in notes]
    # A "<" is escaped only where text from the picture could close the note early.
    shown = "\n".join(
        f"<note on={place!r}>\n{text.replace('</note', '&lt;/note')}\n</note>" for place, text in notes
    )
    full_task = paragraphs(prompt("from-notes", notes=shown), task)
    overviews = [plan.overview for plan in reader.plans]
    reply = reader.try_read(overviews, paragraphs(reader.legend.listing(overviews), full_task), **options)
    if reply is None:
        reply = reader.read(
            overviews[:1], paragraphs(reader.legend.listing(overviews[:1]), full_task), **options
        )
    if reply.flaw:
        reader.flaws.append(f"the answer was {reply.flaw}")
    return reply
