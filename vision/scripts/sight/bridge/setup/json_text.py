"""JSON, with or without comments, edited in place."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from sight.bridge.setup.document import Change, Document, Path, Step, dotted

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING}|[\[{{,]\s*,)|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")


@dataclass
class JsonNode:
    """A value at [start, end). `lead` is where its key starts, if it has one."""

    value: Any
    lead: int
    start: int
    end: int
    key: str | None = None
    children: list[JsonNode] = field(default_factory=list)

    def find(self, path: Path) -> JsonNode | None:
        if not path:
            return self
        matches = [child for child in self.children if _matches(child, path[0])]
        return matches[-1].find(path[1:]) if matches else None


class JsonText(Document):
    """An empty file counts as an empty object."""

    def __init__(self, name: str, data: bytes) -> None:
        self._lenient = name.endswith((".jsonc", "opencode.json", "config.json"))  # opencode's files
        super().__init__(name, data)

    def get(self, *path: Step) -> Any:
        node = self.find(path)
        return node.value if node else None

    def find(self, path: Path) -> JsonNode | None:
        return self._root.find(path) if self._root else None

    def put(self, path: Path, value: Any) -> list[Change]:
        node = self.find(path)
        if node and node.value == value:
            return []
        if node:
            before = self.text[node.start : node.end]
            self._splice(node.start, node.end, json.dumps(value, ensure_ascii=False))
            return [Change(path, value, before)]
        changes = self.container(path[:-1], {} if isinstance(path[-1], str) else [])
        self.add(path[:-1], value, path[-1] if isinstance(path[-1], str) else None)
        return [*changes, Change(path, value, None)]

    def container(self, path: Path, empty: Any) -> list[Change]:
        """Create an object or array at `path` if needed. Undoing the changes restores the original text."""
        node = self.find(path)
        if node is None and not path:
            self._splice(0, 0, "{}" + self.newline)
            return [Change(path, empty, None)]
        if node is None or node.value is None:
            return self.put(path, empty)
        if not isinstance(node.value, type(empty)):
            raise self.broken(f"{dotted(path)} is not {'a list' if empty == [] else 'an object'}")
        return [Change(path, empty, self.text[node.start : node.end])] if self._is_blank(node) else []

    def add(self, path: Path, value: Any, key: str | None = None) -> None:
        """Append to a container, after any comment at its end, in the file's own layout."""
        parent = self.find(path)
        assert parent
        inside = self.text[parent.start + 1 : parent.end - 1]
        at = parent.start + 1 + len(inside.rstrip())
        unit = re.search(r"\n([ \t]+)\"", self.text)
        step = unit[1] if unit else "  "
        line_start = self.text.rfind("\n", 0, parent.start) + 1
        line = self.text[line_start : parent.start]
        outer = self.newline + line[: len(line) - len(line.lstrip())]
        member = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
        if inside.strip() and "\n" not in inside:
            item = f" {member}{json.dumps(value, ensure_ascii=False)}"
        else:
            item = f"\n{member}{json.dumps(value, ensure_ascii=False, indent=step)}".replace(
                "\n", outer + step
            )
        if not parent.children:
            self._splice(at, at, item if "\n" in inside or inside.strip() else item + outer)
            return
        last = parent.children[-1].end
        if "," in self._uncommented[last:at]:
            self._splice(at, at, f"{item},")
        else:
            self._splice(last, at, f",{self.text[last:at]}{item}")

    def remove(self, node: JsonNode) -> None:
        """Cut a value out, with its key, one comma and the space before it."""
        text, bare = self.text, self._uncommented
        start = len(text[: node.lead].rstrip())
        ends_comment = text[start - 1] != bare[start - 1] and "\n" in text[start : node.lead]
        if ends_comment and not re.match(r",?[ \t]*\r?\n", text[node.end :]):
            start = node.lead  # the comment needs its line break
        after = len(bare) - len(bare[node.end :].lstrip())
        before = len(bare[:start].rstrip()) - 1
        if bare[after : after + 1] == ",":
            self._splice(start, after + 1, text[node.end : after])
        elif bare[before : before + 1] == ",":
            self._splice(before, node.end, text[before + 1 : start])
        else:
            self._splice(start, node.end, "")

    def undo(self, change: Change) -> None:
        node = self.find(change.path)
        if node is None or node.value != change.value:
            return
        if node.value in ({}, []) and not self._is_blank(node):  # the user has put a comment in it
            return
        if change.before is not None:
            self._splice(node.start, node.end, change.before)
        elif change.path:
            self.remove(node)
        else:
            self._splice(node.start, len(self.text), self.text[node.end :].removeprefix(self.newline))

    def _is_blank(self, node: JsonNode) -> bool:
        return not self.text[node.start + 1 : node.end - 1].strip()

    def _parse(self) -> None:
        """Comments and trailing commas become spaces, which leaves plain JSON with the same offsets."""
        self._uncommented = plain = self.text
        if self._lenient:
            self._uncommented = _COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), plain)
            plain = _TRAILING_COMMA.sub(lambda found: found[1] or " ", self._uncommented)
        self._root: JsonNode | None = None
        if plain.strip():
            if not isinstance(json.loads(plain), dict):
                raise ValueError("it does not hold a JSON object")
            self._root = _node(plain, len(plain) - len(plain.lstrip()))


def _matches(child: JsonNode, step: Step) -> bool:
    if isinstance(step, str):
        return child.key == step
    return isinstance(child.value, dict) and all(child.value.get(key) == step[key] for key in step)


def _node(plain: str, start: int) -> JsonNode:
    """The tree of the value at `start` in valid JSON."""
    value, end = json.JSONDecoder().raw_decode(plain, start)
    node = JsonNode(value, start, start, end)
    at = start + 1
    while isinstance(value, (dict, list)) and (at := _skip(plain, at)) < end - 1:
        child = _node(plain, at)
        if isinstance(value, dict):
            key, child = child.value, _node(plain, _skip(plain, child.end))
            child.key, child.lead = key, at
        node.children.append(child)
        at = child.end
    return node


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at
