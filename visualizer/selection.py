"""Which incidents a request means. The feed and the report both choose theirs here, so that they agree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends

from evidence.handles import episode_prefix, siblings
from percept.common.ids import derive_id
from percept.store.history import EVERYTHING, Filter, History
from visualizer.viewed_state import ViewedState
from visualizer.web import QueryFilter

MarkChoice = Literal["", "useful", "false_alarm", "none"]


@dataclass(frozen=True)
class IncidentSelection:
    """The filters, and the tests that are not about an incident's own fields. All of them must hold."""

    filters: Filter = EVERYTHING
    mark: MarkChoice = ""
    pinned: bool = False
    incident: str = ""
    visit: str = ""

    @property
    def is_named(self) -> bool:
        """Whether it names one incident or one visit."""
        return bool(self.incident or self.visit)

    @property
    def is_filters_alone(self) -> bool:
        return not (self.mark or self.pinned or self.is_named)

    def ids(self, viewed: ViewedState, history: History) -> tuple[list[str] | None, list[str] | None]:
        """Returns the ids to keep and those to leave out, as `History.page` takes them."""
        marked = (
            {each.id for each in viewed.marks.all() if self.mark in (each.mark, "none")}
            if self.mark
            else set()
        )
        kept = [marked] if self.mark not in ("", "none") else []
        if self.pinned:
            kept.append(_pinned_ids(viewed, history))
        if self.incident:
            kept.append({self.incident})
        if self.visit:
            kept.append({each.id for each in history.of_visit(self.visit)})
        return list(set.intersection(*kept)) if kept else None, list(marked) if self.mark == "none" else None


def _pinned_ids(viewed: ViewedState, history: History) -> set[str]:
    with viewed.state.read_evidence() as store:
        pins = store.pinned()
    ids = {derive_id("inc", pin.episode) for pin in pins if pin.episode}
    # A rebuilt index knows a pin only by its handles, which takes a pass over all incidents.
    if unnamed := {siblings(each)[0] for pin in pins if not pin.episode for each in pin.handles.values()}:
        ids |= {id for id, episode in history.incident_episodes() if episode_prefix(episode) in unnamed}
    return ids


async def _query_selection(
    filters: QueryFilter, mark: MarkChoice = "", pinned: bool = False, incident: str = "", visit: str = ""
) -> IncidentSelection:
    return IncidentSelection(filters, mark, pinned, incident, visit)


QuerySelection = Annotated[IncidentSelection, Depends(_query_selection)]
