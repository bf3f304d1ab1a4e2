"""A covered or moved camera: verdicts that have lasted."""

from __future__ import annotations

from percept.inputs import Fault
from percept.vision.health.reference import PLAIN, Reference, Verdict
from percept.vision.health.view import View

COVERED_SECONDS = 6.0
"""Longer than a camera takes to switch to infrared, or a lorry to pass."""
MOVED_SECONDS = 7.0
RECOVERY_SECONDS = 1.0
ACCEPT_SECONDS = 300.0
"""After this long in a new place, the new view is the camera's own."""

_HIDDEN = {
    Verdict.BLANK: "the picture has lost its detail: the lens may be covered, or all light has gone",
    Verdict.BLURRED: "the picture has become blurred: the lens may be smeared or out of focus",
}
_ELSEWHERE = {
    Verdict.SHIFTED: "the view has shifted: zones and lines may no longer fit",
    Verdict.OTHER: "the camera shows a different view: zones and lines may no longer fit",
}


class _Lasting:
    """For how long something has held at every look, counted from the first."""

    def __init__(self) -> None:
        self._seconds: float | None = None

    def reaches(self, limit: float, holds: bool, seconds: float) -> bool:
        self._seconds = None if not holds else 0.0 if self._seconds is None else self._seconds + seconds
        return self._seconds is not None and self._seconds >= limit


class Tampering:
    def __init__(self, faults: set[Fault]) -> None:
        self.faults = faults
        self.details: dict[Fault, str] = {}
        """Why each fault last began or ended."""
        self.reference: Reference | None = None
        self._other: View | None = None
        self._hidden, self._clear, self._away, self._back, self._stayed = (_Lasting() for _ in range(5))

    def interrupt(self) -> None:
        """Night may have fallen while nothing was seen."""
        if self.reference:
            self.reference.seen_for = 0.0

    def look(self, now: View, seconds: float) -> None:
        reference = self.reference
        if reference is None or reference.view.pattern.shape != now.pattern.shape or reference.view.blank:
            self._adopt(now)
            return
        verdict = reference.judge(now)
        believable = reference.trusted or (reference.established and verdict is Verdict.SHIFTED)
        if verdict in (Verdict.SAME, Verdict.GLIMPSED):
            if not self.faults:
                reference.learn(now, seconds)
        elif not believable and not self.faults:
            self._adopt(now)
            return
        self._check_cover(verdict, seconds)
        self._check_place(verdict, now, seconds)

    def _check_cover(self, verdict: Verdict, seconds: float) -> None:
        if self._hidden.reaches(COVERED_SECONDS, verdict in _HIDDEN, seconds):
            self._set(Fault.COVERED, True, _HIDDEN[verdict])
        if self._clear.reaches(RECOVERY_SECONDS, verdict not in _HIDDEN, seconds):
            self._set(Fault.COVERED, False, "the picture is back")

    def _check_place(self, verdict: Verdict, now: View, seconds: float) -> None:
        # A camera in a new place shows one view. A shaking one, or a crowd at the lens, shows many.
        steady = verdict in _ELSEWHERE and self._other is not None and self._other.share_in(now) >= PLAIN
        if not steady:
            self._other = now if verdict in _ELSEWHERE else None
        if self._away.reaches(MOVED_SECONDS - seconds, steady, seconds):
            self._set(Fault.MOVED, True, _ELSEWHERE[verdict])
        if self._back.reaches(2 * RECOVERY_SECONDS, verdict is Verdict.SAME, seconds):
            self._set(Fault.MOVED, False, "the view is back in its place")
        in_sight = verdict not in _HIDDEN and not now.blank
        if self._stayed.reaches(ACCEPT_SECONDS, Fault.MOVED in self.faults and in_sight, seconds):
            self._adopt(now)

    def _adopt(self, now: View) -> None:
        if now.blank:
            return
        self.reference, self._other = Reference(now), None
        self._hidden, self._away = _Lasting(), _Lasting()
        self._set(Fault.COVERED, False, "the picture is back")
        self._set(Fault.MOVED, False, "the new view is taken as the usual one: check zones and lines")

    def _set(self, fault: Fault, present: bool, detail: str) -> None:
        if present != (fault in self.faults):
            self.faults ^= {fault}
            self.details[fault] = detail
