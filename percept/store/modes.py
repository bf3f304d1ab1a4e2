"""`mode.json`, which holds the site's mode with the config's rules, so that setting it needs no config."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from percept.common.errors import InputError, PerceptError, suggest
from percept.common.files import write_atomically
from percept.common.times import rfc3339
from percept.common.units import parse_duration
from percept.config.fields import find_name
from percept.config.modes import LONGEST_DELAY
from percept.core.modes import AWAY, ModeRules, ModeSetting, ModeSpan, ModeTracker, SiteModes
from percept.store.database import StoreError
from percept.store.state import State

log = logging.getLogger(__name__)

VERSION = 1
READ_EVERY = 0.2
_LOCK_WAIT = 5.0


class _ModeFileContent(msgspec.Struct, frozen=True):
    version: int
    modes: msgspec.Raw = msgspec.Raw()


class DamagedModeError(StoreError):
    """The file can't be understood. Setting the mode replaces it."""


class ModeFile:
    """Reads and writes the file. Any thread or process may use it."""

    def __init__(self, state: State, clock: Callable[[], float] = time.time) -> None:
        self.path, self._clock = state.folder / "mode.json", clock

    def read(self) -> SiteModes | None:
        """Returns what is stored, if anything."""
        try:
            content = msgspec.json.decode(self.path.read_bytes(), type=_ModeFileContent)
            if content.version > VERSION:
                raise InputError("a newer Percept wrote this", file=self.path, hint="Upgrade Percept")
            return msgspec.json.decode(content.modes, type=SiteModes)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"cannot read the mode: {error.strerror}", file=self.path) from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            hint = "Set it again with: percept mode NAME"
            raise DamagedModeError("the stored mode is damaged", file=self.path, hint=hint) from None

    def read_unless_damaged(self) -> SiteModes | None:
        """Takes a damaged file for a missing one, for callers that will write it again."""
        try:
            return self.read()
        except DamagedModeError:
            return None

    def choose(
        self, typed: str, actor: str, delay: float | None = None, rules: ModeRules | None = None
    ) -> SiteModes:
        """Sets the mode from text such as `night` or `away in 2m`. Without a delay, the config's applies."""

        def chosen(modes: SiteModes) -> SiteModes:
            now = self._clock()
            modes = with_rules(modes, rules or modes.rules, now).settled(now)
            mode, wait = _parse_choice(typed, modes.rules, delay)
            if wait and mode != modes.at(now).mode:
                return SiteModes(modes.rules, modes.setting, ModeSetting(mode, now + wait, actor))
            return SiteModes(modes.rules, ModeSetting(mode, now, actor))

        return self._update(chosen)

    def adopt(self, rules: ModeRules, fallback: SiteModes | None = None) -> SiteModes:
        """Stores a config's rules, which apply from now on. `fallback` stands in for a lost file."""
        return self._update(lambda modes: with_rules(modes, rules, self._clock()), fallback)

    def _update(
        self, change: Callable[[SiteModes], SiteModes], fallback: SiteModes | None = None
    ) -> SiteModes:
        from filelock import FileLock, Timeout

        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=_LOCK_WAIT):
                stored = self.read_unless_damaged()
                if (modes := change(stored or fallback or SiteModes())) != stored:
                    write_atomically(self.path, msgspec.json.encode({"version": VERSION, "modes": modes}))
                return modes
        except Timeout:
            raise StoreError("another program keeps the mode locked", file=self.path) from None
        except OSError as error:
            raise StoreError(f"cannot store the mode: {error.strerror}", file=self.path) from None


