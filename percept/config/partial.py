"""Validates as much of a config as can be, while it has no camera or this process lacks its variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from percept.config.config import Config
from percept.config.fields import find_name, words
from percept.config.variables import Variables, literal

_Data = dict[str, Any]
_NO_CAMERA = "(none yet)"
UNKNOWN_SOURCE = "rtsp://unset.invalid"
_SHAPES = {"zones": [[0, 0], [1, 0], [1, 1]], "lines": [[0, 0], [1, 1]]}
_PLACE_KEYS = "camera", "zone", "line", "direction", "with", "without"


def build_partly(data: _Data, variables: Variables, build: Callable[[_Data], Config]) -> Config | None:
    """Returns the config without the parts that need unset variables, or None if it has no camera.

    Those parts are checked first, with stand-ins for what is not known.
    """
    whole = data if data["cameras"] else data | {"cameras": {_NO_CAMERA: {"source": UNKNOWN_SOURCE}}}
    parts = _KnownParts(whole, variables)
    if parts.is_unknown(whole):
        build(parts.with_stand_ins())
        whole = parts.without_the_rest()
    config = build(whole)
    return config if data["cameras"] else None


class _KnownParts:
    """Separates what this process can know of a config from what needs a variable that it lacks."""

    def __init__(self, data: _Data, variables: Variables) -> None:
        self._data, self._variables = data, variables

    def is_unknown(self, value: object) -> bool:
        if isinstance(value, dict | list):
            return any(map(self.is_unknown, value.values() if isinstance(value, dict) else value))
        return isinstance(value, str) and self._variables.lacks(value)

    def _known(self, entries: _Data) -> _Data:
        return {key: value for key, value in entries.items() if not self.is_unknown(value)}

    def with_stand_ins(self) -> _Data:
        data = self._data
        goals = {name: self._goal(goal) for name, goal in data["goals"].items()}
        channels = [self._channel(channel, index) for index, channel in enumerate(data["notify"])]
        return self._site() | {"cameras": self._cameras(stand_ins=True), "goals": goals, "notify": channels}

    def without_the_rest(self) -> _Data:
        goals = {name: goal for name, goal in self._data["goals"].items() if self._is_whole(goal)}
        left_out = self._data["goals"].keys() - goals.keys()
        channels = []
        for channel in self._data["notify"]:
            if self.is_unknown(channel):
                continue
            named = self._words(channel.get("goals"))
            if not named or (kept := [literal(goal) for goal in named if not find_name(goal, left_out)]):
                channels.append(channel | {"goals": kept} if named else channel)
        return self._site() | {"cameras": self._cameras(stand_ins=False), "goals": goals, "notify": channels}

    def _words(self, value: Any) -> tuple[str, ...]:
        items = value if isinstance(value, list) else [value]
        return words([self._variables.substitute(str(item)) for item in items]) if value else ()

    def _site(self) -> _Data:
        site = self._known(self._data)
        if self.is_unknown(self._data.get("location")):
            site["location"] = [0, 0]
        if self.is_unknown(self._data.get("modes")):
            site |= {"exit_delay": None, "mode_schedule": None}
        return site

    def _cameras(self, *, stand_ins: bool) -> _Data:
        cameras = {}
        for name, camera in self._data["cameras"].items():
            cameras[name] = known = self._known(camera)
            if self.is_unknown(camera.get("source")):
                known["source"] = UNKNOWN_SOURCE
            for kind in _SHAPES.keys() & camera.keys():
                others = dict.fromkeys(camera[kind] if stand_ins else (), _SHAPES[kind])
                known[kind] = others | self._known(camera[kind])
        return cameras

    def _needs_unknown(self, goal: _Data) -> bool:
        return self.is_unknown(goal) or ("modes" in goal and self.is_unknown(self._data.get("modes")))

    def _is_whole(self, goal: _Data) -> bool:
        if self._needs_unknown(goal):
            return False
        cameras = self._data["cameras"].values()
        shapes = (shape for camera in cameras for kind in _SHAPES for shape in camera.get(kind, {}).items())
        unknown = [name for name, points in shapes if self.is_unknown(points)]
        places = [goal.get("zone"), goal.get("line")]
        if unknown and goal.keys() & {"with", "without"}:
            return False
        return not any(find_name(self._variables.substitute(str(name)), unknown) for name in places if name)

    def _goal(self, goal: _Data) -> _Data:
        """Reduces a goal that needs an unset variable to the keys that name cameras and shapes."""
        if not self._needs_unknown(goal):
            return goal
        kept = {key: value for key, value in self._known(goal).items() if key in _PLACE_KEYS}
        return kept | ({"when": "crosses"} if "line" in kept else {"when": "appears", "direction": None})

    def _channel(self, channel: _Data, index: int) -> _Data:
        if not self.is_unknown(channel):
            return channel
        known = self._known(channel) | {"name": f"unset {index}"}
        for kind, scheme in ("webhook", "https"), ("mqtt", "mqtt"), ("apprise", "json"):
            if kind in channel:
                return {kind: f"{scheme}://unset.invalid"} | known
        # A plug-in's kind can't be told from its other keys, so only the names that it refers to are checked.
        names = {key: known.get(key) for key in ("name", "cameras", "goals")}
        return {"apprise": "json://unset.invalid"} | names
