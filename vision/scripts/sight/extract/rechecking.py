"""Judges stored records again, with no picture and no call: after a correction, or with newer parsers."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sight.extract.refunds import names_a_refund, refund_reason
from sight.extract.rules import Check, Rule, rule_error
from sight.extract.schema import BUILT_IN, FIGURES, Schema, load_schema
from sight.store.merge import REVIEW, VERIFIED, Field, Record, as_decimal
from sight.values.amounts import parse_amount
from sight.values.dates import parse_date
from sight.values.locales import Locale

UNDER_REVIEW = "under review: "


def judge_rules_again(record: Record, checks: Sequence[Mapping[str, Any]] = ()) -> Record:
    """A copy of `record` in which each rule's doubts follow the values that it has now.

    `checks` are those stored with the newest reading; they hold the rules of a user's own schema.
    Confirmed fields are left as they are, and so is every doubt that no rule raised.
    """
    record = copy.deepcopy(record)
    fields, rows = record["fields"], record.get("items") or []
    rules, item_rules = _rules_of(record, checks)
    for row in rows:
        for rule in item_rules:
            _apply(rule, _figures(row), {name: [cell] for name, cell in row.items()})
    figures, members = _figures(fields), {name: [field] for name, field in fields.items()}
    for row in rows:
        for name, cell in row.items():
            members.setdefault(f"items.{name}", []).append(cell)
        for name, figure in _figures(row).items():
            figures[f"items.{name}"] = figures.get(f"items.{name}", Decimal(0)) + figure
    for rule in rules:
        _apply(rule, figures, members)
    if "uncertainty" in record:
        kept = [line for line in record["uncertainty"] if not str(line).startswith(UNDER_REVIEW)]
        record["uncertainty"] = [*under_review(fields, rows), *kept]
    return record


def under_review(fields: Mapping[str, Field], rows: Sequence[Mapping[str, Field]]) -> list[str]:
    """The line of `uncertainty` that names the fields under review, if there are any."""
    names = [name for name, field in fields.items() if field["status"] == REVIEW]
    if any(cell["status"] == REVIEW for row in rows for cell in row.values()):
        names.append("line items")
    return [UNDER_REVIEW + ", ".join(names)] if names else []


def judge_text_again(field: Field, path: str, schema_name: str) -> Field:
    """`field` as today's parsers read its printed text; the same object if nothing changes.

    `path` is like `total` or `items.2.amount`. The page's locale was not stored, so a value stands if it
    is one of the ways to read the text.
    """
    kind, text, old = field.get("type"), field.get("text"), field.get("value")
    if kind not in (*FIGURES, "date") or not isinstance(text, str) or field.get("confirmed"):
        return field
    parse = parse_date if kind == "date" else parse_amount
    parsed = parse(text, Locale())
    readings = [value for value in (parsed.value, *parsed.others) if value is not None]
    if kind != "date" and _is_unsigned(path, schema_name, text, old):
        readings = [value.lstrip("-") for value in readings]
    if not readings:
        return field if old is None else _doubted(field, f"{text[:80]!r} is not a valid {kind}")
    if old is None:
        return {**field, "value": readings[0], "status": REVIEW, "reason": "it has not been checked yet"}
    if (as_decimal(old) or old) not in [as_decimal(value) or value for value in readings]:
        field = {key: item for key, item in field.items() if key != "candidates"}
        field["value"] = readings[0]
    elif parsed.others and len({value.lstrip("-") for value in readings}) > 1:
        parsed = parsed._replace(doubt=None)  # the page or --locale chose between them
    if parsed.doubt:
        return _doubted(field, parsed.doubt)
    label = field.get("label") or ""
    if path == "total" and not readings[0].startswith("-") and names_a_refund(label):
        return _doubted(field, refund_reason(label))
    return field


def _is_unsigned(path: str, schema_name: str, text: str, old: object) -> bool:
    if schema := _built_in(schema_name):
        return path in schema.fields and schema.fields[path].unsigned
    return text.startswith("-") and not str(old).startswith("-")


def _doubted(field: Field, reason: str) -> Field:
    reasons = _reasons(field)
    if reason in reasons:
        return field
    changed = dict(field)
    _set_reasons(changed, [reason, *reasons])
    return changed


def _apply(rule: Rule, figures: Mapping[str, Decimal], members: Mapping[str, list[Field]]) -> None:
    outcome, prefix = rule.apply(figures), rule_error(rule, "")
    for name in members.keys() & set(rule.names):
        for field in members[name]:
            before = _reasons(field)
            reasons = [reason for reason in before if not reason.startswith(prefix)]
            if outcome.passed is False and name in outcome.names:
                reasons.insert(0, rule_error(rule, outcome.detail))
            if set(reasons) != set(before) and not field.get("confirmed") and field.get("value") is not None:
                _set_reasons(field, reasons)


def _reasons(field: Field) -> list[str]:
    if field["status"] != REVIEW:
        return []
    reason, listed = field.get("reason") or "it is under review", field.get("reasons") or []
    return list(listed) if reason in listed else reason.split("; ")  # older records join them


def _set_reasons(field: Field, reasons: list[str]) -> None:
    field.update(status=REVIEW if reasons else VERIFIED, reason=next(iter(reasons), None), reasons=reasons)
    if not reasons:
        del field["reasons"]
        field.pop("candidates", None)


def _figures(fields: Mapping[str, Field]) -> dict[str, Decimal]:
    figures = {}
    for name, field in fields.items():
        value = field.get("value")
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            value = value.replace("-", "")
        counts = field.get("in_rules", True) or field.get("confirmed")
        if counts and (figure := as_decimal(value)) is not None:
            figures[name] = figure
    return figures


def _rules_of(record: Record, checks: Sequence[Mapping[str, Any]]) -> tuple[list[Rule], list[Rule]]:
    """The rules across fields, and those within a line item."""
    schema = _built_in(str(record.get("schema")))
    kept: tuple[dict[str, Rule], dict[str, Rule]] = {}, {}
    if schema:
        raised = " ".join(reason for field in record["fields"].values() for reason in _reasons(field))
        for rule in schema.rules:
            # The page's words are gone. A rule that did not fail may have held because of them.
            usable = rule.checks_for("") if rule_error(rule, "") in raised else rule.checks
            kept[0][rule.name] = Rule(rule.name, [Check(one.text) for one in usable], rule.tolerance)
        kept[1].update((rule.name, rule) for rule in schema.item_rules)
    for check in checks:
        if stored := check.get("rule"):
            rule = Rule(stored["name"], list(map(Check, stored["any"])), Decimal(stored["tolerance"]))
            kept[check["check"] != rule.name][rule.name] = rule
    return list(kept[0].values()), list(kept[1].values())


@functools.cache
def _built_in(name: str) -> Schema | None:
    return load_schema(name) if name in BUILT_IN else None
