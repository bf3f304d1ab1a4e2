"""Giving a camera other zones and lines in the user's own file."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from percept.common.files import replacing
from percept.config.config import Config
from percept.config.document import Document
from percept.config.environment import VARIABLE
from percept.config.load import build_config
from percept.config.manuscript import Manuscript
from percept.config.problem import ConfigError
from percept.config.redrawing import (
    DECIMALS,
    Redrawing,
    Shapes,
    child,
    entries_of,
    is_same_shape,
    plain,
    shapes_in,
)
from percept.config.section import find, key_of
from percept.config.syntax import parse_text
from percept.config.text import read_text
from percept.config.tree import Allowance, Node, tree_of
from percept.errors import InputError, PerceptError, suggest

_KINDS = "zones", "lines"
_saving = threading.Lock()


def with_shapes(path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes) -> Config:
    """The config as `save_shapes` would leave it.

    Where this environment lacks some of its variables, it has only its cameras and goals, and of those only
    what does not need them.
    """
    return _proposal(Path(path), camera, zones, lines)[0]


def save_shapes(path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes) -> None:
    """Replaces the camera's zones and lines, if the result loads. Otherwise the file stays as it is."""
    file = Path(path)
    with _saving:
        _, camera, wanted = _proposal(file, camera, zones, lines)
        try:
            before = file.read_bytes()
            if (after := _edited(before, camera, wanted)) != before:
                _replace(file.resolve(), before, after)
        except ConfigError:
            hint = (
                "Its layout or anchors are in the way. Write the camera's zones out under it, and save again"
            )
            raise InputError(
                "the shapes cannot be saved without changing more", file=file, hint=hint
            ) from None
        except OSError as error:
            raise PerceptError(f"cannot save the config: {error.strerror}", file=file) from None


def _proposal(
    file: Path, camera: str, zones: Shapes, lines: Shapes
) -> tuple[Config, str, dict[str, dict[str, object]]]:
    try:
        tree = parse_text(read_text(file))
        # Aliases may multiply, so the limits apply before anything walks the tree.
        _spend(tree, Allowance(), 0)
        cameras = entries_of(child(tree, "cameras"))
        if (name := find(camera, cameras)) is None:
            raise ConfigError(f"there is no camera '{camera}'", suggest(camera, cameras))
        wanted = dict(zip(_KINDS, map(_rounded, (zones, lines)), strict=True))
        tree = _redrawn(tree, name, wanted)
    except ConfigError as error:
        raise Document(file).error(error.at, error.message, error.hint, error.line) from None

    def load(root: Node) -> Config:
        return build_config(lambda: root, Document(file), file.absolute().parent)

    if not _lacks(tree):
        return load(tree), name, wanted
    load(_standing_in(tree, keep_goals=True))
    return load(_standing_in(tree, keep_goals=False)), name, wanted


def _children(node: Node) -> Iterable[Node]:
    return node.value if isinstance(node.value, list) else entries_of(node).values()


def _spend(node: Node, allowance: Allowance, depth: int) -> None:
    allowance.spend(depth, node.line)
    for part in _children(node):
        _spend(part, allowance, depth + 1)


def _rounded(shapes: Shapes) -> dict[str, object]:
    try:
        rounded: dict[str, object] = {
            name.strip(): [[round(float(number), DECIMALS) + 0.0 for number in point] for point in points]
            for name, points in shapes.items()
        }
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise ConfigError("each shape needs a name and a list of [x, y] points") from None
    if len(rounded) < len(shapes):
        raise ConfigError("two shapes have the same name", "Rename one")
    return rounded


def _with(node: Node, key: str, value: Node) -> Node:
    entries = entries_of(node)
    typed = key if key in entries else next((name for name in entries if key_of(name) == key), key)
    return Node(entries | {typed: value}, node.line)


