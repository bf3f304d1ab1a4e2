"""Erases the views and the kept pictures of someone, along with their evidence or their facts."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from percept.appearance.marked import delete_marked
from percept.appearance.series import sighting_numbers
from percept.appearance.sightings import as_json, writing
from percept.common.times import from_rfc3339
from percept.store.history import History
from percept.store.state import State

_LISTED = "IN (SELECT value FROM json_each(?1))"


def erase_episodes(state: State, episodes: Iterable[str]) -> None:
    """Erases the sighting of each episode's subject, and what was kept of it as a false alarm."""
    if not state.appearances.exists():
        return
    with History(state) as history, writing(state, erasing=True) as sightings:
        for episode in filter(None, map(history.episode, episodes)):
            delete_marked(sightings, [episode.incident or ""])
            incident = history.incident(episode.incident or "")
            run = history.run_of(episode.incident or "")
            for at in from_rfc3339(episode.at), *([incident.epoch] if incident else ()):
                for sighting in sightings.named(episode.camera, episode.subject or "", at):
                    # An episode without an incident names no run, so all that may be its subject go.
                    if run is None or sighting.run in (run, episode.incident):
                        sightings.delete("number = ?", sighting.number)


def erase_subjects(state: State, names: Collection[str]) -> int:
    """Erases the sightings of the entities and appearances with these names, and returns how many."""
    if not state.appearances.exists():
        return 0
    with writing(state, erasing=True) as sightings:
        symbols, numbers = as_json(list(names)), as_json(list(sighting_numbers(sightings, names).values()))
        sightings.db.execute(f"DELETE FROM marked WHERE subject {_LISTED}", (symbols,))
        by_symbol = sightings.delete(f"subject {_LISTED}", symbols)
        return by_symbol + sightings.delete(f"number {_LISTED} OR link {_LISTED}", numbers)
