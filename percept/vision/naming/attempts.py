"""Decides when an entity is worth another call of the naming model. None gets more than a few."""

from __future__ import annotations

import math
from dataclasses import dataclass

from percept.core.inputs import NamingDoubt
from percept.sources.base import Image
from percept.vision.naming.views import View

WAITS = (1.0, 2.0, 4.0, 8.0, 60.0, 600.0, 3600.0)
"""Seconds from each call to the next, while the answer is open. The last ones are for a change of light."""
MOST_CALLS = len(WAITS) + 1
QUICK_CALLS = 4
"""After this many, an answer that only fails to find the site's labels is taken as a no."""
CHECK_EVERY = 0.5
"""Seconds between two checks of whether the view has become worth a call."""
GROWN = 2.0
"""How many times as large a thing must have become for a settled answer to be checked."""


@dataclass(slots=True)
class Attempts:
    """The calls made for one entity."""

    calls: int = 0
    settled: bool = False
    under_way: bool = False
    doubt: NamingDoubt | None = None
    """What the core was last told, where the model was not asked."""
    _asked_at: float = -math.inf
    _checked_at: float = -math.inf
    _thumbnail: Image | None = None
    _size: int = 0
    _had_best_view: bool = False

    def may_check(self, t: float) -> bool:
        """Whether to cut a view now. A yes counts as a check."""
        if self.under_way or self.calls >= MOST_CALLS or t - self._checked_at < CHECK_EVERY:
            return False
        self._checked_at = t
        return True

    def is_worth_call(self, t: float, view: View, *, at_rest: bool) -> bool:
        """`at_rest` says that the thing stands still, with nothing else in its crop."""
        if self._thumbnail is None or (at_rest and not self._had_best_view):
            return True
        if self.settled:
            return view.size >= GROWN * self._size
        return t - self._asked_at >= WAITS[self.calls - 1] - 0.01 and view.differs_from(self._thumbnail)

    def note_call(self, t: float, view: View, *, at_rest: bool) -> None:
        self.calls, self.under_way, self.doubt = self.calls + 1, True, None
        self._asked_at, self._thumbnail, self._size, self._had_best_view = (
            t,
            view.thumbnail,
            view.size,
            at_rest,
        )

    def note_failure(self) -> None:
        """Lets the same view be tried again."""
        self.under_way, self._thumbnail = False, None
        self._checked_at = self._asked_at + WAITS[min(self.calls, len(WAITS)) - 1]