def _redrawn(tree: Node, camera: str, wanted: dict[str, dict[str, object]]) -> Node:
    cameras = child(tree, "cameras") or Node({})
    settings = entries_of(cameras)[camera]
    if not isinstance(settings.value, dict):
        settings = Node({"source": settings}, settings.line)
    for kind, shapes in wanted.items():
        settings = _with(settings, kind, tree_of(shapes, Allowance()))
    return _with(tree, "cameras", _with(cameras, camera, settings))


def _lacks(node: Node) -> bool:
    """Whether it needs a variable that is not set here."""
    if not isinstance(node.value, str):
        return any(map(_lacks, _children(node)))
    return any(
        not found["escape"] and found["default"] is None and found["name"] not in os.environ
        for found in VARIABLE.finditer(node.value)
    )


def _standing_in(tree: Node, *, keep_goals: bool) -> Node:
    """What bears on shapes, without the unset variables. `keep_goals` keeps the place of any goal."""
    cameras = {name: _camera(node) for name, node in entries_of(child(tree, "cameras")).items()}
    goals = {
        name: _place_of(node) if _lacks(node) else node
        for name, node in entries_of(child(tree, "goals")).items()
        if keep_goals or not _lacks(node)
    }
    root = {"cameras": Node(cameras), "goals": Node(goals)}
    timezone = child(tree, "timezone")
    return Node(root | {"timezone": timezone} if timezone and not _lacks(timezone) else root)


def _known(node: Node) -> dict[str, Node]:
    return {key: value for key, value in entries_of(node).items() if not _lacks(value)}


def _camera(node: Node) -> Node:
    if not _lacks(node):
        return node
    known = Node(_known(node), node.line)
    for kind in _KINDS:
        if shapes := child(node, kind):
            known = _with(known, kind, Node(_known(shapes), shapes.line))
    return known if child(known, "source") else _with(known, "source", Node("rtsp://unset.invalid"))


def _place_of(goal: Node) -> Node:
    keys = "camera", "zone", "line", "direction", "with", "without"
    kept = {key_of(key): value for key, value in _known(goal).items() if key_of(key) in keys}
    if "line" not in kept:
        kept.pop("direction", None)
    return Node(kept | {"when": Node("crosses" if "line" in kept else "appears")}, goal.line)


def _edited(raw: bytes, camera: str, wanted: dict[str, dict[str, object]]) -> bytes:
    script = Manuscript.of(raw)
    old = script.tree
    # Cameras that inherit from this one come later in the file, and are given back what they had.
    for name in (camera, *(other for other in entries_of(child(old, "cameras")) if other != camera)):
        for kind in _KINDS:
            Redrawing(script, name, kind).to(wanted[kind] if name == camera else shapes_in(old, name, kind))
    if _rest(script.tree, camera) != _rest(old, camera):
        raise ConfigError("the edit went astray")
    for kind, shapes in wanted.items():
        saved = shapes_in(script.tree, camera, kind)
        if saved.keys() != shapes.keys() or not all(is_same_shape(saved[n], shapes[n]) for n in shapes):
            raise ConfigError("the edit went astray")
    return bytes(script)


def _rest(tree: Node, camera: str) -> object:
    """All that the edit must leave as it is, however its shapes are spelled."""
    for name in entries_of(child(tree, "cameras")):
        shapes = {kind: {} if name == camera else shapes_in(tree, name, kind) for kind in _KINDS}
        tree = _redrawn(tree, name, shapes)
    return plain(tree)


def _replace(file: Path, before: bytes, after: bytes) -> None:
    status = file.stat()
    if not os.access(file, os.W_OK):
        raise InputError("the config is read-only", file=file)
    with replacing(file, private=True) as draft:
        draft.write_bytes(after)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, status.st_uid, status.st_gid)
        draft.chmod(stat.S_IMODE(status.st_mode))
        if file.read_bytes() != before:
            raise InputError("the config was changed meanwhile", file=file, hint="Save again")
