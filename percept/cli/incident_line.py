"""The line that is printed for an incident."""

from __future__ import annotations

from datetime import tzinfo
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from percept.core.incidents import Incident


def incident_line(incident: Incident, *, recorded: bool, tz: tzinfo) -> str:
    """Describes an incident in one line, timed by its position if it is in a recording."""
    from percept.common.times import format_time
    from percept.core.incidents import surprise_remark

    minutes, tenths = divmod(
        round((incident.t if incident.recording_t is None else incident.recording_t) * 10), 600
    )
    when = (
        f"{minutes:3}:{tenths / 10:04.1f}"
        if recorded and 0 <= minutes < 10_000
        else format_time(incident.epoch, tz)
    )
    what = " ".join(part for part in (incident.subject, incident.verdict.reason) if part)
    if said := surprise_remark(incident.surprise):
        what += f" ({said})"
    return "  ".join(
        (when, incident.recording or incident.camera, f"{incident.goal}: {what}", *incident.evidence[:1])
    )
