"""Judges a stored record's rules again after a correction, with no picture and no call."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sight.extract.rules import Check, Rule, rule_error
from sight.extract.schema import BUILT_IN, Schema, load_schema
from sight.store.merge import REVIEW, VERIFIED, Field, Record, as_decimal

UNDER_REVIEW = "under review: "


def judge_rules_again(record: Record) -> Record:
    """A copy of `record` in which each rule's doubts follow the values that it has now.

    Confirmed fields are left as they are, and so is every doubt that no rule raised.
    """
    record = copy.deepcopy(record)
    fields, rows = record["fields"], record.get("items") or []
    rules, item_rules = _rules_of(record)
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


def portable_rules(schema: Schema, page_text: str) -> dict[str, Any]:
    """The rules of a user's own schema as they apply to one page, to be kept in its record."""
    return {
        part: [
            {
                "name": rule.name,
                "any": [one.text for one in rule.checks_for(page_text)],
                "tolerance": str(rule.tolerance),
            }
            for rule in rules
        ]
        for part, rules in (("fields", schema.rules), ("items", schema.item_rules))
    }


def _rules_of(record: Record) -> tuple[list[Rule], list[Rule]]:
    """The rules across fields, and those within a line item."""
    if "rules" in record:
        try:
            across, within = (
                [Rule(one["name"], list(map(Check, one["any"])), Decimal(one["tolerance"])) for one in part]
                for part in (record["rules"]["fields"], record["rules"]["items"])
            )
        except (KeyError, TypeError, ValueError, ArithmeticError):  # edited by hand
            return [], []
        return across, within
    if record.get("schema") not in BUILT_IN:
        return [], []
    schema, rules = _built_in(record["schema"]), []
    raised = " ".join(reason for field in record["fields"].values() for reason in _reasons(field))
    for rule in schema.rules:
        # The page's words are not kept. A rule that did not fail may have held because of them.
        usable = rule.checks_for("") if rule_error(rule, "") in raised else rule.checks
        rules.append(Rule(rule.name, [Check(one.text) for one in usable], rule.tolerance))
    return rules, schema.item_rules


_built_in = functools.cache(load_schema)
