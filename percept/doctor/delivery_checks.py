"""Checks that notifications go out: the outbox, each channel's set-up, and test messages."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING

from percept.common.errors import InputError
from percept.common.times import format_time, from_rfc3339
from percept.common.units import format_duration
from percept.config.notify import HOME_ASSISTANT
from percept.delivery.channel import make_channel
from percept.delivery.report import ChannelReport, OutboxReport, send_test
from percept.doctor.findings import Finding, Level, Topic, format_counts
from percept.store.state import State

if TYPE_CHECKING:
    from percept.config import Config

LATE_AFTER = 60.0
STUCK_AFTER = 600.0
_CHECK_RECEIVER = "Check the receiver, its address and its secret"
_CHECK_HOME_ASSISTANT = (
    "Check that Home Assistant runs and sends its birth message, or set 'discovery: false'"
)
_CHECK_PICTURES = "Check that the receiver takes pictures of this size, or remove 'pictures'"


def check_outbox(outbox: OutboxReport, state: State, watched: bool, tz: tzinfo) -> Iterator[Finding]:
    flag = f"--state {shlex.quote(str(state.folder))}"
    if outbox.mode != "armed":
        ends = outbox.snoozed_until
        until = f" until {format_time(from_rfc3339(ends), tz)}" if ends else ""
        message = f"{outbox.mode}{until}, so only critical goals are sent"
        yield Finding(Level.WARNING, Topic.DELIVERY, None, message, f"Run: percept arm {flag}")
    if outbox.held:
        yield Finding(Level.OK, Topic.DELIVERY, None, f"held for a digest: {format_counts(outbox.held)}")
    for channel in outbox.channels:
        if channel.configured or channel.pending or channel.dead:
            yield _check_channel(channel, flag, watched)
        if channel.configured and channel.pictures_lost:
            yield _check_pictures(channel)


def _check_channel(channel: ChannelReport, flag: str, watched: bool) -> Finding:
    age, message = channel.oldest_age or 0.0, f"{channel.delivered:,} delivered"
    message += f", {channel.pending:,} waiting for up to {format_duration(age)}" if channel.pending else ""
    message += f", {channel.dead:,} dead" if channel.dead else ""
    message += f"; last error: {channel.last_error}" if channel.last_error and (age or channel.dead) else ""
    level, advice = Level.WARNING, None
    check = _CHECK_HOME_ASSISTANT if channel.name.endswith(HOME_ASSISTANT) else _CHECK_RECEIVER
    if not channel.configured:
        level = Level.FAULT if channel.dead else Level.WARNING
        advice = f"It has left the config. Run: percept outbox {flag} with --resend --to NAME, or --discard"
    elif channel.dead:
        level, advice = Level.FAULT, f"{check}. Then run: percept outbox --resend {flag}"
    elif channel.pending and not watched:
        advice = f"{f'{check}. ' if channel.last_error else ''}The next watch sends them at once"
    elif age >= LATE_AFTER:
        level = Level.FAULT if age >= STUCK_AFTER else Level.WARNING
        advice = f"{check}. The watch keeps trying"
    else:
        level = Level.OK
    return Finding(level, Topic.DELIVERY, channel.name, message, advice)


def _check_pictures(channel: ChannelReport) -> Finding:
    message = f"{channel.pictures_lost:,} delivered without the picture"
    if channel.picture_error is None:
        return Finding(Level.OK, Topic.DELIVERY, channel.name, f"{message}; the latest picture arrived")
    message += f"; last cause: {channel.picture_error}"
    return Finding(Level.WARNING, Topic.DELIVERY, channel.name, message, _CHECK_PICTURES)


def check_channels(config: Config) -> Iterator[Finding]:
    """Finds what would keep a watch from starting, such as a missing extra. It sends nothing."""
    for name, settings in config.channels.items():
        try:
            (channel := make_channel(settings, config)).close()
        except InputError as error:
            yield Finding(Level.FAULT, Topic.DELIVERY, name, error.message, error.hint)
            continue
        if settings.pictures and not channel.takes_pictures:
            message = "this service takes no pictures, so only the words are sent"
            yield Finding(Level.WARNING, Topic.DELIVERY, name, message, "Remove 'pictures'")


def try_channels(config: Config) -> Iterator[Finding]:
    """Sends each channel a test message."""
    if not config.channels:
        yield Finding(Level.WARNING, Topic.DELIVERY, None, "no channel to test", "Add one under 'notify'")
    for result in send_test(config):
        if result.picture_error:
            message = f"took a test message, but not its picture: {result.picture_error}"
            yield Finding(Level.FAULT, Topic.DELIVERY, result.channel, message, _CHECK_PICTURES)
        elif result.ok:
            what = "a test message and its picture" if result.with_picture else "a test message"
            message = f"took {what} in {format_duration(result.seconds)}"
            yield Finding(Level.OK, Topic.DELIVERY, result.channel, message)
        else:
            yield Finding(
                Level.FAULT,
                Topic.DELIVERY,
                result.channel,
                f"the test failed: {result.error}",
                _CHECK_RECEIVER,
            )
