"""The words that tell a model what each picture of a request shows."""

from __future__ import annotations

import json
import os

from sight.prompts import paragraphs, prompt
from sight.views.boxes import format_box
from sight.views.plan import ViewPlan
from sight.views.source import Source
from sight.views.view import View


class Legend:
    def __init__(self, sources: list[Source], plans: list[ViewPlan]) -> None:
        self._sources = sources
        self._plans = plans
        self._image_of = {view: at for at, plan in enumerate(plans) for view in plan.views}

    def for_whole(self, views: list[View]) -> str:
        """For a request that shows everything. Empty if that is one plain picture."""
        hints = [prompt("crops")] * any(plan.tiles and not plan.moving for plan in self._plans)
        hints += [prompt("frames")] * any(plan.moving for plan in self._plans)
        hints += [prompt("frames-skipped")] * any(plan.skipped_changes for plan in self._plans)
        if len(views) == 1 and not hints:
            if not views[0].trimmed:
                return ""
            header = self._sources[0].header
            return prompt("trimmed", box=format_box(views[0].box), size=f"{header.width}x{header.height}")
        return paragraphs(self.listing(views), *hints)

    def listing(self, views: list[View]) -> str:
        lines = [self.place(view) for view in views]
        if any(plan.tiles for plan in self._plans):
            lines = [f"Picture {number}: {line}" for number, line in enumerate(lines, 1)]
        return "\n".join(["The pictures above, in order:", *lines])

    def place(self, view: View) -> str:
        """Which image `view` is of, if there are several, and which part or moment of it."""
        at = self._image_of.get(view, 0)
        source, plan = self._sources[at], self._plans[at]
        words = []
        if len(self._sources) > 1:
            name = json.dumps(os.path.basename(source.name.partition("?")[0])[:80], ensure_ascii=False)
            words.append(f"Image {at + 1}: {name}")
        if plan.moving:
            words.append(view.label)
        elif plan.tiles or view.trimmed or not words:
            words.append(f"{view.label}, box {format_box(view.box)}")
        if view.trimmed:
            words[-1] += f" of {source.header.width}x{source.header.height}"
        return ", ".join(words)
