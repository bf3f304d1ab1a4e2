"""Makes the smallest edits to a config's text that give a camera other zones or lines."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from percept.config.document import Node, child, entries_of, plain_value, substitute
from percept.config.errors import ConfigError
from percept.config.source_map import SourceMap, TextSpan

Shapes = Mapping[str, Sequence[Sequence[float]]]
_Entry = tuple[TextSpan, TextSpan]
DECIMALS = 4
_PLAIN_NAME = re.compile(r"(?!(?:null|Null|NULL)$)[^\W\d][\w-]*(?: [\w-]+)*")


def shapes_in(tree: Node, camera: str, kind: str) -> dict[str, object]:
    """Returns a camera's zones or lines as typed, with aliases and merge keys followed."""
    shapes = entries_of(child(entries_of(child(tree, "cameras")).get(camera), kind))
    return {name: plain_value(points) for name, points in shapes.items()}


def _is_same(a: object, b: object) -> bool:
    """Compares points by their rounded numbers, so that `.5` equals `0.50`."""
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    try:
        return a == b or _number(a) == _number(b)
    except (ValueError, ConfigError):
        return False


def _number(value: object) -> float:
    return round(float(substitute(str(value), None)), DECIMALS)


def is_same_shape(typed: object, points: object) -> bool:
    # A zone that was typed with its first point again at the end is loaded without it.
    closed = isinstance(typed, list) and len(typed) > 3 and typed[0] == typed[-1] and typed[:-1]
    return _is_same(typed, points) or _is_same(closed, points)