class WatchedModes:
    """The modes as a running watch has them. They stay as they were while the file is lost or unreadable."""

    def __init__(self, state: State, rules: ModeRules, clock: Callable[[], float] = time.time) -> None:
        self.file, self._clock, self._lock = ModeFile(state, clock), clock, threading.Lock()
        self.problem: str | None = None
        self._tracker, self._logged = ModeTracker(), AWAY
        self._modes, self._read_at = SiteModes(rules), float("-inf")
        try:
            self._modes = self.file.read() or self._modes
        except StoreError as error:
            log.warning("%s. The watch starts in mode '%s'", error, self._modes.at(clock()).mode)
        self.adopt(rules)

    def current(self) -> SiteModes:
        """Returns the same object until something changes."""
        if time.monotonic() - self._read_at >= READ_EVERY and self._lock.acquire(blocking=False):
            try:
                with suppress(PerceptError):
                    self._take(self.file.read() or self._modes)
            finally:
                self._lock.release()
        return self._modes

    def choose(self, typed: str, actor: str) -> None:
        with self._lock:
            self._take(self.file.choose(typed, actor))

    def adopt(self, rules: ModeRules) -> None:
        with self._lock:
            self._rules = rules
        self.store()

    def store(self) -> None:
        """Writes the file again if it is lost, is damaged, or has another config's rules. Logs a new mode."""
        with self._lock:
            try:
                stored = self.file.read_unless_damaged()
                if stored is None or stored.rules != self._rules:
                    stored = self.file.adopt(self._rules, self._modes)
                self.problem = None
            except PerceptError as error:
                self.problem, stored = str(error), self._modes
            self._take(stored)
            if (mode := self._tracker.mode(self._modes, self._clock())) != self._logged:
                self._logged = mode
                log.info("The mode is %s", mode)

    def _take(self, modes: SiteModes) -> None:
        self._read_at = time.monotonic()
        if (modes := with_rules(modes, self._rules, self._clock())) != self._modes:
            self._modes = modes


def shown_span(modes: SiteModes, now: float) -> ModeSpan:
    """Returns the present mode. A choice that waits is its next change, even if the schedule has a sooner."""
    span, delayed = modes.at(now), modes.settled(now).delayed
    return span._replace(until=delayed.at, next=delayed.mode) if delayed else span


def describe(modes: SiteModes, now: float) -> dict[str, object]:
    """Returns the JSON of `percept mode`."""
    span, delayed = shown_span(modes, now), modes.settled(now).delayed is not None
    planned = span.next and {"mode": span.next, "at": rfc3339(span.until)}
    began = {"since": span.since and rfc3339(span.since), "by": span.actor}
    return {"mode": span.mode, **began, "next": planned, "delayed": delayed, "modes": modes.rules.names}


def _parse_choice(typed: str, rules: ModeRules, delay: float | None) -> tuple[str, float]:
    name = " ".join(typed.split())
    if not find_name(name, rules.names) and (split := name.casefold().rfind(" in ")) > 0:
        try:
            name, delay = name[:split], parse_duration(name[split + 4 :])
        except ValueError as error:
            raise InputError(str(error)) from None
    if (mode := find_name(name, rules.names)) is None:
        raise InputError(f"there is no mode '{name}'", hint=suggest(name, rules.names))
    if delay is not None and not 0 <= delay <= LONGEST_DELAY:
        raise InputError("a delay may last up to a day", hint="For later changes, use 'mode_schedule'")
    return mode, rules.delays.get(mode, 0.0) if delay is None else delay


def with_rules(modes: SiteModes, rules: ModeRules, now: float) -> SiteModes:
    """Keeps the mode that is in force, so that an edited schedule changes nothing until its next switch."""
    if rules == modes.rules:
        return modes
    modes = modes.settled(now)
    setting = modes.setting
    if setting and rules.switches != modes.rules.switches:
        setting = ModeSetting(modes.at(now).mode, now, "config")
    return SiteModes(rules, _as_listed(setting, rules), _as_listed(modes.delayed, rules))


def _as_listed(setting: ModeSetting | None, rules: ModeRules) -> ModeSetting | None:
    if setting is None:
        return None
    if (mode := find_name(setting.mode, rules.names)) is None:
        log.warning("the config no longer has the mode '%s', so that choice is dropped", setting.mode)
        return None
    return msgspec.structs.replace(setting, mode=mode)
