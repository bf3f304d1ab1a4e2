"""Checks that the appearance model is at hand, and that each claim can do what it was made for."""

from __future__ import annotations

from collections import Counter

from percept.common.errors import PerceptError
from percept.common.units import counted
from percept.config import Config
from percept.doctor.findings import Finding, Level, Topic, fault_from
from percept.memory.claimed import KnownBy, claimed_things
from percept.memory.memory import Memory
from percept.runtime.camera import uses_appearance
from percept.runtime.processors import detector_of
from percept.store.state import State
from percept.vision.embedding import dino

_PROBLEMS = {
    KnownBy.COLOUR: ("go by colour silence strangers of those colours too", "Renew them"),
    KnownBy.NOTHING: ("have lost their views silence nothing", "Remove them, and claim a new incident"),
}
_WITHOUT_MODEL = {KnownBy.VIEWS: ("go by views silence nothing without the extra 'neural'", "Install it")}


def check_appearance_model(config: Config, cameras: list[str], *, download: bool) -> list[Finding]:
    """`cameras` are those that have pixels."""
    wanted = [
        name
        for name in cameras
        if uses_appearance(
            config.cameras[name].appearance, config.plan(name), detector_of(config, name) != "motion"
        )
    ]
    try:
        if not wanted:
            return []
        if not (download or dino.is_downloaded()):
            advice = "The first watch downloads it. To fetch it now, add --download"
            return [Finding(Level.WARNING, Topic.MODEL, "appearance", "not downloaded yet", advice)]
        dino.shared_model()
    except PerceptError as error:
        return [fault_from(Topic.MODEL, "appearance", error, "Or set the camera's 'appearance: off'")]
    return [Finding(Level.OK, Topic.MODEL, "appearance", f"{dino.REPOSITORY}, for {', '.join(wanted)}")]


def check_claims(state: State) -> list[Finding]:
    try:
        with Memory(state, create=False) as memory:
            found = Counter(each.known_by for thing in claimed_things(memory) for each in thing.examples)
    except PerceptError as error:
        # The other databases have checks of their own.
        advice = "The next watch sets a damaged one aside. Then claim your things again"
        return [fault_from(Topic.DATABASE, None, error, advice)] if error.file == state.appearances else []
    return [
        Finding(
            *(Level.WARNING, Topic.MEMORY, None),
            f"claims that {problem} ({counted(found[kind], 'example')})",
            f"{advice}. See: percept claims",
        )
        for kind, (problem, advice) in (_PROBLEMS if dino.is_installed() else _WITHOUT_MODEL).items()
        if found[kind]
    ]
