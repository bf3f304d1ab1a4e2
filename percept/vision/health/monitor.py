"""Samples a camera's frames, and reports when a picture fault begins or ends."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import cv2

from percept.common.geometry import Polygon
from percept.core.inputs import CameraFault, HealthChange
from percept.sources.base import Frame
from percept.vision.health.freezing import FROZEN_SECONDS, FreezeDetector
from percept.vision.health.pattern import ViewPattern, watched_part
from percept.vision.health.reference import ReferenceView
from percept.vision.health.tampering import TamperDetector
from percept.vision.motion.canvas import Pixels
from percept.vision.motion.change_gate import THUMBNAIL

SAMPLE_SECONDS = 0.49
LONGEST_STEP = 5.0
"""One sample counts for no more than this many seconds, however long the gap before it."""
SAME_LEVELS = 0.5
"""A sample that differs by less, on average, from the last one compared would compare just as that did."""
RECOMPARE_SECONDS = 2.0
"""Even such a sample is compared after this long, so that the reference goes on learning."""
BREAK_SECONDS = 60.0
"""After a longer gap, a loss of the view is not known to be sudden."""

_FREEZE_DETAILS = {
    True: f"the picture has been exactly the same for {FROZEN_SECONDS:.0f} s",
    False: "the picture is changing again",
}


class PictureHealth:
    """Checks one fixed camera's frames, given in order of time.

    `faults` are those still open from before a restart. They end once they no longer hold.
    """

    def __init__(
        self, *, live: bool, ignore: Sequence[Polygon] = (), faults: Collection[CameraFault] = ()
    ) -> None:
        self._live, self._ignore = live, tuple(ignore)
        self._faults = frozenset(faults) - {CameraFault.LOST}
        self._freezing = FreezeDetector(live and CameraFault.FROZEN in faults)
        self._tampering = TamperDetector({CameraFault.COVERED, CameraFault.MOVED}.intersection(faults))
        self._sampled_at: float | None = None
        self._compared: Pixels | None = None
        self._uncompared = 0.0
        self._blank = False
        self._watched: tuple[tuple[int, ...], Pixels] | None = None

    @property
    def faults(self) -> frozenset[CameraFault]:
        return self._faults

    def check(self, frame: Frame) -> list[HealthChange]:
        """Returns the faults that end or begin with this frame."""
        gap = 0.0 if self._sampled_at is None else frame.t - self._sampled_at
        due = self._sampled_at is None or not 0 <= gap < SAMPLE_SECONDS
        if self._live and (due or self._freezing.calm):
            self._freezing.note(frame.t, frame.bgr(longest=THUMBNAIL))
        if not due:
            return []
        self._sampled_at = frame.t
        if gap > BREAK_SECONDS:
            self._tampering.interrupt()
        self._update(frame.bgr(longest=THUMBNAIL), min(max(gap, 0.0), LONGEST_STEP))
        before = self._faults
        now = self._faults = frozenset(
            self._tampering.faults | ({CameraFault.FROZEN} if self._freezing.frozen else set())
        )
        details = self._tampering.details | {CameraFault.FROZEN: _FREEZE_DETAILS[self._freezing.frozen]}
        changed = [*sorted(before - now), *sorted(now - before)]
        return [HealthChange(frame.t, fault, fault in now, details[fault]) for fault in changed]

    def checkpoint(self) -> bytes:
        """Returns the reference view, for `restore` after a restart. It is empty while there is none."""
        reference = self._tampering.reference
        return reference.to_bytes() if reference and reference.established else b""

    def restore(self, data: bytes) -> None:
        """Loads a checkpoint. One that is damaged, of another kind or of a newer version is ignored."""
        self._tampering.reference = ReferenceView.from_bytes(data) or self._tampering.reference

    def _update(self, image: Pixels, seconds: float) -> None:
        unchanged = self._tampering.at_ease and _alike(image, self._compared)
        self._uncompared = seconds + (self._uncompared if unchanged else 0.0)
        if not unchanged or self._uncompared >= RECOMPARE_SECONDS:
            self._compare(image)
        if self._live:
            self._freezing.update(
                image, seconds, self._blank or CameraFault.COVERED in self._tampering.faults
            )

    def _compare(self, image: Pixels) -> None:
        if self._watched is None or self._watched[0] != image.shape:
            self._watched = image.shape, watched_part(self._ignore, image.shape[:2])
        view = ViewPattern.of(image, self._watched[1])
        self._tampering.update(view, self._uncompared)
        self._compared, self._uncompared, self._blank = image, 0.0, view.blank


def _alike(image: Pixels, other: Pixels | None) -> bool:
    if other is None or other.shape != image.shape:
        return False
    return cv2.norm(image, other, cv2.NORM_L1) < SAME_LEVELS * image.size
