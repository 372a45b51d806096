"""see.py: ask a vision model about images."""

from __future__ import annotations

import json
import os
import re

from sight.cli.console import emit, emit_json, note, run
from sight.cli.see_options import DEFAULT_MAX_CALLS, SeeOptions
from sight.errors import EXIT_DONE, UsageError, VisionError
from sight.model.settings import load_settings
from sight.runner.session import Session
from sight.see.answer import answer
from sight.see.query import Answer, InterruptedAnswer, Query
from sight.views.paths import IMAGE_ENDINGS, is_desktop_name
from sight.views.source import Source, is_id, is_web_url

HOST_OUTPUT_LIMIT = 10_000
MOST_IMAGES = 50


def main() -> int:
    return run(see)


def see(arguments: list[str]) -> int:
    options = _read_options(arguments)
    if options.setup is not None:
        from sight.cli.setup import setup

        return setup(options.setup or None, options.model, options.dry_run)
    if options.doctor:
        from sight.cli.doctor import doctor

        return doctor(load_settings(), options.dry_run)
    images, query = _images_and_query(options)
    if options.dry_run:
        return _dry_run(images, query, options)
    max_calls = options.max_calls or (None if options.each else DEFAULT_MAX_CALLS)
    session = Session(load_settings(), note, not options.no_cache, max_calls)
    session.text_masks = options.mask_text
    try:
        return (_see_each if options.each else _see_together)(session, images, query, options)
    finally:
        session.close()


def _read_options(arguments: list[str]) -> SeeOptions:
    if any(argument.startswith("-") for argument in arguments):
        from sight.cli.see_flags import parse_flags

        return parse_flags(arguments)
    options = SeeOptions()  # the commonest call has no flags, and argparse would be a twentieth of its time
    options.words = arguments
    return options


def _see_together(session: Session, images: list[str], query: Query, options: SeeOptions) -> int:
    session.parallel_calls = options.jobs or session.parallel_calls
    sources: list[Source] = []
    text_only = _is_text_only(session, query)
    try:
        for image in images:
            sources.append(session.open(image, options.mask, query.needs_pixels or text_only))
        if not text_only:
            session.endpoints()  # report a missing setting before any slow pixel work
        result = answer(session, sources, query)
    except VisionError as error:
        if options.json:
            unopened = images[len(sources) :]
            failed = {"image": None, "source": unopened[0][:1000]} if unopened else _identity(sources)
            emit_json({**failed, "error": error.one_line})
        raise
    except InterruptedAnswer as stop:
        _show(session, sources, stop.answer, options.json)
        raise stop.cause from None
    _show(session, sources, result, options.json)
    if options.output:
        from sight.cli.pixel_commands.common import save_image
        from sight.see.marking import marked_picture

        path = save_image(marked_picture(sources[0], result), options.output, *sources)
        note(f"the boxes are drawn in {path}")
    return result.exit_code


def _show(session: Session, sources: list[Source], result: Answer, as_json: bool) -> None:
    if as_json:
        emit_json(_line(sources, result))
    else:
        emit(result.text)
    if len(result.text) > HOST_OUTPUT_LIMIT:
        note(f"note: the answer has {len(result.text)} characters; if it is cut, run it again into a file")
    if result.checked:
        note(f"note: {result.checked}")
    for warning in result.warnings:
        session.note_once(f"warning: {warning}")
    for flaw in result.flaws:
        note(f"incomplete: {flaw}")


def _see_each(session: Session, images: list[str], query: Query, options: SeeOptions) -> int:
    from sight.cli.batch import run_batch

    def work(source: Source) -> tuple[dict[str, object], int]:
        result = answer(session, [source], query)
        for warning in result.warnings:
            session.note_once(
                f"warning: {warning}" if not result.model else f"warning: {source.name}: {warning}"
            )
        return _line([source], result), result.exit_code

    if options.mask_text and not session.ocr.available:
        raise UsageError("--mask-text needs an OCR engine, so nothing was sent", session.ocr.advice)
    needs_model = not (_is_text_only(session, query) and session.ocr.available)
    return run_batch(
        session,
        images,
        work,
        jobs=options.jobs,
        only=options.only,
        masks=options.mask,
        needs_model=needs_model,
    )


