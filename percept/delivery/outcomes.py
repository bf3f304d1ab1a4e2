"""Follows an incident from its firing to each channel: sent, held, being retried or given up."""

from __future__ import annotations

import time
from contextlib import closing
from datetime import tzinfo
from enum import StrEnum
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from percept.common.times import format_time, rfc3339
from percept.common.units import counted
from percept.config.notify import HOME_ASSISTANT
from percept.core.incidents import Incident
from percept.delivery.attention import HoldReason
from percept.delivery.channels.wording import HELD
from percept.delivery.outbox import DeadReason
from percept.delivery.routes import Withheld
from percept.store.database import explained, open_for_reading
from percept.store.history import History
from percept.store.site import SiteDatabase
from percept.store.state import State


class DeliveryStatus(StrEnum):
    """Worst first."""

    DEAD = "dead"
    DISCARDED = "discarded"
    RETRYING = "retrying"
    WAITING = "waiting"
    HELD = "held"
    SENT = "sent"
    WITHHELD = "withheld"
    UNKNOWN = "unknown"


class DeliveryOutcome(msgspec.Struct, frozen=True):
    """What became of an incident on one channel, or on all where `channel` is None."""

    channel: str | None
    status: DeliveryStatus
    text: str
    advice: str | None = None
    reason: str | None = None
    """Why it was held, withheld or given up."""
    at: str | None = None
    """When it was sent or given up."""
    attempts: int = 0
    error: str | None = None


class _Route(NamedTuple):
    channel: str
    message: str | None
    reason: str | None
    sent: float | None
    picture_error: str | None


_RELEASES: dict[str, str] = {
    HoldReason.RATE: "It goes out in a digest after 'digest_after'. To pass the limit, raise 'priority'.",
    HoldReason.QUIET_HOURS: "It goes out in a digest when the quiet hours end.",
    HoldReason.SNOOZED: "It goes out in a digest when the snooze ends. To end that now: percept arm",
    HoldReason.DISARMED: "It goes out in a digest once you run: percept arm",
}
_DEATHS: dict[str, str] = {
    DeadReason.REJECTED: "it was rejected",
    DeadReason.EXHAUSTED: "it was still failing after 'retry_for'",
    DeadReason.OVERFLOW: "too many messages were waiting",
    DeadReason.UNREADABLE: "the stored message could not be read",
}
_TALLY = "tally"


def delivery_outcomes(state: State, incident: Incident, tz: tzinfo) -> tuple[DeliveryOutcome, ...]:
    """Returns at least one outcome, the worst first."""
    with explained(state.database), closing(open_for_reading(state.database)) as db:
        db.execute("BEGIN")  # A message that is sent between two reads must not seem to have been lost.
        found = [_Follower(db, state, incident.id, tz).outcome(route) for route in _routes(db, incident.id)]
    found.sort(key=lambda outcome: list(DeliveryStatus).index(outcome.status))
    return tuple(found) or (_without_routes(state, incident),)


def in_brief(outcomes: tuple[DeliveryOutcome, ...]) -> str | None:
    """Returns one sentence for all the channels, or None if there were none or nothing is on record."""
    worst = outcomes[0]
    if worst.status is DeliveryStatus.UNKNOWN or worst.reason == Withheld.NO_CHANNEL:
        return None
    if worst.status is DeliveryStatus.WITHHELD and len(outcomes) > 1:
        return "It was sent on no channel."
    if worst.status is DeliveryStatus.HELD and worst.reason:
        return f"It is held back, since it came {HELD[worst.reason]}."  # From every channel that wants it.
    sent = [each.channel or "" for each in outcomes[1:] if each.status is DeliveryStatus.SENT]
    others = f" It {'also ' * (worst.status is DeliveryStatus.SENT)}went to {', '.join(sent)}." * bool(sent)
    return worst.text + others


def _routes(db: Connection, incident: str) -> list[_Route]:
    """What waits in the outbox or for a digest has a route too, even if its row is gone or was never made."""
    query = f"SELECT {', '.join(_Route._fields)} FROM routes WHERE incident = ? ORDER BY rowid"
    stored = (_Route(*row) for row in db.execute(query, (incident,)))
    # Home Assistant's queue publishes whether or not there is one, so only its waiting says anything.
    routes = {each.channel: each for each in stored if not each.channel.endswith(HOME_ASSISTANT)}
    for (channel,) in db.execute("SELECT channel FROM outbox WHERE id = ?", (incident,)):
        routes[channel] = _Route(channel, incident, None, None, None)
    held = db.execute("SELECT reason FROM held WHERE id = ?", (incident,)).fetchone()
    return list(routes.values()) or ([_Route("", None, held[0], None, None)] if held else [])


def _without_routes(state: State, incident: Incident) -> DeliveryOutcome:
    with History(state) as history:
        plans = [each.plan for each in history.cameras() if each.camera == incident.camera and each.plan]
    if any(incident.goal in plan.tallies for plan in plans):
        advice = "To be told of it, remove 'tally', or name the goal in a channel's 'goals'."
        return DeliveryOutcome(None, DeliveryStatus.WITHHELD, "It is only counted.", advice, _TALLY)
    return DeliveryOutcome(
        None, DeliveryStatus.UNKNOWN, "What became of its messages is no longer on record."
    )


