"""Answers one hook event, in the format that its host expects."""

from __future__ import annotations

import json
import os
from typing import Any

from sight.bridge import pasted, transcript, wire
from sight.bridge.block import Description, render, render_within
from sight.bridge.describe import Describer, ImageMention
from sight.bridge.question import own_words, text_of
from sight.bridge.switch import is_off

Json = dict[str, Any]

# Claude Code replaces longer hook output with a preview, and Codex cuts out its middle.
MAX_CONTEXT = 10_000
_MOST_PASTED = 20  # no more blocks than this fit
# When a hook replaces a result, Codex tells the model that the call was blocked. This corrects that.
_NOT_AN_ERROR = "The call worked. You cannot see images, so here is a description in place of each."


def respond(event: Json, describer: Describer) -> Json | None:
    """What to print for `event`, or None to leave it alone."""
    name = event.get("hook_event_name")
    if is_off(lambda: _model(event)):
        return {"off": True} if name == "DescribeImages" else None
    if name == "DescribeImages":
        return _for_plugin(event, describer)
    if name == "UserPromptSubmit":
        return _for_prompt(event, describer)
    if name == "PreToolUse" and event.get("tool_name") == "view_image":
        return _for_view_image(event, describer)
    if name == "PostToolUse":
        return _for_read(event, describer) or _for_tool_result(event, describer)
    return None


def _for_prompt(event: Json, describer: Describer) -> Json | None:
    prompt = text_of(event.get("prompt"))
    images = (pasted.in_codex_prompt if _is_codex(event) else pasted.in_claude_prompt)(event, prompt)
    if not images:
        return None
    question = own_words(prompt)
    found = [image.reference for image in images[:_MOST_PASTED] if image.reference]
    mentions = [ImageMention(reference, question) for reference in found]
    described = dict(zip(found, describer.describe(mentions)))
    too_many = f"only the first {_MOST_PASTED} images of a prompt are read"
    labelled = [
        (described.get(reference) or Description(problem=too_many if reference else missing), label)
        for label, reference, missing in images
    ]
    return _specific(event, additionalContext=_within_limit(event, labelled))


def _for_view_image(event: Json, describer: Describer) -> Json | None:
    path = pasted.local_file(event, _member(event, "tool_input").get("path"))
    if not path:
        return None  # Codex reports a missing file itself
    (description,) = _describe(event, describer, [path])
    reason = _within_limit(event, [(description, os.path.basename(path))], _NOT_AN_ERROR)
    return _specific(event, permissionDecision="deny", permissionDecisionReason=reason)


def _for_read(event: Json, describer: Describer) -> Json | None:
    response = _member(event, "tool_response")
    if event.get("tool_name") != "Read" or response.get("type") not in ("image", "pdf"):
        return None
    file, name = _member(response, "file"), _member(event, "tool_input").get("file_path")
    # Claude Code's copy may be shrunk. The original has the true size and the small print.
    path = pasted.local_file(event, name)
    is_original = path and os.path.getsize(path) == file.get("originalSize")
    reference = path if is_original else wire.image_url({"data": file.get("base64")})
    text = render(_describe(event, describer, [reference])[0])
    lines = text.count("\n") + 1
    extent = {"numLines": lines, "startLine": 1, "totalLines": lines}
    shown = {"filePath": text_of(name), "content": text, **extent}
    return _specific(event, updatedToolOutput={"type": "text", "file": shown})


def _for_tool_result(event: Json, describer: Describer) -> Json | None:
    response = event.get("tool_response")
    parts = response.get("content") if isinstance(response, dict) else response
    if not isinstance(parts, list) or not any(map(wire.is_image, parts)):
        return None
    references = [wire.image_url(part) for part in parts if wire.is_image(part)]
    descriptions = _describe(event, describer, references)
    if _is_codex(event):  # Codex takes one text in place of the whole result
        others = [text_of(part) or json.dumps(part) for part in parts if not wire.is_image(part)]
        blocks = _within_limit(event, [(description, "") for description in descriptions], _NOT_AN_ERROR)
        return {"decision": "block", "reason": "\n\n".join([*others, blocks])}
    texts = map(render, descriptions)
    swapped = [wire.text_part(part, next(texts)) if wire.is_image(part) else part for part in parts]
    return _specific(event, updatedMCPToolOutput=swapped)


def _for_plugin(event: Json, describer: Describer) -> Json:
    """Answers the event sent by assets/hosts/opencode-plugin.js."""
    mentions = [
        ImageMention(wire.image_url(image), own_words(image["question"]), image["place"], image["answered"])
        for image in event["images"]
    ]
    return {"blocks": [render(description) for description in describer.describe(mentions)]}


def _describe(event: Json, describer: Describer, references: list[str]) -> list[Description]:
    question = transcript.last_question(event.get("transcript_path"))
    return describer.describe([ImageMention(reference, question) for reference in references])


def _within_limit(event: Json, labelled: list[tuple[Description, str]], preface: str = "") -> str:
    # Codex counts bytes, and Claude Code counts UTF-16 code units.
    encoding, unit = ("utf-8", 1) if _is_codex(event) else ("utf-16-le", 2)
    head = f"{preface}\n\n" if preface else ""
    room = MAX_CONTEXT - len(head)
    return head + render_within(labelled, room, lambda text: len(text.encode(encoding)) // unit)


def _model(event: Json) -> object:
    """Claude Code names the model in tool events only."""
    named = event.get("model") or transcript.last_model(event.get("transcript_path"))
    return named or os.environ.get("ANTHROPIC_MODEL")


def _is_codex(event: Json) -> bool:
    return "turn_id" in event


def _member(parent: Json, name: str) -> Json:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def _specific(event: Json, **output: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **output}}
