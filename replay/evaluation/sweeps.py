"""Expands `--sweep` into settings, and edits a config before it is validated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path

from percept.common.errors import InputError, suggest
from percept.config import CameraConfig, Config, GoalConfig
from percept.config.document import Document, Node, SizeGuard, to_tree
from percept.config.errors import ConfigError
from percept.config.fields import fold_case, normalize_key
from percept.config.loader import build_config
from percept.config.syntax import parse_text, read_config_text
from percept.core.plan import CameraPlan, GoalPlan, When

MAX_VARIANTS = 100
NO_SOURCE = "recording"
"""A placeholder source, for cameras whose frames come from a trace."""
_SHORTHANDS = {"cameras": CameraConfig.shorthand, "goals": GoalConfig.shorthand}
_SWEPT = "goals", "cameras", "inference", "judge", "timezone"
_EXAMPLE = "Write it like goals.visitor.for=0.5s,1s,2s"

SweepSetting = dict[str, str]
"""One combination of a sweep: a value for each dotted key."""


@dataclass(frozen=True)
class EditableConfig:
    """A parsed config that can be changed before it is validated."""

    root: Node
    file: Path | None = None

    @classmethod
    def read(cls, file: Path) -> EditableConfig:
        """Reads a config without `notify`, so that nothing is delivered and its secrets need not be set."""
        try:
            root = parse_text(read_config_text(file))
        except ConfigError as error:
            raise Document(file).error(error.at, error.message, error.hint, error.line) from None
        if isinstance(root.value, dict):
            root = Node(
                {key: node for key, node in root.value.items() if normalize_key(key) != "notify"}, root.line
            )
        return cls(root, file)

    @classmethod
    def of_plans(cls, plans: Sequence[CameraPlan]) -> EditableConfig | None:
        """Returns the config that a trace was made with, or None if its plans cannot be written as one."""
        cameras = {
            plan.name: {"source": NO_SOURCE, "zones": plan.zones, "lines": plan.lines, "ignore": plan.ignore}
            | ({"objects": plan.objects} if plan.objects else {})
            for plan in plans
        }
        goals = {goal.name: _keys_of(goal, plans) for plan in plans for goal in plan.goals}
        editable = cls(to_tree({"cameras": cameras, "goals": goals}, SizeGuard()))
        try:
            config = editable.build()
        except InputError:
            return None
        return (
            editable
            if all(_definitions(config.plan(plan.name)) == _definitions(plan) for plan in plans)
            else None
        )

    def build(self) -> Config:
        base = self.file.absolute().parent if self.file else Path.cwd()
        return build_config(lambda: self.root, Document(self.file), base)

    def with_sources(self, source_of: Callable[[str], str]) -> EditableConfig:
        """Replaces the sources, so that a live camera's config can be tried without its password."""
        root = self.root
        section = _name_in(root, "cameras")
        cameras = _children(root).get(section, Node(None))
        for name in _children(cameras):
            source = Node(source_of(name).replace("${", "$${"))
            root = _with_value(root, [section, name, "source"], source, _SHORTHANDS["cameras"])
            root = _with_value(root, [section, name, "main_stream"], Node(None), _SHORTHANDS["cameras"])
        return replace(self, root=root)

    def with_setting(self, setting: SweepSetting) -> EditableConfig:
        root = self.root
        for key, text in setting.items():
            try:
                value = _children(parse_text(f"value: {text}")).get("value", Node(None))
            except ConfigError as error:
                raise InputError(f"--sweep {key}={text}: {error.message}", hint=error.hint) from None
            path = _path_of(key, root)
            root = _with_value(root, path, value, _SHORTHANDS.get(normalize_key(path[0])))
        return replace(self, root=root)


def _definitions(plan: CameraPlan) -> set[bytes]:
    return {goal.definition() for goal in plan.goals}


def _keys_of(goal: GoalPlan, plans: Sequence[CameraPlan]) -> dict[str, object]:
    return {
        "when": goal.when.value,
        "camera": [plan.name for plan in plans if any(each.name == goal.name for each in plan.goals)],
        "zone": goal.zone,
        "line": goal.line,
        "direction": goal.direction,
        "label": goal.labels or None,
        "for": goal.hold,
        "at_least": goal.at_least if goal.when is When.COUNT else None,
        "gap": goal.gap,
        "cooldown": goal.cooldown,
        "min_score": goal.min_score or None,
        "min_size": goal.min_size or None,
    }


def settings_of(sweeps: Iterable[str]) -> list[SweepSetting]:
    """Returns every combination of the values in each `KEY=A,B,C`."""
    choices: dict[str, list[str]] = {}
    for sweep in sweeps:
        key, _, listed = (part.strip() for part in sweep.partition("="))
        if not key or not (values := _split(listed)):
            raise InputError(f"--sweep {sweep}: expected a key and its values", hint=_EXAMPLE)
        choices[key] = list(dict.fromkeys(choices.get(key, []) + values))
    if (number := prod(map(len, choices.values()))) > MAX_VARIANTS:
        raise InputError(f"--sweep: {number} combinations are more than the limit of {MAX_VARIANTS}")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values()) if values]


def _split(listed: str) -> list[str]:
    """Splits at the commas that are outside brackets."""
    values, depth = [""], 0
    for letter in listed:
        depth += (letter in "[{") - (letter in "]}")
        if letter == "," and not depth:
            values.append("")
        else:
            values[-1] += letter
    return [value.strip() for value in values if value.strip()]


def _path_of(key: str, root: Node) -> list[str]:
    """Turns a dotted key into a path in the config, with names as the config spells them."""
    typed, _, rest = key.partition(".")
    if (kind := normalize_key(typed)) not in _SWEPT:
        raise InputError(f"--sweep {key}: '{typed}' has no effect on incidents", hint=suggest(typed, _SWEPT))
    section = _name_in(root, typed)
    if kind not in _SHORTHANDS:
        return [section, *filter(None, rest.split("."))]
    # A name may hold dots itself.
    names = list(_children(_children(root).get(section, Node(None))))
    fitting = [name for name in names if f"{fold_case(rest)}.".startswith(f"{fold_case(name)}.")]
    if not fitting:
        name = rest.partition(".")[0]
        raise InputError(f"--sweep {key}: there is no {kind[:-1]} '{name}'", hint=suggest(name, names))
    name = max(fitting, key=len)
    if not (keys := rest.split(".")[name.count(".") + 1 :]):
        raise InputError(f"--sweep {key}: name one of its keys", hint=_EXAMPLE)
    if re.fullmatch("source|main_stream", normalize_key(keys[0])):
        raise InputError(f"--sweep {key}: the labels hold for one source only")
    return [section, name, *keys]


def _children(node: Node) -> dict[str, Node]:
    return node.value if isinstance(node.value, dict) else {}


def _name_in(node: Node, typed: str) -> str:
    names = _children(node)
    return (
        typed
        if typed in names
        else next((name for name in names if normalize_key(name) == normalize_key(typed)), typed)
    )


def _with_value(node: Node, path: Sequence[str], value: Node, shorthand: str | None, depth: int = 0) -> Node:
    """Returns the tree with the value at that path. A camera or goal in shorthand is written out first."""
    if depth == len(path):
        return value
    bare = depth == 2 and isinstance(node.value, str)
    children = {shorthand: node} if bare and shorthand else _children(node)
    name = _name_in(Node(children), path[depth])
    child = _with_value(children.get(name, Node(None)), path, value, shorthand, depth + 1)
    return Node(children | {name: child}, node.line)
