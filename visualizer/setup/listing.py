"""Describes a config for the set-up pages, without its secrets."""

from __future__ import annotations

from importlib.util import find_spec

from percept.common.units import format_duration
from percept.config import Config
from percept.config.editing import ConfigDraft
from percept.config.shapes import sides
from percept.core.headlines import headline
from percept.core.plan import GoalPlan
from visualizer.setup import cameras, channels, goals
from visualizer.setup.makes import MAKES


def describe_setup(draft: ConfigDraft, config: Config | None) -> dict[str, object]:
    offered = {
        "version": draft.version,
        "makes": [{"make": key, "title": make.title, "note": make.note} for key, make in MAKES.items()],
        "neural": all(map(find_spec, ("onnx", "onnxruntime", "huggingface_hub"))),
    }
    if config is None:
        return offered | {"cameras": [], "goals": [], "channels": [], "modes": []}
    return offered | {
        "cameras": [_camera(config, name) for name in config.cameras],
        "goals": [_goal(draft, config, name) for name in draft.data["goals"]],
        "channels": [_channel(draft, config, index) for index in range(len(draft.data["notify"]))],
        "modes": config.modes,
    }


def goal_form(draft: ConfigDraft, config: Config, name: str) -> goals.GoalForm | None:
    """Returns None for a goal that needs a variable which only the watch has."""
    if name not in config.goals:
        return None
    return goals.form_of(name, draft.data["goals"][name], _plans(config, name), config.goals[name].tally)


def channel_name(draft: ConfigDraft, config: Config, index: int) -> str | None:
    """Returns None where some channel needs a variable that only the watch has."""
    return list(config.channels)[index] if len(config.channels) == len(draft.data["notify"]) else None


def channel_form(draft: ConfigDraft, config: Config, index: int) -> channels.ChannelForm | None:
    name = channel_name(draft, config, index)
    return channels.form_of(draft.data["notify"][index], config.channels[name]) if name else None


def _plans(config: Config, goal: str) -> dict[str, GoalPlan]:
    return {
        camera: plan for camera in config.cameras for plan in config.plan(camera).goals if plan.name == goal
    }


def _camera(config: Config, name: str) -> dict[str, object]:
    camera = config.cameras[name]
    return {
        "name": name,
        "source": cameras.shown_source(camera.source),
        "zones": list(camera.zones),
        "lines": {line: sides(segment) for line, segment in camera.lines.items()},
        "ignored": len(camera.ignore),
        "by_motion": camera.detector == "motion",
        "own_goals": cameras.goals_only_of(config, name),
    }


def _goal(draft: ConfigDraft, config: Config, name: str) -> dict[str, object]:
    if (form := goal_form(draft, config, name)) is None:
        return {"name": name}
    plans = _plans(config, name)
    plan = plans[form.camera]
    label = plan.labels[0] if plan.labels else None
    words = headline(
        plan, form.camera, config.goals[name].message, label, plan.at_least, plan.direction or "either way"
    )
    notes = (
        config.goals[name].tally and "only counted",
        plan.cooldown and f"at most every {format_duration(plan.cooldown)}",
    )
    return {
        "name": name,
        "form": form,
        "words": words,
        "cameras": list(plans),
        "notes": list(filter(None, notes)),
    }


def _channel(draft: ConfigDraft, config: Config, index: int) -> dict[str, object]:
    entry = draft.data["notify"][index]
    kind = next((key for key in entry if key in ("apprise", "mqtt", "webhook")), "plug-in")
    name = channel_name(draft, config, index) or entry.get("name") or kind
    return {"name": name, "kind": kind, "form": channel_form(draft, config, index)}
