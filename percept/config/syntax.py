"""Reads a config file, and parses its YAML or JSON into a tree with line numbers.

The tree is built from the parser's events, so the size limits apply while the text is being read.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from percept.common.errors import suggest
from percept.common.text import decode, without_code_fences
from percept.common.units import format_size
from percept.config import limits
from percept.config.document import Node, SizeGuard
from percept.config.errors import ConfigError
from percept.config.variables import VARIABLE

_QUOTED = r"""(?<!\w)"(?:[^"\\\n]|\\.)*"|(?<!\w)'[^'\n]*'"""
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def read_config_text(path: Path) -> str:
    """Returns the text of a config file, in whatever encoding an editor saved it."""
    return config_text(read_config_bytes(path))


def read_config_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(limits.FILE_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError("there is no such config file", _suggest_file(path)) from None
    except OSError as error:
        raise ConfigError(f"can't read the config: {error.strerror}") from None
    if len(raw) > limits.FILE_BYTES:
        raise ConfigError(f"the config is larger than the limit of {format_size(limits.FILE_BYTES)}")
    return raw


def config_text(raw: bytes) -> str:
    text = decode(raw)
    if found := _CONTROL.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ConfigError("this is not a text file: it holds a control character", line=line)
    return without_code_fences(text)


def _suggest_file(path: Path) -> str | None:
    try:
        return suggest(path.name, sorted(other.name for other in path.parent.glob("*.[yY]*[lL]")))
    except OSError:
        return None


def _normalize_spaces(text: str) -> str:
    """Puts spaces in place of the tabs and no-break spaces that YAML refuses, except in quotes."""
    text = re.sub(rf"({_QUOTED})|(?<![^\s:,-])\xa0|\xa0(?!\w)", lambda found: found[1] or " ", text)
    if "\t" not in text:
        return text
    if not text.lstrip().startswith("{"):
        _refuse_mixed_indents(text)
    return re.sub(rf"({_QUOTED})|\t", lambda found: found[1] or "    ", text)


def _refuse_mixed_indents(text: str) -> None:
    """Refuses tab and space indents together, since their nesting depends on the editor's tab width."""
    indents = [
        (number, found[0])
        for number, line in enumerate(text.split("\n"), 1)
        if (found := re.match(r"[ \t]+(?=[^\s#])", line))
    ]
    tabbed = [number for number, indent in indents if "\t" in indent]
    if tabbed and any(indent.startswith(" ") for _, indent in indents):
        raise ConfigError(
            "this line is indented with a tab and others with spaces", "Use spaces only", line=tabbed[0]
        )


# Private-use characters stand in for the braces of ${NAME}, which would otherwise end a {flow: mapping}.
_HIDE_BRACES = str.maketrans("{}", "\ue000\ue001")
_SHOW_BRACES = str.maketrans("\ue000\ue001", "{}")
_HIDDEN = re.compile("\\$\ue000[A-Za-z_][^\ue000\ue001]*\ue001")
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "If this is text, put it in single quotes"
# The parser's own messages quote the input, which may be a password, so they are only matched.
_EXPLANATIONS = (
    ("escape", "a backslash in double quotes starts an escape", "Put Windows paths in single quotes"),
    ("quoted scalar", "a quote is never closed", None),
    ("flow sequence", "a [list] lacks a comma or its closing bracket", None),
    ("flow mapping", "a {mapping} lacks a comma or its closing brace", None),
    ("simple key", "this line has no 'key: value'", "Put a colon and a space after the key"),
    ("mapping values", "a key can't start here", "Check the indentation, and for a space after each colon"),
    ("cannot start any token", "a value starts with a character that YAML reserves", _QUOTE_IT),
    ("block", "this does not line up with what is above it", "Check the indentation, brackets and quotes"),
)


def parser_input(text: str) -> str:
    """Returns the text as the YAML parser gets it. It has the same lines, but tabs have become spaces."""
    return VARIABLE.sub(lambda found: found[0].translate(_HIDE_BRACES), _normalize_spaces(text))


def parse_text(text: str) -> Node:
    """Parses YAML or JSON. A mistake raises a `ConfigError` that never quotes the text."""
    prepared = parser_input(text)
    try:
        return _TreeBuilder(prepared).document()
    except MarkedYAMLError as error:
        raise _explain(error) from None
    except ConfigError:
        raise
    except (YAMLError, ValueError, OverflowError, AssertionError):
        # The parser lets these out for an impossible \U escape or %YAML version.
        raise ConfigError("this is not valid YAML") from None


def _explain(error: MarkedYAMLError) -> ConfigError:
    wording = f"{error.context} {error.problem}"
    opened_earlier = any(word in wording for word in ("flow", "quoted", "simple key")) and error.context_mark
    mark = opened_earlier or error.problem_mark
    line = mark.line + 1 if mark else None
    for words, message, hint in _EXPLANATIONS:
        if words in wording:
            return ConfigError(f"not valid YAML: {message}", hint, line=line)
    return ConfigError("not valid YAML", "Check the brackets, commas and quotes", line=line)


def _line(event: events.Event) -> int:
    return int(event.start_mark.line) + 1


def is_merge_key(event: events.NodeEvent) -> bool:
    """Tells whether a key is `<<`. In quotes, that is a name like any other."""
    return isinstance(event, events.ScalarEvent) and event.value == "<<" and not event.style


def scalar_value(event: events.ScalarEvent) -> str | None:
    return None if not event.style and event.value in _NULLS else scalar_text(event)


def scalar_text(event: events.ScalarEvent) -> str:
    text = _HIDDEN.sub(lambda found: found[0].translate(_SHOW_BRACES), event.value)
    if event.style:
        # JSON writes a character beyond U+FFFF as two escapes.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    curly = re.fullmatch("[\u201c\u201e](.*)[\u201d\u201c]|\u2018(.*)\u2019", text)
    return (curly[1] or curly[2] or "") if curly else text


class _TreeBuilder:
    """Builds the tree from the parser's events, following aliases and merge keys."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[events.Event] = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, Node] = {}
        self._aliases = 0
        self._guard = SizeGuard()

    def document(self) -> Node:
        root = Node(None)
        for event in self._events:
            if isinstance(event, events.NodeEvent) and (node := self._node(event, 0)).value is not None:
                if root.value is not None:
                    raise ConfigError(
                        "a second YAML document starts here", "Remove the '---' above it", line=node.line
                    )
                root = node
        return root

    def _until_end(self) -> Iterator[events.NodeEvent]:
        while isinstance(event := next(self._events), events.NodeEvent):
            yield event

    def _node(self, event: events.NodeEvent, depth: int) -> Node:
        line = _line(event)
        self._guard.count(depth, line)
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        tag = getattr(event, "tag", None)
        if tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)", tag):
            hint = f"Use ${{NAME}} to read a secret from the environment. {_QUOTE_IT}"
            raise ConfigError("YAML tags, which start with '!', are not supported", hint, line=line)
        if isinstance(event, events.ScalarEvent):
            node = Node(scalar_value(event), line)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node([self._node(item, depth + 1) for item in self._until_end()], line)
        else:
            node = Node(self._mapping(depth + 1), line)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: events.AliasEvent) -> Node:
        self._aliases += 1
        if self._aliases > limits.ALIASES:
            message = f"the config has more than the limit of {limits.ALIASES} aliases"
            raise ConfigError(message, line=_line(event))
        if event.anchor not in self._anchors:
            raise ConfigError("this *alias has no finished &anchor above it", _QUOTE_IT, line=_line(event))
        return Node(self._anchors[event.anchor].value, _line(event))

    def _mapping(self, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for event in self._until_end():
            key, line = self._key(event), _line(event)
            node = Node(self._node(next(self._until_end()), depth).value, line)
            if is_merge_key(event):
                merged = self._merged(node, depth) | merged
            elif key in own:
                message = f"'{key}' is given twice, here and on line {own[key].line}"
                raise ConfigError(message, "Rename or remove one", line=line)
            else:
                own[key] = node
        return merged | own

    def _key(self, event: events.NodeEvent) -> str:
        if not isinstance(event, events.ScalarEvent):
            raise ConfigError("a key must be a name", "Check the brackets", line=_line(event))
        if not re.compile(r"\s*:").match(self._text, event.end_mark.index):
            raise ConfigError(
                "something between these braces is not 'key: value'",
                "Put a space after each colon, lists in [brackets], and text with a comma in quotes",
                line=_line(event),
            )
        return scalar_text(event).strip()

    def _merged(self, node: Node, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        for part in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(part.value, dict):
                raise ConfigError("'<<' takes a mapping or a list of them", line=node.line)
            self._guard.count(depth, node.line, len(part.value))
            merged = part.value | merged
        return merged
