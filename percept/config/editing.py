"""Saves a camera's zones and lines into the user's own config file, and changes nothing else in it."""

from __future__ import annotations

import os
import stat
import threading
from contextlib import suppress
from pathlib import Path

from percept.common.errors import InputError, PerceptError, suggest
from percept.common.files import replacing
from percept.config.config import Config
from percept.config.document import (
    VARIABLE,
    Document,
    Node,
    SizeGuard,
    check_tree_size,
    child,
    children,
    entries_of,
    plain_value,
    to_tree,
)
from percept.config.errors import ConfigError
from percept.config.fields import find_name, normalize_key
from percept.config.loader import build_config
from percept.config.shape_editor import (
    DECIMALS,
    ShapeEditor,
    Shapes,
    is_same_shape,
    shapes_in,
)
from percept.config.source_map import SourceMap
from percept.config.syntax import parse_text, read_config_text

_KINDS = "zones", "lines"
_saving = threading.Lock()


def with_shapes(path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes) -> Config:
    """Returns the config as `save_shapes` would leave it.

    If some of its variables are not set in this process, the result has only the cameras and goals, and of
    those only the parts that do not need these variables.
    """
    return _validate_edit(Path(path), camera, zones, lines)[0]


def save_shapes(path: str | os.PathLike[str], camera: str, zones: Shapes, lines: Shapes) -> None:
    """Replaces the camera's zones and lines, if the result loads. Otherwise the file stays as it is."""
    file = Path(path)
    with _saving:
        _, camera, wanted = _validate_edit(file, camera, zones, lines)
        try:
            before = file.read_bytes()
            if (after := _edited_bytes(before, camera, wanted)) != before:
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


def _validate_edit(
    file: Path, camera: str, zones: Shapes, lines: Shapes
) -> tuple[Config, str, dict[str, dict[str, object]]]:
    """Returns the config with the new shapes, the camera's name as in the file, and the rounded shapes."""
    try:
        tree = parse_text(read_config_text(file))
        check_tree_size(tree, SizeGuard())
        cameras = entries_of(child(tree, "cameras"))
        if (name := find_name(camera, cameras)) is None:
            raise ConfigError(f"there is no camera '{camera}'", suggest(camera, cameras))
        wanted = dict(zip(_KINDS, map(_rounded, (zones, lines)), strict=True))
        tree = _tree_with_shapes(tree, name, wanted)
    except ConfigError as error:
        raise Document(file).error(error.at, error.message, error.hint, error.line) from None

    def load(root: Node) -> Config:
        return build_config(lambda: root, Document(file), file.absolute().parent)

    if not _needs_unset(tree):
        return load(tree), name, wanted
    load(_reduced_config(tree, keep_goals=True))
    return load(_reduced_config(tree, keep_goals=False)), name, wanted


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


def _with_key(node: Node, key: str, value: Node) -> Node:
    entries = entries_of(node)
    typed = key if key in entries else next((name for name in entries if normalize_key(name) == key), key)
    return Node(entries | {typed: value}, node.line)


def _tree_with_shapes(tree: Node, camera: str, wanted: dict[str, dict[str, object]]) -> Node:
    cameras = child(tree, "cameras") or Node({})
    settings = entries_of(cameras)[camera]
    if not isinstance(settings.value, dict):
        settings = Node({"source": settings}, settings.line)
    for kind, shapes in wanted.items():
        settings = _with_key(settings, kind, to_tree(shapes, SizeGuard()))
    return _with_key(tree, "cameras", _with_key(cameras, camera, settings))


def _needs_unset(node: Node) -> bool:
    """Tells whether the value uses a variable that is not set in this process."""
    if not isinstance(node.value, str):
        return any(map(_needs_unset, children(node)))
    return any(
        not found["escape"] and found["default"] is None and found["name"] not in os.environ
        for found in VARIABLE.finditer(node.value)
    )


def _reduced_config(tree: Node, *, keep_goals: bool) -> Node:
    """Returns the parts of the config that bear on shapes, without the unset variables.

    A goal that needs such a variable is left out, or with `keep_goals`, reduced to the keys that name shapes.
    """
    cameras = {name: _reduced_camera(node) for name, node in entries_of(child(tree, "cameras")).items()}
    goals = {
        name: _reduced_goal(node) if _needs_unset(node) else node
        for name, node in entries_of(child(tree, "goals")).items()
        if keep_goals or not _needs_unset(node)
    }
    site = {key: child(tree, key) for key in ("timezone", "location", "modes")}
    root = {key: node for key, node in site.items() if node and not _needs_unset(node)}
    return Node(root | {"cameras": Node(cameras), "goals": Node(goals)})


def _usable_entries(node: Node) -> dict[str, Node]:
    return {key: value for key, value in entries_of(node).items() if not _needs_unset(value)}


def _reduced_camera(node: Node) -> Node:
    if not _needs_unset(node):
        return node
    known = Node(_usable_entries(node), node.line)
    for kind in _KINDS:
        if shapes := child(node, kind):
            known = _with_key(known, kind, Node(_usable_entries(shapes), shapes.line))
    return known if child(known, "source") else _with_key(known, "source", Node("rtsp://unset.invalid"))


def _reduced_goal(goal: Node) -> Node:
    keys = "camera", "zone", "line", "direction", "with", "without"
    kept = {
        normalize_key(key): value
        for key, value in _usable_entries(goal).items()
        if normalize_key(key) in keys
    }
    if "line" not in kept:
        kept.pop("direction", None)
    return Node(kept | {"when": Node("crosses" if "line" in kept else "appears")}, goal.line)


def _edited_bytes(raw: bytes, camera: str, wanted: dict[str, dict[str, object]]) -> bytes:
    """Returns the file with the new shapes. Raises if the edit has changed anything else."""
    source_map = SourceMap(raw)
    old = source_map.tree
    # Cameras that inherit from this one come later in the file, and are given back what they had.
    for name in (camera, *(other for other in entries_of(child(old, "cameras")) if other != camera)):
        for kind in _KINDS:
            ShapeEditor(source_map, name, kind).set_shapes(
                wanted[kind] if name == camera else shapes_in(old, name, kind)
            )
    if _other_values(source_map.tree, camera) != _other_values(old, camera):
        raise ConfigError("the edit went astray")
    for kind, shapes in wanted.items():
        saved = shapes_in(source_map.tree, camera, kind)
        if saved.keys() != shapes.keys() or not all(is_same_shape(saved[n], shapes[n]) for n in shapes):
            raise ConfigError("the edit went astray")
    return bytes(source_map)


def _other_values(tree: Node, camera: str) -> object:
    """Returns all that the edit must leave as it is, however the shapes are spelled."""
    for name in entries_of(child(tree, "cameras")):
        shapes = {kind: {} if name == camera else shapes_in(tree, name, kind) for kind in _KINDS}
        tree = _tree_with_shapes(tree, name, shapes)
    return plain_value(tree)


def _replace(file: Path, before: bytes, after: bytes) -> None:
    """Writes the file atomically with its owner and mode, unless it has changed since it was read."""
    status = file.stat()
    if not os.access(file, os.W_OK):
        raise InputError("the config is read-only", file=file)
    with replacing(file, private=True) as temporary:
        temporary.write_bytes(after)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(temporary, status.st_uid, status.st_gid)
        temporary.chmod(stat.S_IMODE(status.st_mode))
        if file.read_bytes() != before:
            raise InputError("the config was changed meanwhile", file=file, hint="Save again")
