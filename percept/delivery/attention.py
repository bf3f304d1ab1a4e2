"""The attention policy: what goes out at once, and what waits for a digest. Its state is in the database."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from percept.common.times import rfc3339
from percept.config.notify import Priority
from percept.delivery import once_a_visit, outbox, routes
from percept.delivery.messages import Message, MessageType, digest_of, is_health
from percept.delivery.routes import Withheld

if TYPE_CHECKING:
    from percept.config import Config
    from percept.config.notify import ChannelConfig
    from percept.store.site import Arming

MAX_HELD = 1_000
MAX_ADMITTED = 10_000


class HoldReason(StrEnum):
    """Why a message waits for a digest."""

    RATE = "rate"
    QUIET_HOURS = "quiet_hours"
    SNOOZED = "snoozed"
    DISARMED = "disarmed"


class AttentionContext(NamedTuple):
    """The wall-clock time and the arming under which messages are let through or held."""

    now: float
    arming: Arming

    @property
    def mode(self) -> str:
        return self.arming.mode(self.now)


def _wants(channel: ChannelConfig, kind: str, data: dict[str, Any]) -> bool:
    if kind == MessageType.ENDED and not channel.ends and not is_health(data["goal"]):
        return False
    return channel.covers(data["camera"], data["goal"])


class AttentionPolicy:
    """Applies a config's rates, quiet hours and priorities, in the caller's transaction."""

    def __init__(self, config: Config) -> None:
        self._config, self._overall, self._channels = config, config.attention, config.channels
        self._priority = config.priority_of
        self._has_rates = self._overall.per_minute or any(goal.per_minute for goal in config.goals.values())

    def admit(self, db: Connection, messages: Iterable[Message], context: AttentionContext) -> None:
        """Puts each message in the outbox of every channel that wants it, or holds it."""
        for message in messages:
            rank = list(Priority).index(self._priority(message.data["goal"]))
            channels = self._takers(db, message, rank)
            if not channels:
                continue
            reason = self._reason_to_hold(db, message, context)
            for name in channels if message.type is MessageType.FIRED else ():
                routes.note(db, message.id, name, message=None if reason else message.id, reason=reason)
            if reason:
                self._hold(db, message, reason, context)
                continue
            for name in channels:
                outbox.add(db, name, message, context.now)
                if self._channels[name].once_a_visit:
                    once_a_visit.remember(db, name, message, rank)
            if self._has_rates and message.type is MessageType.FIRED:
                row = message.id, message.data["goal"], message.epoch
                db.execute("INSERT OR IGNORE INTO admitted VALUES (?, ?, ?)", row)
        db.execute(
            "DELETE FROM admitted WHERE rowid <= (SELECT max(rowid) FROM admitted) - ?", (MAX_ADMITTED,)
        )
        for name in self._channels:
            outbox.trim(db, name, context.now)

    def _takers(self, db: Connection, message: Message, rank: int) -> list[str]:
        """Returns the channels that get the message, and notes for an incident why the others do not."""
        withheld: dict[str, Withheld] = {} if self._channels else {routes.NO_CHANNEL: Withheld.NO_CHANNEL}
        for name, channel in self._channels.items():
            if not _wants(channel, message.type, message.data):
                withheld[name] = Withheld.NOT_COVERED
            elif channel.once_a_visit and once_a_visit.is_repeat(db, name, message, rank):
                withheld[name] = Withheld.TOLD_OF_VISIT
        # A busy door's tallies would soon push out the routes of the alarms.
        goal = self._config.goals.get(message.data["goal"])
        if message.type is MessageType.FIRED and not (goal and goal.tally):
            for name, reason in withheld.items():
                routes.note(db, message.id, name, reason=reason)
        return [name for name in self._channels if name not in withheld]

    def due_goals(self, db: Connection, context: AttentionContext, *, at_once: bool) -> list[str]:
        """Returns the goals whose held messages should go out now."""
        query = "SELECT goal, reason, min(since) FROM held GROUP BY 1, 2 UNION ALL"
        rows = db.execute(f"{query} SELECT goal, reason, 0 FROM unlisted").fetchall()
        free = [row for row in rows if not self._muted(row[0], context.now, context)]
        due = at_once or any(
            reason in (HoldReason.SNOOZED, HoldReason.DISARMED)
            or abs(context.now - since) >= self._overall.digest_after
            for _, reason, since in free
        )
        return sorted({goal for goal, _, _ in free}) if due else []

    def release(self, db: Connection, context: AttentionContext, *, at_once: bool) -> bool:
        """Turns what is due into one digest for each channel. Returns whether anything was."""
        goals = self.due_goals(db, context, at_once=at_once)
        if not goals:
            return False
        among = f"WHERE goal IN ({', '.join('?' * len(goals))})"
        parts: dict[str, list[dict[str, Any]]] = {
            MessageType.FIRED: [],
            MessageType.ENDED: [],
            "unlisted": [],
        }
        for reason, body in db.execute(f"SELECT reason, body FROM held {among} ORDER BY epoch, rowid", goals):
            held = msgspec.json.decode(body)
            parts[held["type"]].append(held["data"] | {"held": reason})
        for row in db.execute(f"SELECT * FROM unlisted {among}", goals):
            parts["unlisted"].append(dict(zip(("id", "camera", "goal", "held", "count"), row, strict=True)))
        for name, channel in self._channels.items():
            incidents, ended, unlisted = (
                [data for data in found if _wants(channel, kind, data)] for kind, found in parts.items()
            )
            if incidents or ended or unlisted:
                digest = digest_of(incidents, ended, unlisted, rfc3339(context.now))
                outbox.add(db, name, digest, context.now)
                routes.note_digest(db, ((each["id"], each["held"]) for each in incidents), name, digest.id)
                outbox.trim(db, name, context.now)
        db.execute(f"DELETE FROM held {among}", goals)
        db.execute(f"DELETE FROM unlisted {among}", goals)
        return True

    def _muted(self, goal: str, epoch: float, context: AttentionContext) -> HoldReason | None:
        priority, mode = self._priority(goal), context.mode
        if mode != "armed" and priority is not Priority.CRITICAL:
            return HoldReason(mode)
        schedules = [self._config.quiet_hours(goal)]
        if priority in (Priority.LOW, Priority.NORMAL):
            schedules.append(self._config.quiet_hours())
        return HoldReason.QUIET_HOURS if any(hours and hours.covers(epoch) for hours in schedules) else None

    def _reason_to_hold(
        self, db: Connection, message: Message, context: AttentionContext
    ) -> HoldReason | None:
        goal, epoch = message.data["goal"], message.epoch
        if muted := self._muted(goal, epoch, context):
            return muted
        if message.type is MessageType.ENDED:
            # An end must not overtake its incident.
            row = db.execute("SELECT reason FROM held WHERE id = ?", (message.data["incident"],)).fetchone()
            return HoldReason(row[0]) if row else None
        own = self._config.goals[goal].per_minute if goal in self._config.goals else None
        share = {Priority.LOW: 0.5, Priority.NORMAL: 1.0}.get(self._priority(goal))
        if own and _rate_is_used_up(db, own, epoch, goal):
            return HoldReason.RATE
        if (
            share
            and self._overall.per_minute
            and _rate_is_used_up(db, self._overall.per_minute * share, epoch)
        ):
            return HoldReason.RATE
        return None

    def _hold(self, db: Connection, message: Message, reason: HoldReason, context: AttentionContext) -> None:
        def is_full() -> bool:
            return bool(db.execute("SELECT count(*) >= ? FROM held", (MAX_HELD,)).fetchone()[0])

        if is_full():
            self.release(db, context, at_once=True)
        key = message.id, message.data["camera"], message.data["goal"], reason
        if not is_full():
            row = *key, context.now, message.epoch, message.body()
            db.execute("INSERT OR IGNORE INTO held VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        elif message.type is MessageType.FIRED:
            db.execute("INSERT INTO unlisted VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET n = n + 1", key)


def _rate_is_used_up(db: Connection, per_minute: float, epoch: float, goal: str | None = None) -> bool:
    """Returns whether the rate is used up at this time. A rate of 0.2 is one in five minutes.

    The window reaches both ways, since cameras report out of order.
    """
    allowed = max(1, int(per_minute))
    window = 60 * allowed / per_minute
    query = "SELECT count(*) FROM admitted WHERE epoch > ? AND epoch < ? AND goal = coalesce(?, goal)"
    return bool(db.execute(query, (epoch - window, epoch + window, goal)).fetchone()[0] >= allowed)
