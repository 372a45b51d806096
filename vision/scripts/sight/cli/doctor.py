"""see.py --doctor: the settings in force, and proof that the model sees."""

from __future__ import annotations

import contextlib
import os
import random
import sys
import time

from sight.cli.console import emit, note
from sight.errors import EXIT_DONE, EndpointError
from sight.model.endpoint import Endpoint
from sight.model.families import picture_limit
from sight.model.settings import DEFAULT_TIMEOUT, Settings
from sight.raster.encode import encode_png
from sight.runner.ocr import OcrReader, open_ocr
from sight.runner.session import Session
from sight.see.eye_test import eye_test, most_pictures, readable_side
from sight.see.grounding.calibration import measure
from sight.text import clip
from sight.views.drawing import DIGITS, draw_eye_chart
from sight.views.source import from_bytes

_ALWAYS_SHOWN = {
    "VISION_BASE_URL": "not set",
    "VISION_MODEL": "not set",
    "VISION_API_KEY": "not set",
    "VISION_TIMEOUT": f"{DEFAULT_TIMEOUT:g} (default)",
    "VISION_MAX_SIDE": "not set (the model's own limit; if unknown, 2048 as it is, else fitted to 1600)",
}


def doctor(settings: Settings, dry_run: bool) -> int:
    emit(f"Python {sys.version.split()[0]}")
    emit(f"settings file: {settings.file}{'' if os.path.exists(settings.file) else ' (none)'}")
    for name, unset in {**_ALWAYS_SHOWN, **dict.fromkeys(settings.names(), "")}.items():
        origin = settings.origin(name)
        emit(f"{name} = {settings.shown(name)} (from {origin})" if origin else f"{name} = {unset}")
    ocr = open_ocr(settings, None, note)
    emit(
        f"OCR: {', '.join(ocr.programs)}"
        if ocr.available
        else f"OCR: none, so answers go unchecked. {ocr.advice}"
    )
    if ocr.available and not dry_run:
        with contextlib.closing(ocr):
            emit(f"  {_try_ocr(ocr)}")
    endpoints = settings.endpoints()
    settings.timeout, settings.max_side  # noqa: B018 (each refuses a wrong value)
    if dry_run:
        return EXIT_DONE
    session = Session(settings, note, use_cache=False)
    try:
        return max(_examine(session, endpoint) for endpoint in endpoints)
    finally:
        session.close()


def _try_ocr(ocr: OcrReader) -> str:
    digits = "".join(random.sample(DIGITS, 5))
    page = ocr.read(from_bytes(encode_png(draw_eye_chart((480, 120), [(digits, 32)])), "test"))
    if page is None:
        return "FAILED, see the warning"
    said = "".join(word.text for word in page.words)
    return f"{page.engine} runs, and read the random number {digits}" + (
        "" if said == digits else f" as {said!r}"
    )


def _examine(session: Session, endpoint: Endpoint) -> int:
    emit(f"\n{endpoint.model} at {endpoint.shown_url}")
    if endpoint.missing_key:
        emit(f"  key: {endpoint.missing_key}")
    try:
        trial = eye_test(session, endpoint)
    except EndpointError as error:
        emit(f"  sight: FAILED, {error.cause}" + (f"\n  fix: {error.fix}" if error.fix else ""))
        return error.exit_code
    if trial.passed:
        emit(f"  sight: ok, it read the random number {trial.drawn}")
    else:
        emit(
            f"  sight: FAILED, the picture showed {trial.drawn}, but the model said: {clip(trial.said, 120)}"
        )
        emit(f"  fix: It misreads, or its server drops images. Set {endpoint.prefix}MODEL to a vision model.")
    session.abilities.remember(endpoint, tested_at=time.time_ns())
    if trial.passed:
        for name, test in (("size", _size), ("pictures", _pictures)):
            try:
                emit(f"  {name}: {test(session, endpoint)}")
            except EndpointError as error:
                emit(f"  {name}: not measured, {error.one_line}")
    emit(f"  boxes: {_boxes(session, endpoint)}")
    return EXIT_DONE if trial.passed else EndpointError.exit_code


def _size(session: Session, endpoint: Endpoint) -> str:
    if session.settings.max_side:
        return f"up to {session.settings.max_side} px, as VISION_MAX_SIDE says"
    if known := picture_limit(endpoint):
        return "up to {}x{} px at 4:3, as its family is documented to read".format(
            *known.size_within(known.long_side, known.long_side * 3 // 4)
        )
    side = readable_side(session, endpoint)
    session.abilities.remember(endpoint, side=side)
    if side is None:
        return "unknown, it read no line of an eye chart. If it misreads, set VISION_MAX_SIDE=512."
    return f"up to {side} px, measured with an eye chart and remembered"


def _pictures(session: Session, endpoint: Endpoint) -> str:
    most = most_pictures(session, endpoint)
    session.abilities.remember(endpoint, pictures=most)
    if most is None:
        return "several in one request"
    return f"{most} in one request, so a large image is read in parts; remembered"


def _boxes(session: Session, endpoint: Endpoint) -> str:
    try:
        convention = measure(session, endpoint)
    except EndpointError as error:
        return f"not measured, {error.one_line}"
    if convention is None:
        return "none, it missed a drawn target. Only --find and --mode ui use boxes."
    return f"ok, {convention}"
