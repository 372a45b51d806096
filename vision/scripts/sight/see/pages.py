"""Joins the answers for the pages of a document."""

from __future__ import annotations

from itertools import groupby

from sight.errors import EXIT_DONE, VisionError
from sight.see.query import Answer


def join_pages(answers: dict[int, Answer | VisionError], count: int, kind: str) -> Answer:
    """Raises the first page's error if no page was read."""
    read = {page: result for page, result in answers.items() if isinstance(result, Answer)}
    if not read:
        raise next(result for result in answers.values() if isinstance(result, VisionError))
    sections, flaws = [], []
    # A spent budget fails every later page with the same error, and that is one gap.
    for result, group in groupby(answers, key=answers.__getitem__):
        first, *others = group
        pages = f"pages {first} to {others[-1]}" if others else f"page {first}"
        if isinstance(result, Answer):
            sections.append(f"[{pages} of {count}]\n{result.text}")
            flaws += [f"{pages}: {flaw}" for flaw in result.flaws]
        else:
            sections.append(f"[GAP: {pages} of {count} could not be read]")
            flaws.append(f"{pages} not read: {result.cause}")
    verdicts = [result.verdict for result in read.values()]
    # A check must hold on every page. Anything else is there if one page has it.
    verdict = max(verdicts, default=EXIT_DONE) if kind == "check" else min(verdicts)
    data = [{"page": page, "answer": result.text, **result.data} for page, result in read.items()]
    joined = Answer("\n\n".join(sections), {"pages": data}, flaws, verdict)
    joined.model = next(iter(read.values())).model
    return joined
