"""Reads what a recorder has written into a file's path: when it began, and which camera it is from."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath

_FOLDERS = 4
"""How many of a file's nearest folders may hold its date."""
_YEAR, _MONTH, _DAY = r"(?:19[7-9]\d|20\d\d)", r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>0[1-9]|[12]\d|3[01])"
_HOUR, _MINUTE, _SECOND = r"(?P<hour>[01]\d|2[0-3])", r"(?P<minute>[0-5]\d)", r"(?P<second>[0-5]\d)"
_DATE = rf"(?<!\d)(?P<year>{_YEAR})[-_./Y]?{_MONTH}[-_./M]?{_DAY}(?:D(?=\d))?"
_YEAR_LAST = rf"(?<!\d)(?P<first>\d\d?)(?P<mark>[-.])(?P<next>\d\d?)(?P=mark)(?P<year>{_YEAR})"
_TIME = rf"{_HOUR}(?:[-_.:h/]|H/?)?{_MINUTE}(?:[-_.:mM]?{_SECOND}(?:\.?(?P<milli>\d{{3}}))?)?(?!\d)"
_CLOCK_TIME = rf"(?P<hour>[01]?\d|2[0-3])[-.:]{_MINUTE}[-.:]{_SECOND}(?!\d)"
_HALF = r"(?:\s?(?P<half>[AP]M|[ap]m)(?![A-Za-z]))?"
# A minus may be a mere dash, so it counts only after a time in the manner of ISO 8601.
_OFFSET = (
    r"(?P<offset>Z(?![a-z])|[-_ ]?UTC|\+(?:0\d|1[0-4]):?[0-5]\d(?!\d)"
    r"|(?:(?<=T\d{6})|(?<=T\d\d\D\d\d\D\d\d))-(?:0\d|1[0-2]):?[03]0$| ?GMT[-+](?:1[0-4]|0?\d)(?![:.]?\d))?"
)
_FRIGATE = re.compile(rf"{_DATE}/{_HOUR}(?P<between>/[^/]+/){_MINUTE}\.{_SECOND}$")
_MOMENTS = (
    re.compile(rf"{_DATE}(?:[-_.T]| at | - |[ _]+)?{_TIME}{_HALF}{_OFFSET}(?=[^/]*$)"),
    *(
        re.compile(rf"{date}(?:,? | at | - |_){_CLOCK_TIME}{_HALF}{_OFFSET}(?=[^/]*$)")
        for date in (_DATE, _YEAR_LAST)
    ),
    re.compile(r"(?<![\d.])(?P<unix>[12]\d{9})(?:\.?(?P<milli>\d{3})\d{0,3})?(?![\da-fA-F])(?=[^/]*$)"),
    re.compile(rf"(?<!\d)(?P<year>[1-3]\d){_MONTH}{_DAY}[-_]{_HOUR}{_MINUTE}{_SECOND}(?!\d)(?=[^/]*$)"),
    _FRIGATE,
    re.compile(rf"{_DATE}[-_T/]?{_HOUR}/{_MINUTE}[-_.m]?{_SECOND}(?!\d)(?=[^/]*$)", re.IGNORECASE),
    re.compile(
        rf"{_DATE}(?P<between>(?:/[^/]+)*/(?:[^/\d]*|[^/]*?[-_ ]))"
        rf"{_HOUR}[-_.:h]?{_MINUTE}[-_.:m]?{_SECOND}(?!\d)(?=[^/]*$)"
    ),
    re.compile(rf"{_DATE}(?!/\d{{4}}(?!\d))[-_.T /]?{_TIME}{_OFFSET}(?=[^/]*(?:/[^/]*){{0,2}}$)"),
)
"""In the order tried: a date and time in the name, a date in the folders, and both in the folders."""
_WHOLE_DAY = re.compile(rf"{_DATE}(?!\d)(?=[^/]*(?:/[^/]*){{0,3}}$)")
_END_TIME = re.compile(
    rf"^[-_~ ]+(?:{_YEAR_LAST},? \d\d?[-.:]\d\d[-.:]\d\d{_HALF}"
    r"|(?:\d{4}[-_.]?\d\d[-_.]?\d\d[-_T ]?)?\d\d[-_.:]?\d\d[-_.:]?\d\d)(?!\d)"
)
_FLAGS = re.compile(r"\[(?:[A-Z]|[\d@]+)\]|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{6,}(?![a-z\d])", re.IGNORECASE)
_RANDOM_ID = re.compile(r"(?=.*[a-f])[\da-f-]{12,}", re.IGNORECASE)
_NUMBER = re.compile(r"((?:cam(?:era)?|ch(?:an(?:nel)?)?)[-_ ]?\d+)|\d+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class NameReading:
    """What a path says of its file."""

    series: str
    """The path without its date and counters. One camera's files have the same."""
    numbers: tuple[str, ...] = ()
    """What was taken for counters and hour folders, but might number the cameras."""
    moment: datetime | None = None
    """It has no time zone unless the name states one, or the recorder is known to use UTC."""
    whole_day: bool = False
    """The path has a date and no time."""
    anonymous: bool = False
    """The name has neither a time nor a counter, so `series` is only the folder."""

    def epoch(self, tz: tzinfo, near: float) -> float | None:
        """Returns the moment as Unix time. In the hour that the clocks repeat, it is nearer to `near`."""
        if self.moment is None:
            return None
        moment = self.moment.replace(tzinfo=self.moment.tzinfo or tz)
        return min((moment.replace(fold=fold).timestamp() for fold in (0, 1)), key=lambda at: abs(at - near))


def read_name(path: PurePath, *, folder: bool = False) -> NameReading:
    """Reads the date in a file's name or nearest folders. With `folder`, a dot starts no suffix."""
    parts = path.parts[:-1]
    above, near = (
        "/".join(parts[:-_FOLDERS]),
        "/".join((*parts[-_FOLDERS:], path.name if folder else path.stem)),
    )
    for pattern in (*_MOMENTS, _WHOLE_DAY):
        if (match := pattern.search(near)) and (moment := _moment(match)):
            between = match.groupdict().get("between") or ""
            before, after = near[: match.start()] + between, near[match.end() :]
            if pattern is _WHOLE_DAY or "/" in after:
                series, anonymous = _without_counter(f"{_undated(before, moment)}*{after}")
                return NameReading(f"{above}/{series}", (), moment, pattern is _WHOLE_DAY, anonymous)
            before, hours = _without_hour(_undated(before, moment), moment)
            after, numbers = _without_serials(after)
            return NameReading(f"{above}/{before}*{after}", hours + numbers, moment)
    series, anonymous = _without_counter(near)
    return NameReading(f"{above}/{series}", anonymous=anonymous)


def _moment(match: re.Match[str]) -> datetime | None:
    fields = match.groupdict()
    milli = int(fields.get("milli") or 0)
    if unix := fields.get("unix"):
        return datetime.fromtimestamp(int(unix) + milli / 1000, UTC)
    year, month, day, hour, minute, second = (
        int(fields.get(name) or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if fields.get("first"):
        month, day = _month_and_day(int(fields["first"]), int(fields["next"]), fields["mark"])
    if half := fields.get("half"):
        hour = hour % 12 + 12 * (half.upper() == "PM")
    tz: tzinfo | None = UTC if match.re is _FRIGATE else None
    if offset := fields.get("offset"):
        tz = _zone(offset)
    try:
        return datetime(year + 2000 * (year < 100), month, day, hour, minute, second, 1000 * milli, tz)
    except ValueError:
        return None


def _month_and_day(first: int, second: int, mark: str) -> tuple[int, int]:
    """Orders the two numbers before a year. Returns zeros where either order is usual, as in 05-06-2024."""
    if mark == "." or first > 12 or first == second:
        return second, first
    return (first, second) if second > 12 else (0, 0)


def _zone(offset: str) -> tzinfo | None:
    if "GMT" in offset:
        return timezone(timedelta(hours=int(offset.partition("GMT")[2])))
    return datetime.strptime(offset, "%z").tzinfo if offset[-1].isdigit() else UTC


def _undated(text: str, moment: datetime) -> str:
    """Removes the folders of years, months and days that repeat a name's own date."""
    return re.sub(
        rf"(?<!\d){moment.year}(?:[-_./]?{_MONTH}(?:[-_./]?{_DAY}(?:[-_T]?\d\d)?)?)?(?!\d)", "", text
    )


def _without_hour(text: str, moment: datetime) -> tuple[str, tuple[str, ...]]:
    """Removes the last folder of two digits if it is the file's hour."""
    folders = text.split("/")
    place = max((n for n, name in enumerate(folders[:-1]) if re.fullmatch(r"\d\d", name)), default=None)
    if place is None or int(folders[place]) != moment.hour:
        return text, ()
    return "/".join([*folders[:place], "#", *folders[place + 1 :]]), (folders[place],)


def _without_serials(text: str) -> tuple[str, tuple[str, ...]]:
    """Removes what follows a time and differs from file to file: the end time, flags, sizes and counters."""
    numbers: list[str] = []

    def replace(match: re.Match[str]) -> str:
        if match[1] or len(match[0]) < 3:
            return match[0]
        numbers.append(match[0])
        return "#"

    return _NUMBER.sub(replace, _FLAGS.sub("#", _END_TIME.sub("", text))), tuple(numbers)


def _without_counter(text: str) -> tuple[str, bool]:
    """Removes the last number of a name that has no time. Also returns whether it has none."""
    folder, _, name = text.rpartition("/")
    folder = re.sub(r"(?<=\*/)\d\d(?=/|$)", "#", folder)
    found = [] if _RANDOM_ID.fullmatch(name) else list(_NUMBER.finditer(name))
    if counters := [match for match in found if not match[1]]:
        last = counters[-1]
        return f"{folder}/{name[: last.start()]}#{name[last.end() :]}", False
    return (f"{folder}/{name}", False) if found else (f"{folder}/", True)
