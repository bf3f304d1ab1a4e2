"""Reports on delivery for `percept outbox`, the doctor and the metrics, and sends test messages."""

from __future__ import annotations

import time
from contextlib import closing
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

import msgspec

from percept.common.errors import InputError
from percept.common.times import rfc3339
from percept.config.notify import HOME_ASSISTANT
from percept.store.database import explained, open_for_reading
from percept.store.site import SiteDatabase

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.store.state import State


class ChannelReport(msgspec.Struct, frozen=True):
    """One channel's queue and totals."""

    name: str
    configured: bool
    """False once it has left the config. Its messages then wait."""
    pending: int
    oldest_age: float | None
    """Seconds that the oldest pending message has waited."""
    dead: int
    delivered: int
    overflowed: int
    """Messages that became dead letters because too many were pending."""
    discarded: int
    """Dead letters that were deleted because there were too many."""
    last_delivered: str | None
    last_error: str | None
    last_failed: str | None
    pictures_lost: int = 0
    """Messages that were delivered without their picture."""
    picture_error: str | None = None
    """Why the latest picture was lost, until one arrives."""
    repeats: int = 0
    """Incidents that it was spared, since it had been told of their visit."""


class OutboxReport(msgspec.Struct, frozen=True):
    """The state of delivery as a whole."""

    channels: list[ChannelReport]
    held: dict[str, int]
    """Messages that wait for a digest, by reason."""
    mode: str
    """`armed`, `snoozed` or `disarmed`."""
    snoozed_until: str | None

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.to_builtins(self)
        return document


class OutboxEntry(msgspec.Struct, frozen=True):
    """A pending message or a dead letter, without its body."""

    channel: str
    id: str
    type: str
    queued: float
    attempts: int
    error: str | None
    dead: str | None
    died: float | None


class ChannelTestResult(msgspec.Struct, frozen=True):
    """How sending a test message to one channel went."""

    channel: str
    ok: bool
    error: str | None
    seconds: float
    with_picture: bool = False
    picture_error: str | None = None
    """Why the message arrived without its picture, if it did."""


def channel_reports(db: Connection, now: float | None = None) -> list[ChannelReport]:
    now = time.time() if now is None else now
    counted = "SELECT count(*), count(dead) FROM outbox WHERE channel = ?"
    oldest = "SELECT queued FROM outbox WHERE channel = ? AND dead IS NULL ORDER BY seq LIMIT 1"
    reports = []
    for row in db.execute(
        "SELECT name, coalesce(configured, 1), coalesce(delivered, 0), coalesce(overflowed, 0),"
        " coalesce(discarded, 0), last_delivered, last_error, last_failed,"
        " coalesce(pictures_lost, 0), picture_error, coalesce(repeats, 0)"
        " FROM (SELECT name FROM channels UNION SELECT channel FROM outbox) LEFT JOIN channels USING (name)"
    ).fetchall():
        name, configured, delivered, overflowed, discarded, succeeded, error, failed, *rest = row
        total, dead = db.execute(counted, (name,)).fetchone()
        if name.endswith(HOME_ASSISTANT) and not total and not failed:
            continue  # There may be no Home Assistant at all.
        first = db.execute(oldest, (name,)).fetchone()
        age = round(max(0.0, now - first[0]), 1) if first else None
        counts = total - dead, age, dead, delivered, overflowed, discarded
        latest = succeeded and rfc3339(succeeded), error, failed and rfc3339(failed)
        reports.append(ChannelReport(name, bool(configured), *counts, *latest, *rest))
    return reports


def outbox_report(state: State, now: float | None = None) -> OutboxReport:
    """Reads the report from the state. That also works while a watch runs."""
    now = time.time() if now is None else now
    every = "SELECT reason, 1 AS n FROM held UNION ALL SELECT reason, n FROM unlisted"
    with explained(state.database), closing(open_for_reading(state.database)) as db:
        channels = channel_reports(db, now)
        held = dict(db.execute(f"SELECT reason, sum(n) FROM ({every}) GROUP BY reason"))
    arming = SiteDatabase(state).arming()
    mode = arming.mode(now)
    return OutboxReport(channels, held, mode, rfc3339(arming.snoozed_until) if mode == "snoozed" else None)


def outbox_entries(state: State) -> list[OutboxEntry]:
    """Returns the pending messages and dead letters, oldest first."""
    with explained(state.database), closing(open_for_reading(state.database)) as db:
        query = f"SELECT {', '.join(OutboxEntry.__struct_fields__)} FROM outbox ORDER BY seq"
        return [OutboxEntry(*row) for row in db.execute(query)]


def send_test(config: Config, only: str | None = None) -> list[ChannelTestResult]:
    """Sends a message of type `test` to each channel, or to `only` one, past attention and the outbox."""
    from concurrent.futures import ThreadPoolExecutor

    channels = [each for name, each in config.channels.items() if only in (None, name)]
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda settings: _test_channel(settings, config), channels))


def _test_channel(settings: ChannelConfig, config: Config) -> ChannelTestResult:
    from percept.common.ids import derive_id
    from percept.common.network import cause_of
    from percept.delivery.channel import PictureError, attempt, make_channel
    from percept.delivery.messages import Message, MessageType
    from percept.delivery.sample_picture import sample_picture

    began, test_id = time.monotonic(), derive_id("test", time.time(), settings.name)
    data = {"id": test_id, "camera": next(iter(settings.cameras or config.cameras)), "channel": settings.name}
    message, picture, lost = Message(test_id, MessageType.TEST, rfc3339(time.time()), data), None, None
    try:
        with closing(make_channel(settings, config)) as channel:
            channel.start(None)
            picture = sample_picture() if settings.pictures and channel.takes_pictures else None
            failure = attempt(channel, message, picture)
        error = str(failure) if failure else None
        if isinstance(failure, PictureError):
            error, lost = None, error
    except InputError as problem:
        error = str(problem)
    except Exception as problem:
        error = f"the channel failed: {cause_of(problem)}"
    seconds = round(time.monotonic() - began, 3)
    return ChannelTestResult(settings.name, error is None, error, seconds, picture is not None, lost)
