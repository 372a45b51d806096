"""What to read from a picture: a built-in schema, or the user's own JSON file."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any, NamedTuple

from sight.errors import UsageError
from sight.extract.labels import RIGHT, UNKNOWN, WRONG, Phrases, judge_label
from sight.extract.rules import Check, Rule
from sight.extract.user_files import parse_json, read_text
from sight.files import read_asset

BUILT_IN = ("receipt", "invoice", "contract")
TYPES = ("text", "amount", "number", "date", "currency", "choice")
FIGURES = ("amount", "number")
MAX_FIELDS = 100
MAX_RULES = 100
_MAX_BYTES = 1 << 20
_TYPE_ALIASES = {"string": "text", "money": "amount", "integer": "number", "decimal": "number"}
_FIELD_KEYS: dict[str, type] = {
    **dict.fromkeys(("type", "hint", "description", "question", "pattern"), str),
    **dict.fromkeys(("labels", "not_labels", "choices"), list),
    **dict.fromkeys(("optional", "required", "unsigned", "label_needed"), bool),
}
_KINDS = {str: "text in quotes", list: "a list", bool: "true or false", dict: "an object"}


class Field(NamedTuple):
    name: str
    type: str
    hint: str
    question: str
    pattern: re.Pattern[str] | None
    choices: tuple[str, ...]
    labels: Phrases
    not_labels: Phrases
    label_needed: bool
    optional: bool  # a model that cannot fill in a form is not asked for it by name
    unsigned: bool


class Schema(NamedTuple):
    name: str
    description: str
    fields: dict[str, Field]
    rules: list[Rule]
    item_fields: dict[str, Field]
    item_rules: list[Rule]
    built_in: bool = False
    digest: str = ""  # of its name and text

    def judge_label(self, field: Field, label: str) -> int:
        """RIGHT, WRONG or UNKNOWN. A label that belongs to another field of the same type is WRONG."""
        verdict = judge_label(label, field.labels, field.not_labels)
        if verdict != UNKNOWN or not label:
            return verdict
        others = [other for other in self.fields.values() if other.type == field.type != "text"]
        if field.name.startswith("other_"):  # a second tax is labelled like the first
            others = [other for other in others if f"other_{other.name}" != field.name]
        taken = any(judge_label(label, other.labels, other.not_labels) == RIGHT for other in others)
        return WRONG if taken else UNKNOWN


def load_schema(argument: str) -> Schema:
    name = argument.strip().lower()
    if built_in := name in BUILT_IN:
        text = read_asset("schemas", f"{name}.json")
    elif os.path.exists(argument):
        text, name = read_text(argument, _MAX_BYTES), os.path.splitext(os.path.basename(argument))[0]
    else:
        raise UsageError(f"no schema {argument!r}", f"Use {', '.join(BUILT_IN)}, or the path of a JSON file.")
    digest = hashlib.sha256(f"{name} {text}".encode("utf-8", "replace")).hexdigest()
    try:
        return _schema(parse_json(text, argument), name)._replace(built_in=built_in, digest=digest)
    except ValueError as error:
        raise UsageError(f"{argument}: {error}", "The format is in references/extract.md.") from None


@functools.cache
def usual_fields() -> dict[str, Field]:
    """The amounts that receipts and invoices usually have, whichever of them a schema asks for."""
    usual = _usual_labels()
    return {name: _field(name, {}, usual) for name, spec in usual.items() if spec["type"] == "amount"}


def _schema(data: object, name: str) -> Schema:
    kinds = {"name": str, "description": str, "fields": object, "items": object, "rules": list}
    top = _checked(data, "the schema", kinds)
    fields = _fields(top.get("fields"), "fields", _usual_labels())
    items = top.get("items") or {}
    if items and not (isinstance(items, dict) and "fields" in items):
        items = {"fields": items}
    items = _checked(items, "items", {"fields": object, "rules": list})
    item_fields = _fields(items["fields"], "items", {}) if items else {}
    summed = [f"items.{name}" for name, field in item_fields.items() if field.type in FIGURES]
    return Schema(
        top.get("name") or name,
        top.get("description") or "a document",
        fields,
        _rules(top.get("rules", []), [*_comparable(fields), *summed]),
        item_fields,
        _rules(items.get("rules", []), _comparable(item_fields)),
    )


def _fields(data: object, where: str, usual: dict[str, Any]) -> dict[str, Field]:
    """From {"total": {...}}, {"total": "amount"}, [{"name": "total", ...}] or ["total"]."""
    if isinstance(data, list):
        specs = [dict(spec) if isinstance(spec, dict) else {"name": spec} for spec in data]
        data = {str(spec.pop("name", "")): spec for spec in specs}
        if len(data) < len(specs):
            raise ValueError(f"{where} names a field twice")
    if not isinstance(data, dict) or not data:
        raise ValueError(f'"{where}" must have at least one field, like {{"total": {{"type": "amount"}}}}')
    if len(data) > MAX_FIELDS:
        raise ValueError(f"{len(data)} fields are more than the limit of {MAX_FIELDS}")
    return {name.strip(): _field(name.strip(), spec, usual) for name, spec in data.items()}


def _field(name: str, data: object, usual: dict[str, Any]) -> Field:
    if not name or len(name) > 64 or "." in name:
        raise ValueError(f"{name[:70]!r} is not a valid field name: use 1 to 64 characters and no dot")
    spec = _checked({"type": data} if isinstance(data, str) else data, f"the field {name}", _FIELD_KEYS)
    known = usual.get(name.lower(), {})
    kind = spec.get("type", "choice" if "choices" in spec else known.get("type", "text")).strip().lower()
    if kind == "boolean":
        kind, spec = "choice", {**spec, "choices": ["yes", "no"]}
    kind = _TYPE_ALIASES.get(kind, kind)
    if kind not in TYPES:
        raise ValueError(f"the field {name} has the type {kind!r}; the types are {', '.join(TYPES)}, boolean")
    if kind == "choice" and not spec.get("choices"):
        raise ValueError(f'the field {name} needs a list of "choices"')
    try:
        pattern = re.compile(spec["pattern"]) if spec.get("pattern") else None
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"the pattern of {name} is not a regular expression: {error}") from None
    if known.get("type") == kind and "labels" not in spec:
        spec = {**known, **spec}
    words, hint = name.replace("_", " "), spec.get("hint") or spec.get("description", "")
    return Field(
        name,
        kind,
        hint,
        spec.get("question") or f"What is the {words}{f' ({hint})' if hint else ''}?",
        pattern,
        tuple(map(str, spec.get("choices", ()))),
        Phrases(map(str, spec.get("labels", [words]))),
        Phrases(map(str, spec.get("not_labels", ()))),
        spec.get("label_needed", bool(spec.get("labels"))),
        spec.get("optional", not spec.get("required", True)),
        spec.get("unsigned", False),
    )


def _rules(data: list[object], names: Collection[str]) -> list[Rule]:
    if len(data) > MAX_RULES:
        raise ValueError(f"{len(data)} rules are more than the limit of {MAX_RULES}")
    rules = []
    for entry in data:
        kinds = {"name": str, "check": str, "any": list, "tolerance": object}
        spec = _checked({"check": entry} if isinstance(entry, str) else entry, "a rule", kinds)
        checks = [_check(one, names) for one in spec.get("any") or [spec.get("check", "")]]
        tolerance = str(spec.get("tolerance", 0))
        if not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", tolerance):
            raise ValueError(f"the tolerance {tolerance} is not a number like 0.01")
        rules.append(Rule(spec.get("name") or checks[0].text, checks, Decimal(tolerance)))
    return rules


def _check(data: object, names: Collection[str]) -> Check:
    kinds: dict[str, type] = {"check": str, "if_printed": list}
    spec = _checked({"check": data} if isinstance(data, str) else data, "a check", kinds)
    text = spec.get("check", "")
    try:
        check = Check(text, list(map(str, spec.get("if_printed", ()))))
    except ValueError as error:
        raise ValueError(f"the rule {text[:100]!r} cannot be read: {error}") from None
    for name in check.names:
        if name not in names:
            raise ValueError(f"the rule {text[:100]!r} names {name}, not an amount, number or date field")
    return check


def _checked(data: object, what: str, kinds: dict[str, type]) -> dict[str, Any]:
    """A mistyped key would silently switch a check off, so unknown keys are refused."""
    if not isinstance(data, dict):
        raise ValueError(f"{what} must be an object")
    given = {key.strip().lower(): value for key, value in data.items() if value is not None}
    for key, value in given.items():
        if key not in kinds and not key.startswith(("$", "_", "comment", "title", "version")):
            raise ValueError(f"{what} has the unknown key {key!r}; the keys are {', '.join(kinds)}")
        if not isinstance(value, kinds.get(key, object)):
            raise ValueError(f"{key} of {what} must be {_KINDS[kinds[key]]}")
    return given


def _comparable(fields: dict[str, Field]) -> list[str]:
    return [name for name, field in fields.items() if field.type in (*FIGURES, "date")]


@functools.cache
def _usual_labels() -> dict[str, Any]:
    usual: dict[str, Any] = json.loads(read_asset("schemas", "labels.json"))
    return usual
