"""Reads the images and PDFs of one request before a deadline, and makes a description of each."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sight.bridge.block import MAX_TEXT, Description
from sight.errors import EXIT_NO, EndpointError, ImageError, VisionError
from sight.files import read_asset
from sight.model.settings import Settings
from sight.ocr.installed import engine_choice
from sight.runner.ocr import open_ocr
from sight.runner.pool import as_completed
from sight.runner.session import Session
from sight.see.answer import answer
from sight.see.pages import read_pages
from sight.see.query import Answer, Query
from sight.views.source import Source, load

MOST_PAGES = 20
_AT_ONCE = 6
_MOST_SPARE_SECONDS = 3.0


class BridgeSession(Session):
    def open(self, argument: str, masks: Sequence[str] = (), fetch: bool = True) -> Source:
        """A request may come from any tool. So it gets no download, stored id, clipboard or screenshot."""
        if fetch:
            raise ImageError("the vision endpoint could not fetch it", "Download it, and use see.py.")
        return load(argument, fetch=False)


class _Task(NamedTuple):
    place: int  # among the images of the request
    source: Source
    question: str
    page: int  # of a PDF; 0 for an image


def read_all(session: Session, images: Sequence[tuple[str, str]], seconds: float) -> list[Description]:
    """A description for each (reference, question). Returns within about `seconds`."""
    deadline = time.monotonic() + seconds
    results: dict[int, Description] = {}
    tasks: list[_Task] = []
    for place, (reference, question) in enumerate(images):
        # Store every image first, so that one that times out still has an id for see.py.
        try:
            source = _open(session, reference)
            results[place] = _facts(session, source)
            pages = range(1, min(source.pages, MOST_PAGES) + 1) if results[place].kind == "pdf" else [0]
            tasks += [_Task(place, source, question, page) for page in pages]
        except Exception as error:
            results[place] = Description(problem=reason_for(error))
    tasks.sort(key=lambda task: -task.place)  # the newest image matters most
    answers = _run(session, tasks, deadline)
    reader = "the vision model gave no description" if session.settings.has_endpoint else "OCR gave no text"
    late = EndpointError(f"{reader} within {seconds:g} seconds")
    for place, source in {task.place: task.source for task in tasks}.items():
        own = {task.page: answers.get(at, late) for at, task in enumerate(tasks) if task.place == place}
        results[place] = _described(results[place], own[0] if 0 in own else _joined(source, own))
    return list(results.values())


def reason_for(error: Exception) -> str:
    """The reason to show for a failed image. A bug's message is left out, as it might quote a key."""
    return error.one_line if isinstance(error, VisionError) else f"the bridge failed ({type(error).__name__})"


def _open(session: Session, reference: str) -> Source:
    if not reference:
        raise ImageError("it came with no image data, or as a reference that only its provider can open")
    source = session.open(reference, fetch=False)
    if not (source.path or source.url):
        source.name = f"{'PDF' if source.header.format == 'pdf' else 'image'} from a conversation"
    return source


def _facts(session: Session, source: Source) -> Description:
    if source.url:
        return Description()
    session.remember(source)
    size = f"{source.header.width}x{source.header.height}"
    return Description(image=source.id, size=size, kind="pdf" if source.header.format == "pdf" else "image")


def _run(session: Session, tasks: list[_Task], deadline: float) -> dict[int, Answer | VisionError]:
    """The results that came in time, by their task's index.

    Each round of tasks has an equal share of the time, and waits for OCR until just before its share
    ends. So slow OCR costs neither its own task's answer nor a later task's turn.
    """
    start = time.monotonic()
    share = (deadline - start) / max(1, math.ceil(len(tasks) / _AT_ONCE))
    spare = min(_MOST_SPARE_SECONDS, share / 3)

    def work(at: int) -> Answer:
        try:
            return _read(session, tasks[at], start + (at // _AT_ONCE + 1) * share - spare)
        except Exception as error:  # the pool would give up all tasks for a bug or a bad key
            raise EndpointError(reason_for(error)) from None

    answers = dict(as_completed(range(len(tasks)), work, _AT_ONCE, deadline))
    session.client.stop()  # requests that ran out of time must not be retried
    return answers


def _read(session: Session, task: _Task, ocr_deadline: float) -> Answer:
    if task.page and (own_text := _own_text(session, task.source, task.page)):
        return own_text
    instructions = read_asset("prompts", "caption.txt")
    if task.question:
        instructions += "\n" + read_asset("prompts", "caption-focus.txt").replace("{question}", task.question)
    pages = [task.page] if task.page else None
    query = Query(instructions=instructions.strip(), pages=pages, deadline=ocr_deadline)
    result = answer(session, [task.source], query)
    if not result.model and result.verdict == EXIT_NO:
        raise ImageError("OCR found no text in it, and no vision model is set", "Run see.py --setup.")
    return _as_page(result, task) if task.page else result


def _as_page(result: Answer, task: _Task) -> Answer:
    """Takes the page's number out of an answer: joining the pages puts it back."""
    result.text = result.text.removeprefix(f"[page {task.page} of {task.source.pages}]\n")
    for notes in (result.warnings, result.flaws):
        notes[:] = [note.removeprefix(f"page {task.page}: ") for note in notes]
    if result.model:
        result.warnings.append("this is a vision model's description, which may hold mistakes")
    return result


def _own_text(session: Session, source: Source, page: int) -> Answer | None:
    """A PDF page's text layer, if it holds all the print on the page. It is exact, and costs no call."""
    from sight.ocr.page import plain_text

    if engine_choice(session.settings.get) == "off":
        return None
    doubts: list[str] = []
    text = open_ocr(Settings({"VISION_OCR": "pdf"}, {}), None, doubts.append).read(source, page)
    # The layer behind a scan is another program's guess, and comes with no confidence.
    if not (text and text.words) or doubts or any(word.confidence is None for word in text.words):
        return None
    result = Answer(plain_text(text))
    result.warnings.append("this is the PDF's own text; pictures and drawings were not looked at")
    return result


def _joined(source: Source, pages: dict[int, Answer | VisionError]) -> Answer | VisionError:
    def read_page(page: int) -> Answer:
        result = pages[page]
        if isinstance(result, VisionError):
            raise result
        return result

    try:
        result = read_pages(
            {page: f"{page} of {source.pages}" for page in pages}, read_page, "page", "question"
        )
    except VisionError as error:
        return error
    if source.pages > len(pages):
        result.flaws.insert(0, f"only the first {len(pages)} of its {source.pages} pages were read")
    return result


def _described(facts: Description, result: Answer | VisionError) -> Description:
    if isinstance(result, VisionError):
        return replace(facts, problem=result.one_line)
    text = result.text.strip()[: MAX_TEXT + 1]
    if not text:
        return replace(facts, problem="the vision model's reply was empty")
    kind = "ocr" if facts.kind == "image" and not result.model else facts.kind
    warnings = list(dict.fromkeys(result.warnings))
    return replace(facts, text=text, problem="; ".join(result.flaws), warnings=warnings, kind=kind)
