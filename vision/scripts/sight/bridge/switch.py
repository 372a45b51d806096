"""VISION_BRIDGE_OFF: `1` turns the bridge off, and a list of names turns it off for those models."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from sight.errors import VisionError
from sight.model.settings import load_settings


def is_off(find_model: Callable[[], object]) -> bool:
    try:
        setting = load_settings().get("VISION_BRIDGE_OFF") or ""
    except VisionError:
        return False  # the image's placeholder will report the broken settings
    patterns = set(re.findall(r"[^\s,;]+", setting.lower())) - {"0", "false", "no"}
    if patterns & {"1", "true", "yes", "all", "*"}:
        return True
    model = find_model() if patterns else None
    if not isinstance(model, str):
        return False
    # Hosts may add a provider before the name, and a context size such as [1m] after it.
    full = model.lower().partition("[")[0]
    names = (full, full.partition("/")[2], full.rpartition("/")[2])
    return any(fnmatchcase(name, pattern.partition("[")[0]) for name in names if name for pattern in patterns)
