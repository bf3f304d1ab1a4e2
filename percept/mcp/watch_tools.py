"""The tools that read what the watch stored. Agents are shown each tool's docstring, name and arguments."""

import base64
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import msgspec
from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent
from pydantic import Field

from evidence import Artifact
from percept.common.errors import InputError, suggest
from percept.core.incidents import Incident, surprise_field
from percept.explain.why import explain_stored_incident
from percept.explain.why.request import explain_typed_time, watched_cameras
from percept.mcp.shared import (
    MOST_CHARACTERS,
    Camera,
    Limit,
    Name,
    Result,
    Since,
    Until,
    period,
    within_budget,
)
from percept.memory.coverage import Coverage, coverage
from percept.memory.memory import FactFilter, Memory, json_text
from percept.memory.search.read_log import Caller, is_specific, log_lookup, log_records, with_filters
from percept.store.history import Filter, History
from percept.store.state import State

LARGEST_PICTURE = 3 * 2**20
MOST_BLIND_PERIODS = 20


def covered(memory: Memory, within: FactFilter) -> Result:
    """Return the coverage that goes with an empty result. The future is not counted as blind."""
    now = memory.clock()
    until = now if within.until is None else min(within.until, now)
    cameras = [within.camera] if within.camera else []
    return with_coverage(coverage(memory.state, within.since, until, cameras, within.zone, tz=memory.tz))


def with_coverage(found: Coverage) -> Result:
    """Return the coverage as a result's field, with its latest blind periods and their number."""
    document = found.to_json()
    periods = document["blind"]
    return {"coverage": document | {"blind": periods[-MOST_BLIND_PERIODS:], "blind_spells": len(periods)}}


@dataclass(frozen=True)
class WatchTools:
    """Each public method is one tool."""

    state: State
    allow_pixels: bool

    def incidents(
        self,
        since: Since = None,
        until: Until = None,
        camera: Camera = None,
        goal: Annotated[Name | None, Field(description="Only this goal, such as camera_lost.")] = None,
        subject: Annotated[Name | None, Field(description="Only this entity, such as person-3.")] = None,
        label: Annotated[Name | None, Field(description="Only this label, such as person.")] = None,
        limit: Limit = 20,
    ) -> Result:
        """The alerts that the watch raised, newest first, each with its evidence handles. An empty result
        carries the cameras' coverage of that time."""
        with Memory(self.state) as memory:
            start, end = period(memory, since, until)
            wanted = Filter(camera, goal, subject, label, start, end, limit + 1)
            with History(self.state) as history:
                found = list(history.incidents(wanted))
                if not found:
                    _require_known("camera", camera, [each.camera for each in history.cameras()])
                    _require_known("goal", goal, history.goals())
            kept = within_budget(
                [each.to_json() | surprise_field(each.surprise) for each in reversed(found)], limit
            )
            result = {"incidents": kept, "more": len(found) > len(kept)}
            query = with_filters(
                "incidents", camera=camera, goal=goal, subject=subject, label=label, since=since, until=until
            )
            # Listing the latest recalls no episode, but the guard must still see that the agent looked.
            log_records(self.state, Caller.AGENT, query, [each["id"] for each in kept if is_specific(wanted)])
            return result if found else result | covered(memory, FactFilter(start, end, camera))

    def why(
        self,
        incident: Annotated[Name | None, Field(description="An inc_ id, to learn why it fired.")] = None,
        at: Annotated[
            Name | None, Field(description="Or a time: 14:02, RFC 3339, or seconds into a recording.")
        ] = None,
        camera: Annotated[Name | None, Field(description="With `at`, if there are several.")] = None,
        goal: Annotated[Name | None, Field(description="With `at`, if there are several.")] = None,
    ) -> Result:
        """Explains why an incident fired, or why a goal stayed silent at some time, and names the setting
        that decided it. Give either `incident` or `at`."""
        with Memory(self.state) as memory:
            if incident and not at:
                explanation = explain_stored_incident(self.state, self._incident(incident))
            elif at and not incident:
                explanation = explain_typed_time(
                    self.state, watched_cameras(self.state), camera, goal, at, memory.clock()
                )
            else:
                raise InputError("give either an incident's id, or a time as `at`")
        about = explanation.incident or (explanation.episode and explanation.episode.id) or incident
        log_lookup(self.state, Caller.AGENT, about or with_filters("why", at=at, camera=camera, goal=goal))
        return dict(msgspec.to_builtins(explanation))

    def evidence(
        self, handle: Annotated[Name, Field(description="An ev_ handle, or an incident's id.")]
    ) -> CallToolResult:
        """The picture or the path behind an incident. Otherwise `failure` is expired, unavailable, corrupt,
        or denied where the user has not allowed pictures. A clip is described, and not sent."""
        handle = handle.strip()
        if handle.startswith("inc_"):
            handle = next(iter(self._incident(handle).evidence), handle)
        with closing(self.state.read_evidence()) as store:
            found = store.get(handle, pixels=self.allow_pixels)
        document: Result = found.to_json()
        pictures: list[ContentBlock] = []
        if isinstance(found, Artifact):
            kind, size = found.media_type, len(found.data)
            if kind.startswith("image/") and size <= LARGEST_PICTURE:
                pictures.append(ImageContent(data=base64.b64encode(found.data).decode(), mime_type=kind))
            elif kind.startswith(("application/json", "text/")) and size <= MOST_CHARACTERS:
                document["content"] = found.data.decode(errors="replace")
            else:
                document["not_sent"] = (
                    f"Too large, or a clip. A person can run: percept evidence {handle} --out ."
                )
        Memory(self.state).close()  # The log is in the memory, which may not exist yet.
        log_lookup(self.state, Caller.AGENT, handle)
        return CallToolResult(
            content=[TextContent(text=json_text(document)), *pictures], structured_content=document
        )

    def _incident(self, name: str) -> Incident:
        with History(self.state) as history:
            if found := history.incident(name.strip().casefold()):
                return found
        raise InputError(f"there is no incident '{name}'", hint="The tool incidents lists them")


def _require_known(what: str, name: str | None, known: list[str]) -> None:
    """Refuse an unknown camera or goal, since an empty result would suggest that nothing happened."""
    if name and known and name.casefold() not in map(str.casefold, known):
        raise InputError(f"there is no {what} '{name}'", hint=suggest(name, known))
