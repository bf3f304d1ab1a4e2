"""Says whether what is asserted of a name can still reach anything that a camera will see."""

from __future__ import annotations

from enum import StrEnum

from percept.memory.facts import Fact
from percept.store.history import History
from percept.store.previews import Previews
from percept.store.state import State


class Lapse(StrEnum):
    """Why an assertion can silence nothing, whatever the goals say."""

    LEFT = "left"
    """The entity has gone, and gets another name if it comes back."""
    WATCH_ENDED = "watch_ended"
    """The appearance's name held in one run of one camera, which will not go on."""


def lapse_of(state: State, symbol: str, camera: str | None, run: str | None, *, stored: bool) -> Lapse | None:
    """`stored` says that the entity is on record, so that having no stay does not mean that it is new."""
    if not (camera and run):
        return None
    with History(state) as history:
        status = next((each for each in history.cameras() if each.camera == camera), None)
        in_view = history.is_in_view(camera, run, symbol)
    preview = Previews(state).latest(camera)
    is_watched = state.is_watched() and not (preview and preview.ended)
    goes_on = status is not None and status.run == run and (status.resumable or is_watched)
    if symbol.startswith("look-"):
        return None if goes_on else Lapse.WATCH_ENDED
    return None if goes_on and (not stored if in_view is None else in_view) else Lapse.LEFT


def lapse_of_fact(state: State, fact: Fact) -> Lapse | None:
    symbol = fact.details.get("symbol")
    return lapse_of(state, symbol, fact.camera, fact.details.get("run"), stored=True) if symbol else None
