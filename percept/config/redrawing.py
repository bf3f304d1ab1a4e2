"""The smallest edits of a config's text that give a camera other zones or lines."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from percept.config.environment import substitute
from percept.config.manuscript import Manuscript, Spot
from percept.config.problem import ConfigError
from percept.config.section import key_of
from percept.config.tree import Node

Shapes = Mapping[str, Sequence[Sequence[float]]]
Entry = tuple[Spot, Spot]
DECIMALS = 4
_PLAIN_NAME = re.compile(r"(?!(?:null|Null|NULL)$)[^\W\d][\w-]*(?: [\w-]+)*")


def child(node: Node | None, key: str) -> Node | None:
    entries = node.value if node and isinstance(node.value, dict) else {}
    return next((value for typed, value in entries.items() if key_of(typed) == key), None)


def entries_of(node: Node | None) -> dict[str, Node]:
    return node.value if node and isinstance(node.value, dict) else {}


def plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: plain(value) for key, value in node.value.items()}
    return [plain(item) for item in node.value] if isinstance(node.value, list) else node.value


def shapes_in(tree: Node, camera: str, kind: str) -> dict[str, object]:
    """As typed, with aliases and merges followed."""
    shapes = entries_of(child(entries_of(child(tree, "cameras")).get(camera), kind))
    return {name: plain(points) for name, points in shapes.items()}


def is_same(a: object, b: object) -> bool:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(is_same, a, b))
    try:
        return a == b or _number(a) == _number(b)
    except (ValueError, ConfigError):
        return False


def _number(value: object) -> float:
    return round(float(substitute(str(value), None)), DECIMALS)


def is_same_shape(typed: object, points: object) -> bool:
    # A zone that was typed with its first point again at the end is loaded without it.
    closed = isinstance(typed, list) and len(typed) > 3 and typed[0] == typed[-1] and typed[:-1]
    return is_same(typed, points) or is_same(closed, points)


class Redrawing:
    """Makes `kind`, which is `zones` or `lines`, of one camera hold exactly the given shapes."""

    def __init__(self, script: Manuscript, camera: str, kind: str) -> None:
        self._script, self._camera, self._kind = script, camera, kind
        first_key = (script.root.entries or [])[0][0]
        self._json = script.root.flow and script.text[first_key.start] == '"'

    def to(self, shapes: Mapping[str, object]) -> None:
        old = self._present()
        changed = [name for name in shapes if name not in old or not is_same_shape(old[name], shapes[name])]
        gone = [name for name in old if name not in shapes]
        if not changed and not gone:
            return
        self._make_mapping()
        if own := self._shapes():
            self._unshare(own[1].anchor)
        if not self._can_edit_within(gone):
            self._replace_all({name: shapes[name] if name in changed else old[name] for name in shapes})
            return
        for name in changed:
            self._set(name, shapes[name])
        for name in gone:
            self._unshare_shape(name)
            self._remove(name)

    def _present(self) -> dict[str, object]:
        return shapes_in(self._script.tree, self._camera, self._kind)

    def _cameras(self) -> Entry:
        return _must(self._script.root.entry("cameras", loosely=True))

    def _own(self) -> Entry:
        return _must(self._cameras()[1].entry(self._camera))

    def _shapes(self) -> Entry | None:
        return self._own()[1].entry(self._kind, loosely=True)

    def _deeper(self, key: Spot) -> str:
        """The indentation under a key, by the file's own habit."""
        outer, inner = (self._script.indent(entry[0]) or "" for entry in (self._cameras(), self._own()))
        return (self._script.indent(key) or "") + (inner[len(outer) :] or "  ")

    def _make_mapping(self) -> None:
        """`yard: a.mp4` and `yard: *other` have no room for a key."""
        (key, value), script = self._own(), self._script
        if value.entries is not None:
            return
        merges = isinstance(entries_of(child(script.tree, "cameras"))[self._camera].value, dict)
        word = "<<" if merges else self._name("source")
        if self._cameras()[1].flow:
            typed = script.text[value.start : value.end] + " " * bool(value.alias)
            script.splice(value.start, value.end, f"{{{word}: {typed}}}")
        elif script.indent(value) is not None:
            script.splice(value.start, value.start, f"{word}: ")
        else:
            script.splice(script.after_colon(key), value.start, f"\n{self._deeper(key)}{word}: ")

    def _can_edit_within(self, gone: Sequence[str]) -> bool:
        own = self._shapes()
        return bool(own and own[1].entries and not (gone and own[1].entry("<<")))

    def _replace_all(self, shapes: Mapping[str, object]) -> None:
        for name in self._present():
            self._unshare_shape(name)
        script, camera = self._script, self._own()[1]
        if self._shapes() is None:
            self._append(camera, self._kind, " {}" if camera.flow else "")
        key, value = _must(self._shapes())
        start, end = script.after_colon(key), script.line_end(value.end)
        if camera.flow:
            script.splice(start, value.end, f" {self._flow(shapes)}")
            return
        indent = self._deeper(key)
        lines = "".join(f"\n{indent}{self._name(name)}: {self._flow(shapes[name])}" for name in shapes)
        on_one_line = script.line_end(start) == end
        comment = re.search(
            r"\s+#.*", script.text[value.end if on_one_line else start : script.line_end(start)]
        )
        script.splice(start, end, (comment[0] if comment else "") + lines)

    def _set(self, name: str, points: object) -> None:
        self._unshare_shape(name)
        script, mapping = self._script, _must(self._shapes())[1]
        if (entry := mapping.entry(name)) is None:
            self._append(mapping, name, f" {self._flow(points)}")
            return
        (key, value), old = entry, self._present()[name]
        if value.items and isinstance(old, list) and isinstance(points, list) and len(old) == len(points):
            # Point by point, which keeps the layout and the comments between them.
            for item, before, point in reversed(list(zip(value.items, old, points, strict=True))):
                if not is_same(before, point):
                    script.splice(item.start, item.end, self._flow(point))
        elif value.items and not value.flow and not value.anchor and isinstance(points, list):
            rows = (f"- {self._flow(point)}" for point in points)
            script.splice(value.start, value.end, f"\n{script.indent(value) or ''}".join(rows))
        elif value.flow:
            script.splice(value.start, value.end, self._flow(points))
        else:
            script.splice(script.after_colon(key), value.end, f" {self._flow(points)}")

    def _append(self, mapping: Spot, name: str, rest: str) -> None:
        script, entry = self._script, f"{self._name(name)}:{rest}"
        if not mapping.entries:
            script.splice(mapping.end - 1, mapping.end - 1, entry)
            return
        key, value = mapping.entries[-1]
        indent = script.indent(key)
        if mapping.flow:
            script.splice(value.end, value.end, f", {entry}" if indent is None else f",\n{indent}{entry}")
        else:
            script.splice(script.line_end(value.end), script.line_end(value.end), f"\n{indent or ''}{entry}")

    def _remove(self, name: str) -> None:
        script, mapping = self._script, _must(self._shapes())[1]
        key, value = entry = _must(mapping.entry(name))
        entries = mapping.entries or []
        index = entries.index(entry)
        if not mapping.flow:
            above = len(script.text[: script.line_start(key.start)].rstrip("\r\n"))
            line_break = re.compile(r"\r+\n|\r|\n").findall(script.text, above, key.start)[-1]
            script.splice(script.line_start(key.start) - len(line_break), script.line_end(value.end), "")
        elif len(entries) == 1:
            script.splice(mapping.start, mapping.end, "{}")
        elif index + 1 < len(entries):
            script.splice(key.start, entries[index + 1][0].start, "")
        else:
            script.splice(entries[index - 1][1].end, value.end, "")

    def _unshare_shape(self, name: str) -> None:
        own = self._shapes()
        if entry := own and own[1].entry(name):
            for anchor in [spot.anchor for spot in entry[1].walk()]:
                self._unshare(anchor)

    def _unshare(self, anchor: str | None) -> None:
        """Whatever else refers to a value that is about to change gets a copy of it as it is."""
        while anchor and (found := self._alias_of(anchor)):
            self._script.splice(found[0].start, found[0].end, self._flow(found[1]))

    def _alias_of(self, anchor: str) -> tuple[Spot, object] | None:
        root, tree = self._script.root, self._script.tree
        alias = next((spot for spot in root.walk() if spot.alias == anchor), None)
        if alias is None:
            return None
        for spot, node in _pairs(root, tree):
            if spot.anchor == anchor:
                return alias, plain(node)
        return None

    def _name(self, name: str) -> str:
        unicode = self._script.encoding != "cp1252"
        if not self._json and _PLAIN_NAME.fullmatch(name) and (unicode or name.isascii()):
            return name
        return json.dumps(name, ensure_ascii=not (unicode and name.isprintable()))

    def _flow(self, value: object) -> str:
        if isinstance(value, Mapping):
            return f"{{{', '.join(f'{self._name(k)}: {self._flow(v)}' for k, v in value.items())}}}"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._flow, value))}]"
        if isinstance(value, float):
            return f"{round(value, DECIMALS):g}"
        return value if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value) else json.dumps(value)


def _pairs(spot: Spot, node: Node) -> list[tuple[Spot, Node]]:
    """Each place in the text with what it holds."""
    found = [(spot, node)]
    if spot.items and isinstance(node.value, list):
        found += [pair for parts in zip(spot.items, node.value, strict=True) for pair in _pairs(*parts)]
    for name, value in entries_of(node).items():
        if entry := spot.entry(name):
            found += _pairs(entry[1], value)
    return found


def _must(entry: Entry | None) -> Entry:
    if entry is None:
        raise ConfigError("the camera is not written out under 'cameras'")
    return entry