def _is_text_only(session: Session, query: Query) -> bool:
    return query.may_be_text_only and not session.settings.has_endpoint


def _dry_run(images: list[str], query: Query, options: SeeOptions) -> int:
    from sight.see.dry_run import DryRun

    session = DryRun(load_settings(), note)
    session.text_masks = options.mask_text
    counts = {}
    if options.each:
        from sight.runner.batch import expand

        images = expand(images, note)
        counts = {"images": len(images)}
        images = images[:1]
    sources = [session.open(image, options.mask, query.needs_pixels or options.each) for image in images]
    emit(json.dumps({**session.preview(sources, query), **counts}, ensure_ascii=False, indent=1))
    return EXIT_DONE


def _identity(sources: list[Source]) -> dict[str, object]:
    each: list[dict[str, object]] = [
        {"image": source.id or None, "source": source.name} for source in sources
    ]
    return {**each[0], "images": each} if each[1:] else each[0]


def _line(sources: list[Source], result: Answer) -> dict[str, object]:
    doubts = {
        name: texts for name, texts in (("incomplete", result.flaws), ("warnings", result.warnings)) if texts
    }
    return {**_identity(sources), "answer": result.text, **result.data, **doubts}


def _images_and_query(options: SeeOptions) -> tuple[list[str], Query]:
    images, question = list(options.words), options.question or ""
    if len(images) > 1 and options.question is None and not _names_an_image(images[-1], options.each):
        question = images.pop()
    mode = options.mode or ("ui" if options.tree else None)
    wrong_calls = {
        "no image was given": not images,
        "stdin (-) can be given only once": images.count("-") > 1,
        f"over {MOST_IMAGES} images cannot go in one request; use --each": (
            len(images) > MOST_IMAGES and not options.each
        ),
        "--find needs something to find, and takes no --mode": (
            options.find is not None and (mode or not options.find.strip())
        ),
        "--tree goes with --mode ui": options.tree and mode != "ui",
        "--model goes with --setup; to choose a model for one call, set VISION_MODEL": options.model,
        "-o takes a .png or .jpg name, and goes with --find or --mode ui on one image": options.output
        and (
            options.each
            or not (options.find or mode == "ui")
            or not re.search(r"(?i)\.(png|jpe?g)$", options.output)
        ),
        "--only goes with --each": options.only and not options.each,
        "--raw sends the file as it is, so it cannot go with --region, --pages, --find or --mode ui": (
            options.raw and (options.region or options.pages or options.find or mode == "ui")
        ),
        "--mode check needs expectations, as the question": mode == "check" and not question.strip(),
    }
    for message, applies in wrong_calls.items():
        if applies:
            raise UsageError(message, "Usage: see.py IMAGE... [QUESTION]. See --help.")
    query = Query(
        question, mode, options.region, options.raw, find=options.find, tree=options.tree, pages=options.pages
    )
    return images, query


def _names_an_image(word: str, folders_too: bool) -> bool:
    """A missing file must be reported, not sent to the model as a question."""
    if (
        word == "-"
        or is_id(word)
        or is_desktop_name(word)
        or os.path.isfile(word)
        or (folders_too and os.path.isdir(word))
    ):
        return True
    lowered = word.lower()
    if is_web_url(word) or lowered.startswith(("file:/", "data:image/", "data:application/", "data:;")):
        return len(word.split()) == 1 or lowered.endswith(IMAGE_ENDINGS) or lowered.startswith("data:")
    if lowered.endswith(IMAGE_ENDINGS):
        return not re.match(
            r"(wh\w+|how|is|are|does|do|can|describe|read|compare|explain|find)\b.* .* ", lowered
        )
    return len(word.split()) == 1 and word.startswith(("/", "./", "../", "~/"))
