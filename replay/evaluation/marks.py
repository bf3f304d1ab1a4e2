"""Turns the marks that people gave in the visualizer into labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from percept.common.times import from_rfc3339
from percept.memory.marks import Mark, MarkedIncident
from replay.evaluation.labels import Label, LabelKind
from replay.evaluation.trace_summary import Footage, TraceSummary

_SAME_START = 0.002
"""Recordings that start within this many seconds are the same. An incident's `at` is rounded to 1 ms."""


def label_of(marked: MarkedIncident) -> Label:
    """Returns a required label for a useful incident, and an unwanted one for a false alarm."""
    kind = LabelKind.REQUIRED if marked.mark is Mark.USEFUL else LabelKind.UNWANTED
    return Label(marked.goal, marked.t, marked.t, camera=marked.camera, box=marked.box, kind=kind)


def labels_for_footage(
    summary: TraceSummary, marks: Sequence[MarkedIncident], stored: Mapping[tuple[str, str], float]
) -> list[Label]:
    """Returns labels for the marks that are about this footage.

    Every recording's `t` starts at 0, so a recording is identified by when it began. `stored` holds the start
    that the state keeps for each camera and run.
    """
    origins = {key: {each.origin, stored.get(key, each.origin)} for key, each in summary.footage.items()}
    for marked in marks:
        if fired := summary.fired_incidents.get(marked.id):
            origins.get((marked.camera, fired.run), set()).add(round(_origin_of(marked), 3))
    return [
        replace(label_of(marked), run=footage.run)
        for key, footage in summary.footage.items()
        for marked in marks
        if marked.camera == footage.camera and _is_about(marked, footage, origins[key])
    ]


def _origin_of(marked: MarkedIncident) -> float:
    return from_rfc3339(marked.at) - marked.t


def _is_about(marked: MarkedIncident, footage: Footage, origins: set[float]) -> bool:
    if not footage.first <= marked.t <= footage.last:
        return False
    # A live camera's clock never starts again, though the wall clock may have been set meanwhile.
    tolerance = 3600.0 if footage.live else _SAME_START
    return any(abs(_origin_of(marked) - origin) <= tolerance for origin in origins)
