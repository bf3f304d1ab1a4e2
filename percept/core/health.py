"""Turns camera faults into episodes, which fire when they open and end on recovery."""

from __future__ import annotations

from percept.common.ids import derive_id
from percept.common.times import rfc3339
from percept.core.episodes import EPSILON, EndReason, EpisodeLog
from percept.core.gate import Answer, Verdict
from percept.core.headlines import FAULTS
from percept.core.incidents import Incident
from percept.core.inputs import Blind, BlindCause, CameraFault, HealthChange
from percept.core.records import Fired

LOST_AFTER = 5.0
"""Seconds without a connection before `camera_lost` fires. A shorter outage is only blind time."""


class CameraHealth:
    """Keeps the episodes of one camera's faults."""

    def __init__(self, camera: str, log: EpisodeLog) -> None:
        self._camera, self._log = camera, log
        self.down_since: float | None = None

    @property
    def faults(self) -> tuple[CameraFault, ...]:
        return tuple(fault for fault in CameraFault if self._log.ongoing(fault.value, None))

    @property
    def sees(self) -> bool:
        """Whether pictures come that show the scene. A camera that was moved still sees."""
        return self.down_since is None and set(self.faults) <= {CameraFault.MOVED}

    def blind(self, blind: Blind, since: float, origin: float) -> list[Fired]:
        if blind.cause is not BlindCause.LINK_LOST:
            self.down_since = None
            return []
        self.down_since = since if self.down_since is None else self.down_since
        if blind.t - self.down_since < LOST_AFTER - EPSILON:
            return []
        return self._holds(CameraFault.LOST, blind.t, self.down_since, blind.detail or "no picture", origin)

    def frame_came(self, t: float) -> None:
        self.down_since = None
        if self._log.ongoing(CameraFault.LOST.value, None):
            self._recovered(CameraFault.LOST, t)

    def change(self, health: HealthChange, origin: float) -> list[Fired]:
        if health.present:
            return self._holds(health.fault, health.t, health.t, health.detail, origin)
        if self._log.ongoing(health.fault.value, None):
            self._recovered(health.fault, health.t)
        return []

    def _recovered(self, fault: CameraFault, t: float) -> None:
        self._log.hold(fault.value, None, t)
        self._log.end(fault.value, None, t, EndReason.RECOVERED)

    def _holds(self, fault: CameraFault, t: float, since: float, reason: str, origin: float) -> list[Fired]:
        known = self._log.ongoing(fault.value, None)
        episode = self._log.hold(fault.value, None, t, since=since)
        if known:
            return []
        when = round(t, 3), rfc3339(origin + t)
        verdict = Verdict(Answer.YES, 1.0, reason)
        about = self._camera, fault.value, None, None
        incident_id, said = derive_id("inc", episode.id), FAULTS[fault]
        return [Fired(t, Incident(incident_id, *about, *when, None, episode.id, verdict, headline=said))]
