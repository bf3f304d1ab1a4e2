"""Reads and formats durations and sizes, and formats counts."""

from __future__ import annotations

import re

LONGEST_DURATION = 100 * 365 * 86400.0
LARGEST_SIZE = 10**18

_SECONDS = {
    word: seconds
    for words, seconds in (
        ("ms msec millisecond milliseconds", 0.001),
        ("s sec secs second seconds", 1.0),
        ("m min mins minute minutes", 60.0),
        ("h hr hrs hour hours", 3600.0),
        ("d day days", 86400.0),
        ("w wk week weeks", 7 * 86400.0),
    )
    for word in words.split()
}
_BYTES = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    word: base**power
    for power, prefix in enumerate(("kilo", "mega", "giga", "tera"), 1)
    for base, words in (
        (1000, (prefix[0], f"{prefix[0]}b", f"{prefix}byte", f"{prefix}bytes")),
        (1024, (f"{prefix[0]}i", f"{prefix[0]}ib")),
    )
    for word in words
}
_NUMBER = r"(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)(?:\s*,\s+|\s+and\s+|\s*)")


def parse_duration(value: str | float) -> float:
    """Returns seconds, from `90`, `90s`, `1.5m`, `1h30m` or `30 seconds`."""
    text = str(value).strip().casefold()
    seconds = float(text) if re.fullmatch(_NUMBER, text) else _sum_of_parts(text)
    if seconds is None:
        raise ValueError(f"'{value}' is not a duration. {_advice(text, '90s, 1.5m, 2h, 7d or 1h30m')}")
    if seconds > LONGEST_DURATION:
        raise ValueError(f"'{value}' is longer than the limit of 100 years")
    return seconds


def _sum_of_parts(text: str) -> float | None:
    seconds, position, last_unit = 0.0, 0, float("inf")
    while part := _PART.match(text, position):
        unit = _SECONDS.get(part[2])
        # Units must shrink, so that a slip such as `1m30m` is not added up.
        if unit is None or unit >= last_unit:
            return None
        seconds, position, last_unit = seconds + float(part[1]) * unit, part.end(), unit
    return seconds if text and position == len(text) else None


def parse_size(value: str | float) -> int:
    """Returns bytes, from `4096`, `500MB` or `2 GiB`. A kB is 1000 bytes and a KiB is 1024."""
    text = str(value).strip().casefold()
    found = re.fullmatch(rf"({_NUMBER})\s*([a-z]*)", text)
    if not found or found[2] not in _BYTES:
        raise ValueError(f"'{value}' is not a size. {_advice(text, '512kB, 500MB or 2GiB')}")
    size = float(found[1]) * _BYTES[found[2]]
    if size > LARGEST_SIZE:
        raise ValueError(f"'{value}' is larger than the limit of a million TB")
    return round(size)


def _advice(text: str, examples: str) -> str:
    if text.startswith("-"):
        return "It can't be negative"
    if re.search(r"\d,\d", text):
        return "Use a point for decimals, and no thousands separator"
    return f"Write it like {examples}"


def format_duration(seconds: float) -> str:
    """Gives the two largest units, such as `0.5s`, `1m30s` or `2d4h`, as `parse_duration` reads them."""
    if seconds < 0:
        return f"-{format_duration(-seconds)}"
    if 0 < seconds < 0.1:
        return f"{seconds * 1000:.0f}ms"
    if round(seconds, 1) < 60:
        return f"{round(seconds, 1):g}s"
    for large, small, step, steps, limit in (("m", "s", 1, 60, 60), ("h", "m", 60, 60, 24)):
        whole, rest = divmod(round(seconds / step), steps)
        if whole < limit:
            return f"{whole}{large}{rest}{small}" if rest else f"{whole}{large}"
    days, hours = divmod(round(seconds / 3600), 24)
    return f"{days}d{hours}h" if hours else f"{days}d"


def duration_in_words(seconds: float) -> str:
    """Gives the units of `format_duration` in full, such as `10 seconds` or `1 minute 30 seconds`."""
    names = {"ms": "millisecond", "s": "second", "m": "minute", "h": "hour", "d": "day"}
    parts = _PART.findall(format_duration(seconds))
    return " ".join(f"{number} {names[unit]}{'s' * (number != '1')}" for number, unit in parts)


def format_size(size: float) -> str:
    """Gives three figures in decimal units, such as `512 kB` or `1.25 GB`."""
    for unit in ("B", "kB", "MB", "GB"):
        if abs(size) < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB" if size < 999.5 else f"{size:.0f} TB"


def counted(number: int, noun: str) -> str:
    """Returns `1 frame` or `1,200 frames`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
