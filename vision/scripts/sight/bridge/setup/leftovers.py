"""Finds what an uninstall could not take back, because the record of the install is gone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from sight.bridge.lease import lease_path
from sight.bridge.setup import hosts
from sight.bridge.setup.document import Path, dotted
from sight.bridge.setup.plan import InstallPlan
from sight.errors import UsageError

_OUR_HOOK = re.compile(r"""skills[\\/]vision[\\/]scripts[\\/]bridge\.py["']? hook\b""")
_HOOK_FILES = {"claude": "settings.json", "codex": "hooks.json"}
_OWN_FILES = {"codex": (hosts.CODEX_RULES, hosts.CODEX_CATALOG), "opencode": (hosts.OPENCODE_PLUGIN,)}


def find_leftovers(host: str, plan: InstallPlan) -> list[str]:
    """A step for the user to take for each thing that will still be there once `plan` is applied.

    We take none of them: only the record held the earlier base URL, and a host that is still routed to
    the proxy stops working when its hooks go.
    """
    steps = []
    hooks = list(_hooks(host, plan))
    files = [name for name in _OWN_FILES.get(host, ()) if plan.is_unrecorded(name)]
    lease = os.path.basename(lease_path(plan.record_path))
    # With another port than the default, only these tell our proxy from a model on this machine.
    has_lease = plan.is_unrecorded(lease) and plan.old_port is None
    had_proxy = has_lease or any("--start-proxy" in command for _, command in hooks)
    if hosts.OPENCODE_PLUGIN in files:
        had_proxy = had_proxy or b'"--start-proxy"' in plan.content(hosts.OPENCODE_PLUGIN)
    port = r"\d+" if had_proxy else f"({hosts.default_port(host)}|{plan.old_port})"
    for name, path in _base_urls(host, plan):
        url = _get(plan, name, *path)
        if re.fullmatch(rf"http://127\.0\.0\.1:{port}", str(url)):
            steps.append(
                f"in {plan.path(name)}, {dotted(path)} is the proxy, {url}: set it back to your text "
                "model's URL, or remove it if it was not set before"
            )
    if hooks:
        events = ", ".join(dict.fromkeys(event for event, _ in hooks))
        steps.append(f"in {plan.path(_HOOK_FILES[host])}, remove the hooks that run bridge.py, on {events}")
    if hosts.CODEX_CATALOG in files:
        steps.append(f"in {plan.path('config.toml')}, remove model_catalog_json if it names the file below")
    steps += [f"delete {plan.path(name)}" for name in files]
    if steps and has_lease:
        steps.append(f"delete {plan.path(lease)}, which stops the proxy")
    if steps and plan.is_unrecorded("skills/vision/SKILL.md"):
        steps.append(f"delete {plan.skill}, unless you want to keep the skill")
    return steps


def _hooks(host: str, plan: InstallPlan) -> Iterator[tuple[str, str]]:
    """The event and command of each hook that runs the installed bridge.py."""
    events = _get(plan, _HOOK_FILES[host], "hooks") if host in _HOOK_FILES else None
    for event, groups in events.items() if isinstance(events, dict) else ():
        for group in _objects(groups):
            commands = (str(hook.get("command")) for hook in _objects(group.get("hooks")))
            yield from ((event, command) for command in commands if _OUR_HOOK.search(command))


def _base_urls(host: str, plan: InstallPlan) -> list[tuple[str, Path]]:
    if host == "claude":
        return [("settings.json", hosts.CLAUDE_BASE_URL)]
    if host == "codex":
        try:
            return [("config.toml", hosts.codex_base_url(plan))]
        except UsageError:
            return []
    providers = {name: _get(plan, name, "provider") for name in hosts.OPENCODE_SETTINGS}
    return [
        (name, ["provider", provider, "options", "baseURL"])
        for name, named in providers.items()
        for provider in (named if isinstance(named, dict) else ())
    ]


def _get(plan: InstallPlan, name: str, *path: Any) -> Any:
    try:
        return plan.document(name).get(*path)
    except UsageError:  # the host cannot read that file either, so nothing in it is in use
        return None


def _objects(items: object) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
