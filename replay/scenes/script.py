"""The format of a scene script. Lengths are in the pixels of its `size`, and times are in seconds."""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from percept.common.errors import InputError

VERSION = 1

Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}$")]
Coordinate = Annotated[float, Meta(ge=-4000, le=4000)]
Length = Annotated[float, Meta(ge=1, le=1000)]
Side = Annotated[int, Meta(ge=16, le=1920, multiple_of=2)]
ScenePoint = tuple[Coordinate, Coordinate]
Extent = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Texture = Literal["grass", "gravel", "boards", "bricks", "tiles", "slabs", "planks", "leaves"]


class Prop(Struct, frozen=True, forbid_unknown_fields=True):
    """Something that never moves: all of its boxes, ovals and polygon, in one paint."""

    colour: Colour
    boxes: tuple[Extent, ...] = ()
    ovals: tuple[Extent, ...] = ()
    polygon: tuple[ScenePoint, ...] = ()
    fade_to: Colour | None = None
    """The colour at its bottom edge."""
    texture: Texture | None = None
    blur: Annotated[float, Meta(ge=0, le=50)] = 0.0
    opacity: Annotated[float, Meta(gt=0, le=1)] = 1.0
    stands_at: float | None = None
    """The y of its base. It hides an actor whose feet are above that. None lies flat or far behind."""

    def __post_init__(self) -> None:
        if not (self.boxes or self.ovals or len(self.polygon) >= 3):
            raise ValueError("a prop needs boxes, ovals or a polygon")


class Waypoint(Struct, frozen=True, forbid_unknown_fields=True):
    """Where an actor is at one time."""

    t: float
    at: ScenePoint
    """Where the actor touches the ground."""
    brake: bool = False
    """Whether it slows to a stop on the way here."""


class SceneActor(Struct, frozen=True, forbid_unknown_fields=True):
    """A person or a car, which is in the scene from its first waypoint to its last."""

    kind: Literal["person", "car"]
    height: Length
    """Its height at the bottom of the picture. It shrinks toward the horizon."""
    colour: Colour
    path: Annotated[tuple[Waypoint, ...], Meta(min_length=2)]
    trousers: Colour = "#27324a"
    skin: Colour = "#d9a17e"
    hair: Colour = "#33231a"

    def __post_init__(self) -> None:
        if any(later.t <= earlier.t for earlier, later in pairwise(self.path)):
            raise ValueError("the times of a path must rise")

    def place(self, t: float) -> tuple[ScenePoint, float]:
        """Returns where it is at `t`, and how far it has come."""
        travelled = 0.0
        for start, end in pairwise(self.path):
            length = math.dist(start.at, end.at)
            if t <= end.t:
                share = max(t - start.t, 0.0) / (end.t - start.t)
                share = 1 - (1 - share) ** 2 if end.brake else share
                (ax, ay), (bx, by) = start.at, end.at
                return (ax + (bx - ax) * share, ay + (by - ay) * share), travelled + length * share
            travelled += length
        return self.path[-1].at, travelled


class SceneScript(Struct, frozen=True, forbid_unknown_fields=True):
    """A scene: its picture size and length, its props and its actors."""

    size: tuple[Side, Side]
    fps: Annotated[int, Meta(ge=1, le=60)]
    duration: Annotated[float, Meta(ge=1, le=3600)]
    props: Annotated[tuple[Prop, ...], Meta(max_length=500)]
    """They are listed from back to front."""
    actors: Annotated[dict[str, SceneActor], Meta(max_length=100)] = {}
    horizon: Annotated[float, Meta(ge=-4000, le=0)] = -100.0
    """The y at which an actor would shrink to nothing. The camera looks down, so it is above the picture."""
    seed: Annotated[int, Meta(ge=0)] = 0
    version: int = VERSION


def load_scene(path: Path) -> SceneScript:
    """Reads a scene script from a YAML file."""
    try:
        data = YAML(typ="safe").load(path.read_bytes())
    except OSError as error:
        raise InputError(f"can't read the scene: {error.strerror}", file=path) from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError("the scene is not valid YAML", file=path, line=mark and mark.line + 1) from None
    if isinstance(data, dict) and data.get("version", VERSION) != VERSION:
        message = f"the scene has version {data['version']}, and this Percept reads version {VERSION}"
        raise InputError(message, file=path, hint="Upgrade Percept")
    try:
        return msgspec.convert(data, SceneScript)
    except msgspec.ValidationError as error:
        raise InputError(str(error), file=path) from None
