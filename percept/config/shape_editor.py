"""The smallest edits of a config's text that give a camera other zones or lines."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from percept.config.document import Node, substitute
from percept.config.errors import ConfigError
from percept.config.fields import normalize_key
from percept.config.source_map import SourceMap, TextSpan

Shapes = Mapping[str, Sequence[Sequence[float]]]
Entry = tuple[TextSpan, TextSpan]
DECIMALS = 4
_PLAIN_NAME = re.compile(r"(?!(?:null|Null|NULL)$)[^\W\d][\w-]*(?: [\w-]+)*")


def child(node: Node | None, key: str) -> Node | None:
    entries = node.value if node and isinstance(node.value, dict) else {}
    return next((value for typed, value in entries.items() if normalize_key(typed) == key), None)


def entries_of(node: Node | None) -> dict[str, Node]:
    return node.value if node and isinstance(node.value, dict) else {}


def plain_value(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: plain_value(value) for key, value in node.value.items()}
    return [plain_value(item) for item in node.value] if isinstance(node.value, list) else node.value


def shapes_in(tree: Node, camera: str, kind: str) -> dict[str, object]:
    """As typed, with aliases and merges followed."""
    shapes = entries_of(child(entries_of(child(tree, "cameras")).get(camera), kind))
    return {name: plain_value(points) for name, points in shapes.items()}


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


class ShapeEditor:
    """Makes `kind`, which is `zones` or `lines`, of one camera hold exactly the given shapes."""

    def __init__(self, source_map: SourceMap, camera: str, kind: str) -> None:
        self._map, self._camera, self._kind = source_map, camera, kind
        first_key = (source_map.root.entries or [])[0][0]
        self._json = source_map.root.flow and source_map.text[first_key.start] == '"'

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
        return shapes_in(self._map.tree, self._camera, self._kind)

    def _cameras(self) -> Entry:
        return _required(self._map.root.entry("cameras", loosely=True))

    def _own(self) -> Entry:
        return _required(self._cameras()[1].entry(self._camera))

    def _shapes(self) -> Entry | None:
        return self._own()[1].entry(self._kind, loosely=True)

    def _deeper(self, key: TextSpan) -> str:
        """The indentation under a key, by the file's own habit."""
        outer, inner = (self._map.indent(entry[0]) or "" for entry in (self._cameras(), self._own()))
        return (self._map.indent(key) or "") + (inner[len(outer) :] or "  ")

    def _make_mapping(self) -> None:
        """`yard: a.mp4` and `yard: *other` have no room for a key."""
        (key, value), source_map = self._own(), self._map
        if value.entries is not None:
            return
        merges = isinstance(entries_of(child(source_map.tree, "cameras"))[self._camera].value, dict)
        word = "<<" if merges else self._name("source")
        if self._cameras()[1].flow:
            typed = source_map.text[value.start : value.end] + " " * bool(value.alias)
            source_map.splice(value.start, value.end, f"{{{word}: {typed}}}")
        elif source_map.indent(value) is not None:
            source_map.splice(value.start, value.start, f"{word}: ")
        else:
            source_map.splice(source_map.after_colon(key), value.start, f"\n{self._deeper(key)}{word}: ")

    def _can_edit_within(self, gone: Sequence[str]) -> bool:
        own = self._shapes()
        return bool(own and own[1].entries and not (gone and own[1].entry("<<")))

    def _replace_all(self, shapes: Mapping[str, object]) -> None:
        for name in self._present():
            self._unshare_shape(name)
        source_map, camera = self._map, self._own()[1]
        if self._shapes() is None:
            self._append(camera, self._kind, " {}" if camera.flow else "")
        key, value = _required(self._shapes())
        start, end = source_map.after_colon(key), source_map.line_end(value.end)
        if camera.flow:
            source_map.splice(start, value.end, f" {self._flow(shapes)}")
            return
        indent = self._deeper(key)
        lines = "".join(f"\n{indent}{self._name(name)}: {self._flow(shapes[name])}" for name in shapes)
        on_one_line = source_map.line_end(start) == end
        comment = re.search(
            r"\s+#.*", source_map.text[value.end if on_one_line else start : source_map.line_end(start)]
        )
        source_map.splice(start, end, (comment[0] if comment else "") + lines)

    def _set(self, name: str, points: object) -> None:
        self._unshare_shape(name)
        source_map, mapping = self._map, _required(self._shapes())[1]
        if (entry := mapping.entry(name)) is None:
            self._append(mapping, name, f" {self._flow(points)}")
            return
        (key, value), old = entry, self._present()[name]
        if value.items and isinstance(old, list) and isinstance(points, list) and len(old) == len(points):
            # Point by point, which keeps the layout and the comments between them.
            for item, before, point in reversed(list(zip(value.items, old, points, strict=True))):
                if not is_same(before, point):
                    source_map.splice(item.start, item.end, self._flow(point))
        elif value.items and not value.flow and not value.anchor and isinstance(points, list):
            rows = (f"- {self._flow(point)}" for point in points)
            source_map.splice(value.start, value.end, f"\n{source_map.indent(value) or ''}".join(rows))
        elif value.flow:
            source_map.splice(value.start, value.end, self._flow(points))
        else:
            source_map.splice(source_map.after_colon(key), value.end, f" {self._flow(points)}")

    def _append(self, mapping: TextSpan, name: str, rest: str) -> None:
        source_map, entry = self._map, f"{self._name(name)}:{rest}"
        if not mapping.entries:
            source_map.splice(mapping.end - 1, mapping.end - 1, entry)
            return
        key, value = mapping.entries[-1]
        indent = source_map.indent(key)
        if mapping.flow:
            source_map.splice(value.end, value.end, f", {entry}" if indent is None else f",\n{indent}{entry}")
        else:
            source_map.splice(
                source_map.line_end(value.end), source_map.line_end(value.end), f"\n{indent or ''}{entry}"
            )

    def _remove(self, name: str) -> None:
        source_map, mapping = self._map, _required(self._shapes())[1]
        key, value = entry = _required(mapping.entry(name))
        entries = mapping.entries or []
        index = entries.index(entry)
        if not mapping.flow:
            above = len(source_map.text[: source_map.line_start(key.start)].rstrip("\r\n"))
            line_break = re.compile(r"\r+\n|\r|\n").findall(source_map.text, above, key.start)[-1]
            source_map.splice(
                source_map.line_start(key.start) - len(line_break), source_map.line_end(value.end), ""
            )
        elif len(entries) == 1:
            source_map.splice(mapping.start, mapping.end, "{}")
        elif index + 1 < len(entries):
            source_map.splice(key.start, entries[index + 1][0].start, "")
        else:
            source_map.splice(entries[index - 1][1].end, value.end, "")

    def _unshare_shape(self, name: str) -> None:
        own = self._shapes()
        if entry := own and own[1].entry(name):
            for anchor in [span.anchor for span in entry[1].walk()]:
                self._unshare(anchor)

    def _unshare(self, anchor: str | None) -> None:
        """Whatever else refers to a value that is about to change gets a copy of it as it is."""
        while anchor and (found := self._alias_of(anchor)):
            self._map.splice(found[0].start, found[0].end, self._flow(found[1]))

    def _alias_of(self, anchor: str) -> tuple[TextSpan, object] | None:
        root, tree = self._map.root, self._map.tree
        alias = next((span for span in root.walk() if span.alias == anchor), None)
        if alias is None:
            return None
        for span, node in _pairs(root, tree):
            if span.anchor == anchor:
                return alias, plain_value(node)
        return None

    def _name(self, name: str) -> str:
        unicode = self._map.encoding != "cp1252"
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


def _pairs(span: TextSpan, node: Node) -> list[tuple[TextSpan, Node]]:
    """Each place in the text with what it holds."""
    found = [(span, node)]
    if span.items and isinstance(node.value, list):
        found += [pair for parts in zip(span.items, node.value, strict=True) for pair in _pairs(*parts)]
    for name, value in entries_of(node).items():
        if entry := span.entry(name):
            found += _pairs(entry[1], value)
    return found


def _required(entry: Entry | None) -> Entry:
    if entry is None:
        raise ConfigError("the camera is not written out under 'cameras'")
    return entry
