"""see.py --doctor: the settings in force, and proof that the model sees."""

from __future__ import annotations

import os
import re
import sys

from sight.cli.console import emit, note
from sight.errors import EXIT_DONE, EndpointError
from sight.model.endpoint import HIDDEN, Endpoint
from sight.model.families import picture_limit
from sight.model.settings import DEFAULT_TIMEOUT, Settings
from sight.runner.session import Session
from sight.see.eye_test import eye_test, most_pictures, readable_side
from sight.see.grounding.calibration import measure
from sight.text import clip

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
        emit(f"{name} = {_shown(settings, name)} (from {origin})" if origin else f"{name} = {unset}")
    endpoints = settings.endpoints()
    settings.timeout, settings.max_side  # noqa: B018 (each refuses a wrong value)
    if dry_run:
        return EXIT_DONE
    session = Session(settings, note, use_cache=False)
    try:
        return max(_examine(session, endpoint) for endpoint in endpoints)
    finally:
        session.close()


def _shown(settings: Settings, name: str) -> str:
    """A misspelt name may hold a key, and so may an address."""
    value = settings.get(name) or ""
    if re.search("KEY|TOKEN|SECRET|PASS|AUTH", name):
        return HIDDEN
    if name.endswith("EXTRA_BODY"):
        return re.sub(r'(?i)("[^"]*(?:key|token|secret|auth)[^"]*"\s*:\s*)"[^"]*"', rf'\1"{HIDDEN}"', value)
    if name.endswith("URL"):
        return re.sub(r"[^/]*@", f"{HIDDEN}@", re.sub(r"\?.*", "?...", value))
    return value


def _examine(session: Session, endpoint: Endpoint) -> int:
    emit(f"\n{endpoint.model} at {endpoint.shown_url}")
    if endpoint.key_withheld:
        emit(f"  key: not sent, because {endpoint.prefix}API_KEY was not saved with this address")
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
