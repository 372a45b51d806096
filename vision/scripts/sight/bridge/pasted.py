"""Finds the files of the images that were pasted into a prompt."""

from __future__ import annotations

import glob
import os
import re
import tempfile
from typing import Any, NamedTuple

from sight.bridge.gate import IMAGE_ENDINGS
from sight.bridge.wire import image_url

_WORD = r"""(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\ |\S)+))"""
_NOT_SAVED = "the client saved no copy of it for the hook. Ask the user for its file"
_NOT_PASSED = "Codex does not pass it to hooks. If its path is given, call view_image with that path first"


class Pasted(NamedTuple):
    label: str
    reference: str
    missing: str = ""  # why there is no reference


def in_claude_prompt(event: dict[str, Any], prompt: str) -> list[Pasted]:
    numbers = _numbers(prompt)
    attachments = event.get("attachments")
    if isinstance(attachments, list):
        images = [item for item in attachments if isinstance(item, dict) and item.get("type") == "image"]
        references = [local_file(event, image.get("file_path")) or image_url(image) for image in images]
    else:
        references = [_cached_copy(event, number) for number in numbers]
    labels = [f"Image #{n}" for n in numbers] if len(numbers) == len(references) else [""] * len(references)
    pasted = [Pasted(label, reference, _NOT_SAVED) for label, reference in zip(labels, references)]
    return pasted + _named_files(event, prompt, r"(?<![\w@])@")


def in_codex_prompt(event: dict[str, Any], prompt: str) -> list[Pasted]:
    """For a text-only model, Codex leaves a dropped file in the prompt as its absolute path."""
    pasted = [Pasted(f"Image #{number}", "", _NOT_PASSED) for number in _numbers(prompt)]
    return pasted + _named_files(event, prompt, r"""(?<!\S)(?=["']?(?:/|[A-Za-z]:[\\/]))""")


def local_file(event: dict[str, Any], name: object) -> str:
    """The absolute path of a file that an event names, or "" if there is no such file."""
    if not isinstance(name, str) or "\0" in name:
        return ""
    path = os.path.abspath(os.path.join(str(event.get("cwd") or ""), os.path.expanduser(name)))
    return path if os.path.isfile(path) else ""


def _numbers(prompt: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\[Image #(\d+)\]", prompt)))


def _named_files(event: dict[str, Any], prompt: str, lead: str) -> list[Pasted]:
    words = ("".join(groups) for groups in re.findall(lead + _WORD, prompt))
    names = (word.replace("\\ ", " ").rstrip(".,;:!?)，。？") for word in words)
    paths = (local_file(event, name) for name in names if name.lower().endswith(IMAGE_ENDINGS))
    return [Pasted(os.path.basename(path), path) for path in dict.fromkeys(paths) if path]


def _cached_copy(event: dict[str, Any], number: str) -> str:
    """Finds a pasted image in the cache of older Claude Code versions, which send no `attachments`."""
    session = str(event.get("session_id"))
    if not re.fullmatch(r"[\w-]+", session):
        return ""
    beside_transcript = os.path.join(os.path.dirname(str(event.get("transcript_path"))), "..", "..")
    config = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    own = f"claude-{os.getuid()}" if hasattr(os, "getuid") else "claude"
    temporary = filter(None, (os.environ.get("CLAUDE_CODE_TMPDIR"), tempfile.gettempdir(), "/tmp"))
    folders = [(root, "image-cache", session) for root in (os.path.normpath(beside_transcript), config)]
    for root, *rest in [*folders, *((root, own, "*", session, "images") for root in temporary)]:
        for path in glob.glob(os.path.join(glob.escape(root), *rest, f"{number}.*")):
            return local_file(event, path)
    return ""
