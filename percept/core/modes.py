"""Works out the site's mode at any moment, from what was last set and from the schedule."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from msgspec import Struct

from percept.core.schedule import Recurrence

AWAY = "away"
DEFAULT_MODES = ("home", AWAY, "night")
_WEEK = 7 * 86400.0
_LOOK_BACK = 4 * _WEEK
"""How far back the schedule is followed. It repeats each week, so earlier switches change nothing."""


class ModeSwitch(Struct, frozen=True):
    """One line of the schedule."""

    to: str
    at: Recurrence
    only_from: tuple[str, ...] = ()
    """The modes that it ends. Empty means any."""


class ModeRules(Struct, frozen=True):
    """What a config says of the modes."""

    names: tuple[str, ...] = DEFAULT_MODES
    delays: dict[str, float] = {}
    """The seconds after which a mode that a person chooses takes effect."""
    switches: tuple[ModeSwitch, ...] = ()

    @property
    def first(self) -> str:
        return next((name for name in self.names if name.casefold() == AWAY), self.names[0])


class ModeSetting(Struct, frozen=True):
    """A mode that was chosen."""

    mode: str
    at: float
    """When it takes effect, which with a delay is after it was chosen."""
    actor: str


class ModeSpan(NamedTuple):
    """The mode at some moment, and the next change that is planned."""

    mode: str
    since: float | None = None
    actor: str | None = None
    until: float = inf
    next: str | None = None


class SiteModes(Struct, frozen=True):
    """All that decides the site's mode."""

    rules: ModeRules = ModeRules()
    setting: ModeSetting | None = None
    delayed: ModeSetting | None = None
    """A later choice. Until it takes effect, the schedule carries `setting` on."""

    def at(self, epoch: float, *, recorded: bool = False) -> ModeSpan:
        """Returns the mode at a moment. An earlier `recorded` one gets the mode that is set, as scheduled."""
        modes = self.settled(inf if recorded else epoch)
        span, delayed = modes._scheduled(epoch, recorded), modes.delayed
        if delayed and delayed.at <= span.until:
            return span._replace(until=delayed.at, next=delayed.mode)
        return span

    def settled(self, epoch: float) -> SiteModes:
        """Returns the modes with the delayed choice in force, if its time has come."""
        return SiteModes(self.rules, self.delayed) if self.delayed and self.delayed.at <= epoch else self

    def _scheduled(self, epoch: float, recorded: bool) -> ModeSpan:
        span, since, setting = ModeSpan(self.rules.first), epoch - _LOOK_BACK, self.setting
        if setting and epoch >= setting.at:
            span, since = ModeSpan(setting.mode, setting.at, setting.actor), max(since, setting.at)
        elif setting and recorded:
            span = ModeSpan(setting.mode)
        elif setting:
            # The clock has been set back, or is behind that of whoever chose.
            return ModeSpan(setting.mode, setting.at, setting.actor, until=setting.at)
        moments = sorted(
            (moment, line)
            for line, switch in enumerate(self.rules.switches)
            for moment in switch.at.between(since, epoch + _WEEK)
        )
        for moment, line in moments:
            switch = self.rules.switches[line]
            if switch.to != span.mode and span.mode in (switch.only_from or self.rules.names):
                if moment > epoch:
                    return span._replace(until=moment, next=switch.to)
                span = ModeSpan(switch.to, moment, "schedule")
        return span


class ModeTracker:
    """Gives the mode frame after frame, and works it out again only when it may have changed."""

    def __init__(self, *, recorded: bool = False) -> None:
        self._recorded = recorded
        self._modes: SiteModes | None = None
        self._mode, self._since, self._until = AWAY, inf, -inf

    def mode(self, modes: SiteModes, epoch: float) -> str:
        if modes is not self._modes or not self._since <= epoch < self._until:
            span = modes.at(epoch, recorded=self._recorded)
            self._modes, self._mode, self._since = modes, span.mode, epoch
            self._until = min(span.until, epoch + _WEEK)
        return self._mode
