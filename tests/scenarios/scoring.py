"""Scores the world's final state against the right changes. How the agent got there does not count."""

from scenarios.scenario import Change
from scenarios.world import comparable


def changes_between(before, after):
    """What was added, changed and removed. A record that was added and then removed leaves no mark."""
    changes = [Change("remove", *key) for key in before if key not in after]
    for key, fields in after.items():
        if key not in before:
            changes.append(Change("add", key[0], None, fields))
        elif new := {
            name: value for name, value in fields.items() if not _same(name, value, before[key][name])
        }:
            changes.append(Change("set", *key, new))
    return changes


def score(wanted, made):
    """`success`, the entity `f1`, and the `failure`: a misread, a wrong plan or None."""
    missing, stray = _unmatched(wanted, made, lambda right, actual: not _differences(right, actual))
    hits = len(wanted) - len(missing)
    # It is a misread if the right acts were done, and only what the pictures gave is wrong.
    unexplained = _unmatched(
        missing, stray, lambda right, actual: _differences(right, actual) <= set(right.read)
    )
    success = not (missing or stray)
    return {
        "success": success,
        "f1": round(2 * hits / (len(wanted) + len(made)), 3) if wanted or made else 1.0,
        "failure": None if success else "wrong plan" if any(unexplained) else "misread",
        "missing": [change.command for change in missing],
        "stray": [change.command for change in stray],
    }


def _unmatched(wanted, made, pairs_with):
    missing, stray = [], list(made)
    for right in wanted:
        match = next((actual for actual in stray if pairs_with(right, actual)), None)
        if match is None:
            missing.append(right)
        else:
            stray.remove(match)
    return missing, stray


def _differences(right, actual):
    """The names of all that differs. An added record may hold more fields than were asked for."""
    names = right.fields.keys() | (actual.fields.keys() if right.action == "set" else ())
    fields = {name for name in names if not _same(name, right.fields.get(name), actual.fields.get(name))}
    return fields | {
        part for part in ("action", "table", "id") if getattr(right, part) != getattr(actual, part)
    }


def _same(name, first, second):
    return None not in (first, second) and comparable(name, first) == comparable(name, second)
