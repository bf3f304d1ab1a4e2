"""Reports how the files of a camera's folder join into recordings, and how those are dated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from percept.common.times import format_time
from percept.common.units import counted
from percept.doctor.findings import Finding, Level, Topic
from percept.sources.joining import Recording


def check_folder(camera: str, recordings: Sequence[Recording], tz: tzinfo) -> Iterator[Finding]:
    subject, readable = f"{camera}/files", [each for each in recordings if not each.damage]
    dates = [each.date for each in readable if each.date]
    files = sum(len(each.files) for each in readable)
    parts = [f"{counted(files, 'file')} in {counted(len(readable), 'recording')}"]
    if dates:
        bases = " and ".join(basis for basis, _ in Counter(date.basis for date in dates).most_common())
        parts += [f"from {format_time(min(date.started for date in dates), tz)}", f"dated by {bases}"]
    if readable:
        details = {"files": files, "recordings": len(readable)}
        yield Finding(Level.OK, Topic.SOURCE, subject, ", ".join(parts), None, details)
    if doubts := [f"{each.name}: {each.date.doubt}" for each in readable if each.date and each.date.doubt]:
        message = f"the date of {counted(len(doubts), 'recording')} can't be right. {doubts[0]}"
        yield Finding(Level.WARNING, Topic.SOURCE, subject, message, "Set the recorder's clock")
    if readable and (damaged := [each.damage for each in recordings if each.damage]):
        message = f"{counted(len(damaged), 'file')} can't be read. {damaged[0]}"
        yield Finding(Level.WARNING, Topic.SOURCE, subject, message, "A watch names each, and reads the rest")