class _Follower(NamedTuple):
    db: Connection
    state: State
    incident: str
    tz: tzinfo

    def outcome(self, route: _Route) -> DeliveryOutcome:
        name, reason = route.channel, route.reason
        if reason in list(Withheld):
            return _withheld(name, Withheld(reason))
        if route.message is None:
            return self._held(name, reason or "")
        digest = f", in a digest, since it came {HELD[reason]}" if reason else ""
        if route.sent is None:
            return self._unsent(name, route.message, reason)
        text = f"It was sent to {name} at {format_time(route.sent, self.tz)}{digest}."
        text += f" Its picture was not: {route.picture_error}." if route.picture_error else ""
        return DeliveryOutcome(name, DeliveryStatus.SENT, text, None, reason, rfc3339(route.sent))

    def _held(self, name: str, reason: str) -> DeliveryOutcome:
        text = f"It is held back{f' from {name}' if name else ''}, since it came {HELD[reason]}."
        if self.db.execute("SELECT 1 FROM held WHERE id = ?", (self.incident,)).fetchone():
            return DeliveryOutcome(
                name or None, DeliveryStatus.HELD, text, self._when_released(reason), reason
            )
        text = f"It came {HELD[reason]}, and no digest for {name} lists it."
        advice = "Too many were held, so that it was only counted, or the channel has changed."
        return DeliveryOutcome(name, DeliveryStatus.WITHHELD, text, advice, reason)

    def _when_released(self, reason: str) -> str:
        """Goes by the present arming, which may not be the one that the incident met."""
        if (arming := SiteDatabase(self.state).arming().mode(time.time())) != "armed":
            advice = _RELEASES[arming]
        elif reason in (HoldReason.SNOOZED, HoldReason.DISARMED):
            advice = "Alarms are armed again, so it goes out in the first digest outside quiet hours."
        else:
            advice = _RELEASES[reason]
        return advice if self.state.is_watched() else f"No watch is running, and only a watch sends. {advice}"

    def _unsent(self, name: str, message: str, held: str | None) -> DeliveryOutcome:
        query = "SELECT attempts, error, dead, died FROM outbox WHERE channel = ? AND id = ?"
        what = "Its digest" if held else "It"
        if (row := self.db.execute(query, (name, message)).fetchone()) is None:
            text = f"{what} never reached {name}, and has been discarded from the outbox."
            return DeliveryOutcome(name, DeliveryStatus.DISCARDED, text)
        attempts, error, dead, died = row
        advice: str | None
        if dead:
            text = f"{what} never reached {name}: {_DEATHS[dead]}{f' ({error})' if error else ''}."
            advice = f"Mend the channel, then run: percept outbox --resend {message}"
            return DeliveryOutcome(
                name, DeliveryStatus.DEAD, text, advice, dead, rfc3339(died), attempts, error
            )
        error, advice = error or self._channel_error(name), self._why_it_waits(name)
        if error is None:
            return DeliveryOutcome(
                name, DeliveryStatus.WAITING, f"{what} waits to be sent to {name}.", advice
            )
        tries = f", after {counted(attempts, 'attempt')}" if attempts else ""
        text = f"{what} has not reached {name} yet{tries}: {error}."
        advice = advice or "It is being retried. Check the channel with: percept doctor CONFIG --send-test"
        return DeliveryOutcome(name, DeliveryStatus.RETRYING, text, advice, None, None, attempts, error)

    def _channel_error(self, name: str) -> str | None:
        """While a channel is down, only its first message is tried."""
        query = "SELECT last_error FROM channels WHERE name = ? AND last_failed > coalesce(last_delivered, 0)"
        error: str | None = (self.db.execute(query, (name,)).fetchone() or (None,))[0]
        return error

    def _why_it_waits(self, name: str) -> str | None:
        if self.db.execute("SELECT 1 FROM channels WHERE name = ? AND NOT configured", (name,)).fetchone():
            return "The config no longer has that channel. See: percept outbox --resend --to NAME"
        if not self.state.is_watched():
            return "No watch is running. The next one tries again at once."
        return (
            "It is sent once Home Assistant is back on the broker." if name.endswith(HOME_ASSISTANT) else None
        )


def _withheld(name: str, reason: Withheld) -> DeliveryOutcome:
    text, advice = {
        Withheld.NO_CHANNEL: (
            "It was sent nowhere, as the config had no channel.",
            "Add one under 'notify'.",
        ),
        Withheld.NOT_COVERED: (
            f"It was not sent to {name}, whose 'cameras' or 'goals' leave it out.",
            "Add it there to be told.",
        ),
        Withheld.TOLD_OF_VISIT: (
            f"It was not sent to {name}, which had been told of this visit.",
            "Remove 'once_a_visit' to be told of each.",
        ),
    }[reason]
    return DeliveryOutcome(name or None, DeliveryStatus.WITHHELD, text, advice, reason)
