"""Finds notes that get the config wrong: its names, and its goals' zones, durations and hours."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from pydantic import TypeAdapter

from percept.common.dates import TIME_OF_DAY
from percept.common.errors import suggest
from percept.common.units import format_duration, parse_duration
from percept.config import Config
from percept.config.errors import ConfigError
from percept.config.goal import HEALTH_GOALS
from percept.config.hours import Periods
from percept.memory.audit.discrepancies import Discrepancy, DiscrepancyKind
from percept.memory.language.mood import is_negated
from percept.memory.language.tokens import fold
from percept.memory.language.words import NUMBER, NUMBERS, word_set

_VAGUE = word_set("""
    same other new old first second third last next only main whole right wrong left cctv security ip video
    outdoor indoor spare nearest time smoking parking loading danger end overall real our own which that this
    each every any one
""")
"""Words before `camera`, `zone` or `goal` that are not meant as its name."""
_COUNT = rf"\d+(?:\.\d+)?|(?<!ty[ -])(?:{NUMBER})"
_SPAN = rf"(?<![\w:.-])({_COUNT})[ -]?(s|secs?|seconds?|mins?|minutes?|h|hours?|days?|weeks?)\b"
_HOURS = re.compile(rf"(?<![\d:])({TIME_OF_DAY}) ?(?:-|\u2013|to|until|and) ?({TIME_OF_DAY})")
_PERIODS: TypeAdapter[Periods] = TypeAdapter(Periods)
_ALARM = r"(?:goal|alert|alarm)"


def discrepancies(text: str, config: Config) -> Iterator[Discrepancy]:
    """Yields what a sentence gets wrong about the config. A negated sentence is passed over."""
    if not is_negated(text):
        said = _simplified(text)
        for message in (
            *_unknown_names(said, config),
            *_wrong_camera_settings(said, config),
            *_wrong_goal_settings(said, config),
            *_wrong_site_settings(said, config),
        ):
            yield Discrepancy(DiscrepancyKind.CONFIG, message)


def _simplified(text: str) -> str:
    """Returns the text folded, without quotes, and with blanks between the words of a name."""
    return re.sub(r"(?<=[^\W\d])[_-](?=[^\W\d])|['\"](?!s\b)", " ", fold(text)).replace("  ", " ")


def _mentioned(said: str, names: Collection[str], kind: str) -> list[str]:
    """Returns the names that stand next to their kind, as in `the yard camera` or `camera yard`."""
    patterns = {name: re.escape(_simplified(name)) for name in names}
    return [name for name, own in patterns.items() if re.search(rf"\b(?:{own} {kind}|{kind} {own})\b", said)]


def _unknown_names(said: str, config: Config) -> Iterator[str]:
    zones = [zone for camera in config.cameras.values() for zone in camera.zones]
    lines = [line for camera in config.cameras.values() for line in camera.lines]
    places = [*config.cameras, *zones, *lines]
    # "The porch camera" is a fair name for the one that has that zone.
    for kind, own, acceptable in (
        ("camera", list(config.cameras), places),
        ("zone", zones, places),
        ("goal", list(config.goals), [*config.goals, *HEALTH_GOALS, *places]),
    ):
        words = {word for name in acceptable for word in _simplified(name).split()} | _VAGUE
        for typed in re.findall(
            rf"\bthe ((?!the |of |in |on |and |to |is |by |for )\w+(?: \w+)??) {kind}\b", said
        ):
            if not words & set(typed.split()) and not re.search(
                r" (?:the|a|and|of|on|in|by|has|with)$", typed
            ):
                yield f"the config has no {kind} '{typed}'. {suggest(typed, own) or ''}".rstrip(". ")


def _wrong_camera_settings(said: str, config: Config) -> Iterator[str]:
    cameras = _mentioned(said, config.cameras, "camera")
    if len(cameras) != 1:
        return
    settings = config.cameras[cameras[0]]
    zones = {zone: name for name, camera in config.cameras.items() for zone in camera.zones}
    for zone in _mentioned(said, zones, "zone"):
        if zone not in settings.zones:
            yield f"zone '{zone}' is on camera '{zones[zone]}', not '{cameras[0]}'"
    rate = re.search(r"\b(\d+(?:\.\d+)?) ?(?:fps|frames (?:a|per) second)", said)
    if settings.fps and rate and float(rate[1]) != settings.fps:
        yield f"camera '{cameras[0]}' has fps: {settings.fps:g}"


def _seconds(found: re.Match[str]) -> float | None:
    with suppress(ValueError):
        return parse_duration(f"{NUMBERS.get(found[1], found[1])} {found[2]}")
    return None


def _wrong_goal_settings(said: str, config: Config) -> Iterator[str]:
    fires = r"(?:fires|triggers|goes off|is active|is armed)"
    named = _mentioned(said, config.goals, f"(?:{_ALARM}s?|{fires})")
    if len(named) != 1:
        return
    name, goal = named[0], config.goals[named[0]]
    spans = list(re.finditer(_SPAN, said))
    if len(spans) == 1 and (seconds := _seconds(spans[0])) is not None:
        before = said[: spans[0].start()]
        if re.search(r"cool ?down", said) or re.search(r"(?:at most|once) (?:every|in|per) $", before):
            if seconds != goal.cooldown:
                yield f"goal '{name}' has cooldown: {format_duration(goal.cooldown)}"
        elif (
            goal.hold
            and seconds != goal.hold
            and re.search(r"\b(?:after|for|than|least|waits|over) $", before)
            and not re.search(r"\b(?:snooze|mute|silence|clips?|kept|keep|call|rings?|sounds?)", said)
        ):
            yield f"goal '{name}' has for: {format_duration(goal.hold)}"
    zones = {zone for camera in config.cameras.values() for zone in camera.zones}
    spoken = [
        zone
        for zone in zones
        if re.search(
            rf"\b(?:in|on|enters|watches|covers) the {re.escape(_simplified(zone))}\b(?! camera)", said
        )
    ]
    if goal.zone and len(spoken) == 1 and _simplified(goal.zone) not in said:
        yield f"goal '{name}' watches zone '{goal.zone}', not '{spoken[0]}'"
    if re.search(rf"\b(?:{fires}|runs|active|armed|only|is on|watches)\b", said) and not re.search(
        "quiet|off from", said
    ):
        yield from _wrong_hours(said, f"goal '{name}'", "schedule", goal.schedule)


def _wrong_hours(said: str, owner: str, key: str, periods: Periods) -> Iterator[str]:
    spans = {span for period in periods for span in period.hours}
    for start, end in _HOURS.findall(said):
        with suppress(ConfigError, ValueError):
            if _PERIODS.validate_python(f"{start}-{end}")[0].hours[0] not in spans:
                hours = ", ".join(sorted(f"{first}-{last}" for first, last in spans))
                yield f"{owner} has {key}: {hours}" if spans else f"{owner} has no {key}"


def _wrong_site_settings(said: str, config: Config) -> Iterator[str]:
    if "quiet hours" in said and not _mentioned(said, config.goals, _ALARM):
        yield from _wrong_hours(said, "attention", "quiet_hours", config.attention.quiet_hours)
    found = re.search(rf"\b(?:clips|evidence|footage|pictures) (?:is|are) (?:kept|stored) for {_SPAN}", said)
    if found and _seconds(found) not in (None, config.evidence.keep_for):
        yield f"evidence has keep_for: {format_duration(config.evidence.keep_for)}"
    found = re.search(
        rf"\b(?:we have|there are|the site has) ({_COUNT}) cameras(?: in all| on site)?\W*$", said
    )
    if found and float(NUMBERS.get(found[1], found[1])) != len(config.cameras):
        yield f"the config's cameras are: {', '.join(config.cameras)}"
