"""Puts a summary's findings into a few lines, however many goals and cameras there are."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from percept.common.times import from_rfc3339
from percept.common.units import counted, format_duration
from percept.core.inputs import BlindCause, CameraFault
from percept.explain.summary.bars import WELL_WATCHED
from percept.explain.summary.cameras import NOT_WATCHING, CameraTotal
from percept.explain.summary.findings import SummaryFindings
from percept.explain.summary.ranges import SummaryRange, short_day
from percept.explain.summary.totals import BusiestPeriod, GoalTotal, NoChangeReason

_MOST_NAMED = 4
_LONGEST_NAME = 40
_FEWEST_FOR_PERCENT = 20
"""A percentage of less than this sounds like more than it is."""
_CAUSES = {
    BlindCause.NO_INPUT: "no input",
    BlindCause.LINK_LOST: "no connection",
    BlindCause.WATCH_DOWN: "the watch was off",
    BlindCause.BACKLOG_SHED: "records were lost",
    NOT_WATCHING: "the watch was off",
}
_FAULTS: dict[str, str] = {
    CameraFault.LOST: "was lost",
    CameraFault.FROZEN: "froze",
    CameraFault.COVERED: "was covered",
    CameraFault.MOVED: "was moved",
}
_NO_CHANGE = {
    NoChangeReason.FORGOTTEN: "incidents of that time were forgotten",
    NoChangeReason.NOT_WATCHED: "this time was not watched",
    NoChangeReason.BEFORE_NOT_WATCHED: "that time was not watched",
    NoChangeReason.BEFORE_PARTLY_WATCHED: "that time was only partly watched",
    NoChangeReason.PARTLY_WATCHED: "this time was only partly watched",
}


def lines_of(found: SummaryFindings, period: SummaryRange) -> list[str]:
    """Returns the lines, each of which ends with a full stop."""
    if period.running and period.reached <= period.since:
        return ["This time has not begun yet."]
    goals = [each for each in found.goals if each.count is not None]
    if goals:
        lines = [*_totals(found, goals), _busiest(found, period), _change(found), _unusual(found, period)]
    elif found.forgotten:
        lines = ["The incidents of this time were forgotten, to stay within history.max_size"]
    elif any(each.watched_seconds for each in found.cameras):
        lines = ["No goal was watched for"]
    else:
        lines = ["Nothing was watched, so what happened is not known"]
    lines += [_watching(found.cameras, period), _faults(found)]
    return [f"{line.rstrip('.')}." for line in lines if line]


def _totals(found: SummaryFindings, goals: Sequence[GoalTotal]) -> list[str]:
    def numbers(chosen: Sequence[GoalTotal]) -> str:
        return _listed([f"{_name(each.goal)} {each.count:,}" for each in chosen])

    lines = []
    if found.incidents:
        fired = [each for each in goals if each.count and not each.tally]
        lines.append(f"{counted(found.incidents, 'incident')}: {numbers(fired)}")
    elif not all(each.tally for each in goals):
        lines.append("No incidents")
    if tallies := [each for each in goals if each.tally]:
        lines.append(f"Counted: {numbers(tallies)}")
    if found.forgotten:
        lines[-1] += ". The oldest of this time were forgotten, so there may have been more"
    return lines


def _busiest(found: SummaryFindings, period: SummaryRange) -> str | None:
    def with_counts(name: str, busiest: BusiestPeriod) -> str:
        counts = _listed([f"{_name(goal)} {number:,}" for goal, number in busiest.counts.items()], 3)
        return f"{name} ({counts})" + (
            f", tied with {counted(busiest.ties, 'other')}" if busiest.ties else ""
        )

    if (hour := found.busiest_hour) is None:
        return None
    day_name = short_day(start := datetime.fromisoformat(hour.start))
    one_day = not period.moment(start.timestamp()).startswith(day_name)
    line = (
        f"Busiest hour: {with_counts(hour.name.removeprefix(f'{day_name} ') if one_day else hour.name, hour)}"
    )
    if day := found.busiest_day:
        line += f". Busiest day: {with_counts(short_day(datetime.fromisoformat(day.start)), day)}"
    return line


def _change(found: SummaryFindings) -> str:
    compared = [each for each in found.goals if each.change is not None]
    # A goal that has left the config is no news.
    others = [each for each in found.goals if each.no_change_because and each.count is not None]
    reasons = " or ".join(
        words for why, words in _NO_CHANGE.items() if any(each.no_change_because is why for each in others)
    )
    if not compared:
        return f"No comparison with {found.before.name}: {reasons}"
    changed = sorted((each for each in compared if each.change), key=lambda each: -abs(each.change or 0))
    in_part = any(min(each.watched, each.watched_before) < WELL_WATCHED for each in compared)
    caveat = " (both only partly watched, at the same times)" if in_part else ""
    line = (
        f"Against {found.before.name}{caveat}: {_listed(list(map(_difference, changed)), 3) or 'no change'}"
    )
    if others:
        line += f". No comparison for {_listed([_name(each.goal) for each in others], 2)}: {reasons}"
    return line


def _difference(total: GoalTotal) -> str:
    change, before = total.change or 0, total.before or 0
    in_percent = before >= _FEWEST_FOR_PERCENT and abs(change) >= before / 100 and bool(total.count)
    amount = f"{abs(change) / before:,.0%}" if in_percent else f"{abs(change):,}"
    return f"{_name(total.goal)} {'up' if change > 0 else 'down'} {amount} (was {before:,})"


def _unusual(found: SummaryFindings, period: SummaryRange) -> str | None:
    if not found.unusual_count or not found.unusual:
        return None if found.unusual_count is None else "Nothing stood out as unusual"
    first, more = found.unusual[0], found.unusual_count - 1
    where = f"{_name(first.camera)}, {period.moment(from_rfc3339(first.at))}"
    return f"Unusual: {_shortened(first.headline, 120)} ({where})" + (f", and {more:,} more" if more else "")


def _watching(cameras: Sequence[CameraTotal], period: SummaryRange) -> str:
    """Says how long cameras were blind, and what else keeps the counts from being complete."""
    if not cameras:
        return ""
    blind = [
        f"{_name(each.camera)} {_lasting(each.blind_seconds)} ({_cause(each)})"
        for each in cameras
        if each.causes
    ]
    parts = [f"Blind: {_listed(blind, 3)}" if blind else "No camera was blind"]
    enough = WELL_WATCHED * (period.reached - period.since)
    if brief := [each for each in cameras if each.watched_seconds + each.blind_seconds < enough]:
        lengths = [_lasting(each.watched_seconds) for each in brief]
        if len(brief) == len(cameras) and len(set(lengths)) == 1:
            parts.insert(0, f"Only {lengths[0]} of this time was watched")
        else:
            named = [
                f"{_name(each.camera)} for {length}" for each, length in zip(brief, lengths, strict=True)
            ]
            parts.insert(0, f"Watched only in part: {_listed(named, 3)}")
        if not blind:
            parts[-1] = "No camera was blind meanwhile"
    if sparse := [_name(each.camera) for each in cameras if each.frames_apart]:
        parts.append(f"Frames were so rare that short visits were missed: {_listed(sparse, 3)}")
    return ". ".join(parts)


def _cause(camera: CameraTotal) -> str:
    return _listed(list(dict.fromkeys(_CAUSES.get(cause, cause) for cause in camera.causes)), 2)


def _faults(found: SummaryFindings) -> str:
    faults = [
        f"{_name(each.camera)} {_FAULTS[goal]}" + (f" {number:,} times" if number > 1 else "")
        for each in found.cameras
        for goal, number in each.faults.items()
    ]
    parts = [f"{counted(found.faults, 'camera fault')}: {_listed(faults, 3)}"] if faults else []
    if found.beliefs_changed:
        parts.append(f"{counted(found.beliefs_changed, 'belief')} of the memory changed")
    return ". ".join(parts)


def _listed(items: Sequence[str], most: int = _MOST_NAMED) -> str:
    if len(items) <= most + 1:
        return ", ".join(items)
    return f"{', '.join(items[:most])} and {len(items) - most:,} others"


def _name(name: str) -> str:
    """Quotes a name that ends in a number, which would run into the count after it."""
    name = _shortened(name, _LONGEST_NAME)
    return f'"{name}"' if name.rpartition(" ")[2].isdigit() else name


def _shortened(text: str, longest: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 1]}\N{HORIZONTAL ELLIPSIS}"


def _lasting(seconds: float) -> str:
    """Writes whole seconds, and from ten minutes whole minutes."""
    return format_duration(round(seconds) if seconds < 600 else round(seconds / 60) * 60)
