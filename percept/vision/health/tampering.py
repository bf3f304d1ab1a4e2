"""Detects a covered or moved camera, from mismatches with the reference view that last."""

from __future__ import annotations

from percept.core.inputs import CameraFault
from percept.vision.health.pattern import ViewPattern
from percept.vision.health.reference import RECOGNISED, ReferenceView, ViewMatch

COVERED_SECONDS = 6.0
"""Longer than a camera takes to switch to infrared, or a lorry to pass."""
MOVED_SECONDS = 7.0
RECOVERY_SECONDS = 1.0
ACCEPT_SECONDS = 300.0
"""After this long in a new place, the new view is the camera's own."""

_HIDDEN = {
    ViewMatch.BLANK: "the picture has lost its detail: the lens may be covered, or all light has gone",
    ViewMatch.BLURRED: "the picture has become blurred: the lens may be smeared or out of focus",
}
_ELSEWHERE = {
    ViewMatch.SHIFTED: "the view has shifted: zones and lines may no longer fit",
    ViewMatch.OTHER: "the camera shows a different view: zones and lines may no longer fit",
}


class _Streak:
    """Times how long a condition has held at every sample, counted from the first."""

    def __init__(self) -> None:
        self._seconds: float | None = None

    def reaches(self, limit: float, holds: bool, seconds: float) -> bool:
        self._seconds = None if not holds else 0.0 if self._seconds is None else self._seconds + seconds
        return self._seconds is not None and self._seconds >= limit


class TamperDetector:
    """Keeps the reference view, and the set of covered and moved faults that are open."""

    def __init__(self, faults: set[CameraFault]) -> None:
        self.faults = faults
        self.details: dict[CameraFault, str] = {}
        """Why each fault last began or ended."""
        self.reference: ReferenceView | None = None
        self._other: ViewPattern | None = None
        self._in_place = False
        self._hidden, self._clear, self._away, self._back, self._stayed = (_Streak() for _ in range(5))

    @property
    def at_ease(self) -> bool:
        """Whether the last sample showed the usual view, and no fault is open or about to be."""
        return self._in_place and not self.faults and self.reference is not None and self.reference.trusted

    def interrupt(self) -> None:
        """Stops trusting the reference after a gap, since night may have fallen meanwhile."""
        if self.reference:
            self.reference.seen_for = 0.0

    def update(self, now: ViewPattern, seconds: float) -> None:
        reference = self.reference
        if reference is None or reference.view.pattern.shape != now.pattern.shape or reference.view.blank:
            self._adopt(now)
            return
        match = reference.compare(now)
        self._in_place = match is ViewMatch.SAME
        believable = reference.trusted or (reference.established and match is ViewMatch.SHIFTED)
        if match in (ViewMatch.SAME, ViewMatch.PARTIAL):
            if not self.faults:
                reference.learn(now, seconds)
        elif not believable and not self.faults:
            self._adopt(now)
            return
        self._check_cover(match, seconds)
        self._check_place(match, now, seconds)

    def _check_cover(self, match: ViewMatch, seconds: float) -> None:
        if self._hidden.reaches(COVERED_SECONDS, match in _HIDDEN, seconds):
            self._set(CameraFault.COVERED, True, _HIDDEN[match])
        if self._clear.reaches(RECOVERY_SECONDS, match not in _HIDDEN, seconds):
            self._set(CameraFault.COVERED, False, "the picture is back")

    def _check_place(self, match: ViewMatch, now: ViewPattern, seconds: float) -> None:
        # A camera in a new place shows one view. A shaking one, or a crowd at the lens, shows many.
        steady = match in _ELSEWHERE and self._other is not None and self._other.share_in(now) >= RECOGNISED
        if not steady:
            self._other = now if match in _ELSEWHERE else None
        if self._away.reaches(MOVED_SECONDS - seconds, steady, seconds):
            self._set(CameraFault.MOVED, True, _ELSEWHERE[match])
        if self._back.reaches(2 * RECOVERY_SECONDS, match is ViewMatch.SAME, seconds):
            self._set(CameraFault.MOVED, False, "the view is back in its place")
        in_sight = match not in _HIDDEN and not now.blank
        if self._stayed.reaches(ACCEPT_SECONDS, CameraFault.MOVED in self.faults and in_sight, seconds):
            self._adopt(now)

    def _adopt(self, now: ViewPattern) -> None:
        """Makes this view the reference and ends both faults, unless it is blank."""
        if now.blank:
            return
        self.reference, self._other = ReferenceView(now), None
        self._hidden, self._away = _Streak(), _Streak()
        self._set(CameraFault.COVERED, False, "the picture is back")
        self._set(CameraFault.MOVED, False, "the new view is taken as the usual one: check zones and lines")

    def _set(self, fault: CameraFault, present: bool, detail: str) -> None:
        if present != (fault in self.faults):
            self.faults ^= {fault}
            self.details[fault] = detail
