"""The tool that searches stored pictures. Agents are shown its docstring, name and arguments."""

from typing import Annotated

from pydantic import Field

from percept.find.background import BackgroundFinder
from percept.find.queries import LONGEST_DESCRIPTION, FindQuery, Scope, Suggestion
from percept.mcp.shared import Camera, Limit, Name, Result, Since, Until, period
from percept.memory.memory import Memory
from percept.memory.search.read_log import Caller, log_records, with_filters
from percept.store.state import State

WAIT = 20.0
"""Seconds, well within the time after which clients give up on a call."""
_SUGGESTIONS = "These are suggestions, not facts. Only a picture can confirm one."
_SHOWN = "id", "camera", "at", "goal", "subject", "recording", "score", "poor", "picture"


class FindTool:
    """Holds the searches that go on between calls."""

    def __init__(self, state: State) -> None:
        self._state, self._finder = state, BackgroundFinder(state)

    def find(
        self,
        description: Annotated[
            str | None,
            Field(max_length=LONGEST_DESCRIPTION, description="What is seen, in English: 'a red car'."),
        ] = None,
        like: Annotated[Name | None, Field(description="Or an inc_ id, to find its subject again.")] = None,
        camera: Camera = None,
        since: Since = None,
        until: Until = None,
        limit: Limit = 5,
    ) -> Result:
        """Ranks incidents by how well their pictures fit a description, or look like another incident's.
        The matches are suggestions: say "may be", and that a `poor` one is probably something else. While
        the result has `progress`, the model or the index is not ready, and a later call finds more."""
        with Memory(self._state) as memory:
            scope = Scope(camera, *period(memory, since, until))
        like = like and like.strip().casefold()
        found, progress = self._finder.ask(FindQuery(description, like, scope, limit), WAIT)
        query = with_filters("find", text=description, like=like, camera=camera, since=since, until=until)
        log_records(self._state, Caller.AGENT, query, [m.incident.id for m in found.matches if not m.poor])
        result = {
            "matches": list(map(_short, found.matches)),
            "searched": found.searched,
            "note": " ".join([_SUGGESTIONS, *found.caveats()]),
        }
        return result | ({"progress": progress.words} if progress else {})


def _short(match: Suggestion) -> Result:
    document = match.to_json()
    return {name: document[name] for name in _SHOWN if document[name] is not None}