class ShapeEditor:
    """Edits the `zones` or the `lines` of one camera, as `kind` says, and keeps the file's layout."""

    def __init__(self, source_map: SourceMap, camera: str, kind: str) -> None:
        self._map, self._camera, self._kind = source_map, camera, kind
        first_key = (source_map.root.entries or [])[0][0]
        self._json = source_map.root.flow and source_map.text[first_key.start] == '"'

    def set_shapes(self, shapes: Mapping[str, object]) -> None:
        """Edits the text until the camera has exactly these shapes."""
        old = self._current()
        changed = [name for name in shapes if name not in old or not is_same_shape(old[name], shapes[name])]
        gone = [name for name in old if name not in shapes]
        if not changed and not gone:
            return
        self._make_mapping()
        if own := self._shapes_entry():
            self._unshare(own[1].anchor)
        if not self._can_edit_within(gone):
            self._replace_all({name: shapes[name] if name in changed else old[name] for name in shapes})
            return
        for name in changed:
            self._set(name, shapes[name])
        for name in gone:
            self._unshare_shape(name)
            self._remove(name)

    def _current(self) -> dict[str, object]:
        return shapes_in(self._map.tree, self._camera, self._kind)

    def _cameras_entry(self) -> _Entry:
        return _required(self._map.root.entry("cameras", loosely=True))

    def _camera_entry(self) -> _Entry:
        return _required(self._cameras_entry()[1].entry(self._camera))

    def _shapes_entry(self) -> _Entry | None:
        return self._camera_entry()[1].entry(self._kind, loosely=True)

    def _indent_under(self, key: TextSpan) -> str:
        """Returns the indentation for the entries under a key, in the file's own step."""
        outer, inner = (
            self._map.indent(entry[0]) or "" for entry in (self._cameras_entry(), self._camera_entry())
        )
        return (self._map.indent(key) or "") + (inner[len(outer) :] or "  ")

    def _make_mapping(self) -> None:
        """Rewrites `yard: a.mp4` or `yard: *other` as a mapping, which has room for more keys."""
        (key, value), source_map = self._camera_entry(), self._map
        if value.entries is not None:
            return
        merges = isinstance(entries_of(child(source_map.tree, "cameras"))[self._camera].value, dict)
        word = "<<" if merges else self._name("source")
        if self._cameras_entry()[1].flow:
            typed = source_map.text[value.start : value.end] + " " * bool(value.alias)
            source_map.splice(value.start, value.end, f"{{{word}: {typed}}}")
        elif source_map.indent(value) is not None:
            source_map.splice(value.start, value.start, f"{word}: ")
        else:
            source_map.splice(
                source_map.after_colon(key), value.start, f"\n{self._indent_under(key)}{word}: "
            )

    def _can_edit_within(self, gone: Sequence[str]) -> bool:
        own = self._shapes_entry()
        return bool(own and own[1].entries and not (gone and own[1].entry("<<")))

    def _replace_all(self, shapes: Mapping[str, object]) -> None:
        for name in self._current():
            self._unshare_shape(name)
        source_map, camera = self._map, self._camera_entry()[1]
        if self._shapes_entry() is None:
            self._append(camera, self._kind, " {}" if camera.flow else "")
        key, value = _required(self._shapes_entry())
        start, end = source_map.after_colon(key), source_map.line_end(value.end)
        if camera.flow:
            source_map.splice(start, value.end, f" {self._flow(shapes)}")
            return
        indent = self._indent_under(key)
        lines = "".join(f"\n{indent}{self._name(name)}: {self._flow(shapes[name])}" for name in shapes)
        on_one_line = source_map.line_end(start) == end
        comment = re.search(
            r"\s+#.*", source_map.text[value.end if on_one_line else start : source_map.line_end(start)]
        )
        source_map.splice(start, end, (comment[0] if comment else "") + lines)

    def _set(self, name: str, points: object) -> None:
        self._unshare_shape(name)
        source_map, mapping = self._map, _required(self._shapes_entry())[1]
        if (entry := mapping.entry(name)) is None:
            self._append(mapping, name, f" {self._flow(points)}")
            return
        (key, value), old = entry, self._current()[name]
        if value.items and isinstance(old, list) and isinstance(points, list) and len(old) == len(points):
            # Point by point, which keeps the layout and the comments between them.
            for item, before, point in reversed(list(zip(value.items, old, points, strict=True))):
                if not _is_same(before, point):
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
        source_map, mapping = self._map, _required(self._shapes_entry())[1]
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
        own = self._shapes_entry()
        if entry := own and own[1].entry(name):
            for anchor in [span.anchor for span in entry[1].walk()]:
                self._unshare(anchor)

    def _unshare(self, anchor: str | None) -> None:
        """Replaces each alias of a value that is about to change with a copy of that value."""
        while anchor and (found := self._alias_of(anchor)):
            self._map.splice(found[0].start, found[0].end, self._flow(found[1]))

    def _alias_of(self, anchor: str) -> tuple[TextSpan, object] | None:
        root, tree = self._map.root, self._map.tree
        alias = next((span for span in root.walk() if span.alias == anchor), None)
        if alias is None:
            return None
        for span, node in _spans_with_nodes(root, tree):
            if span.anchor == anchor:
                return alias, plain_value(node)
        return None

    def _name(self, name: str) -> str:
        """Returns the name as a key, quoted and escaped as far as the file's syntax and encoding need."""
        is_unicode = self._map.holds_unicode
        if not self._json and _PLAIN_NAME.fullmatch(name) and (is_unicode or name.isascii()):
            return name
        return json.dumps(name, ensure_ascii=not (is_unicode and name.isprintable()))

    def _flow(self, value: object) -> str:
        """Returns the value in YAML's one-line flow style."""
        if isinstance(value, Mapping):
            return f"{{{', '.join(f'{self._name(k)}: {self._flow(v)}' for k, v in value.items())}}}"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self._flow, value))}]"
        if isinstance(value, float):
            return f"{round(value, DECIMALS):g}"
        return value if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?", value) else json.dumps(value)


def _spans_with_nodes(span: TextSpan, node: Node) -> list[tuple[TextSpan, Node]]:
    """Pairs each span of the text with the node that it holds."""
    found = [(span, node)]
    if span.items and isinstance(node.value, list):
        found += [
            pair for parts in zip(span.items, node.value, strict=True) for pair in _spans_with_nodes(*parts)
        ]
    for name, value in entries_of(node).items():
        if entry := span.entry(name):
            found += _spans_with_nodes(entry[1], value)
    return found


def _required(entry: _Entry | None) -> _Entry:
    if entry is None:
        raise ConfigError("the camera is not written out under 'cameras'")
    return entry
