"""The command `outbox`, which lists, resends or discards messages that were not delivered."""

from __future__ import annotations

from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, say_table, state_flag
from percept.common.errors import InputError, suggest
from percept.common.units import counted

if TYPE_CHECKING:
    from percept.delivery.report import OutboxEntry, OutboxReport

_MOST_SHOWN = 50


def outbox(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Only these messages.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Only this channel.")] = None,
    resend: Annotated[bool, typer.Option("--resend", help="Try the dead letters again.")] = False,
    to: Annotated[str | None, typer.Option(metavar="NAME", help="Resend to this channel instead.")] = None,
    discard: Annotated[bool, typer.Option("--discard", help="Delete the dead letters.")] = False,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what waits to be delivered and what could not be, and resend it."""
    from percept.delivery.report import outbox_entries, outbox_report
    from percept.store.site import OutboxOrder, SiteDatabase
    from percept.store.state import State
    from percept.store.timezone import state_timezone

    if resend and discard:
        raise InputError("--resend and --discard cannot both be given")
    if to and not resend:
        raise InputError("--to needs --resend")
    place = State.at(state)
    report = outbox_report(place)
    configured = [each.name for each in report.channels if each.configured]
    channel, to = (
        _channel_named(channel, [each.name for each in report.channels]),
        _channel_named(to, configured),
    )
    chosen = _chosen(outbox_entries(place), ids, channel)
    if not resend and not discard:
        _print_outbox(report, chosen, state, state_timezone(place), as_json)
        return
    stuck = [entry for entry in chosen if entry.dead or entry.channel not in configured]
    if resend and not to and (gone := [each.channel for each in stuck if each.channel not in configured]):
        hint = "Name another with --to, or pick one with --channel"
        raise InputError(f"the channel '{gone[0]}' is no longer in the config", hint=hint)
    if stuck:
        SiteDatabase(place).place(
            OutboxOrder(each.channel, each.id, each.died, (to or each.channel) if resend else None)
            for each in stuck
        )
    if as_json:
        say_json({"resend" if resend else "discard": len(stuck)})
    elif stuck:
        what = f"{'resend' if resend else 'discard'} {counted(len(stuck), 'message')}"
        say(f"The watch will {what}: now if it is running, else when it next starts")
    else:
        say("There are no dead letters")


def _channel_named(typed: str | None, names: list[str]) -> str | None:
    if typed is None:
        return None
    for name in names:
        if name.casefold() == typed.casefold():
            return name
    raise InputError(f"there is no channel '{typed}'", hint=suggest(typed, names))


def _chosen(entries: list[OutboxEntry], ids: list[str] | None, channel: str | None) -> list[OutboxEntry]:
    chosen = [each for each in entries if channel in (None, each.channel) and (not ids or each.id in ids)]
    if unknown := sorted(set(ids or ()) - {each.id for each in chosen}):
        raise InputError(f"'{unknown[0]}' is not in the outbox", hint="Delivered messages are not kept")
    return chosen


def _print_outbox(
    report: OutboxReport, entries: list[OutboxEntry], state: Path | None, tz: tzinfo, as_json: bool
) -> None:
    import msgspec

    from percept.common.times import format_time, rfc3339

    if as_json:
        messages = [
            msgspec.structs.asdict(each)
            | {"queued": rfc3339(each.queued), "died": each.died and rfc3339(each.died)}
            for each in entries
        ]
        say_json(report.to_json() | {"messages": messages})
        return
    _print_summary(report, tz)
    if entries:
        say()
        say_table(
            ("queued", "channel", "id", "type", "tries", "state", "error"),
            (
                (
                    *(format_time(each.queued, tz), each.channel, each.id, each.type),
                    *(each.attempts, each.dead or "pending", each.error),
                )
                for each in entries[-_MOST_SHOWN:]
            ),
        )
    if len(entries) > _MOST_SHOWN:
        note(f"These are the newest {_MOST_SHOWN} of {len(entries):,}; --json lists them all")
    if any(each.dead for each in entries):
        note(f"Try the dead letters again with: percept outbox --resend{state_flag(state)}")


def _print_summary(report: OutboxReport, tz: tzinfo) -> None:
    from percept.common.times import format_time, from_rfc3339
    from percept.common.units import format_duration

    until = f" until {format_time(from_rfc3339(report.snoozed_until), tz)}" if report.snoozed_until else ""
    held = ", ".join(f"{count:,} ({reason.replace('_', ' ')})" for reason, count in report.held.items())
    say(f"{report.mode.capitalize()}{until}. Held for a digest: {held or 'nothing'}")
    if not report.channels:
        say("No channel has been used. List some under 'notify' in the config")
        return
    say()
    say_table(
        ("channel", "delivered", "pending", "oldest", "dead", "last error"),
        (
            (
                each.name if each.configured else f"{each.name} (not in the config)",
                *(each.delivered, each.pending),
                None if each.oldest_age is None else format_duration(each.oldest_age),
                *(each.dead, each.last_error if each.pending or each.dead else None),
            )
            for each in report.channels
        ),
    )
    for each in report.channels:
        if each.overflowed or each.discarded:
            say(f"{each.name} was full: {each.overflowed:,} overflowed, {each.discarded:,} discarded")
        if each.repeats:
            say(f"{each.name} was spared {each.repeats:,} later incidents of visits that it had been told of")
        if each.pictures_lost:
            cause = f": {each.picture_error}" if each.picture_error else ""
            say(f"{each.name} got {each.pictures_lost:,} without the picture{cause}")
