"""The flags `--pin`, `--unpin` and `--pinned` of the command `evidence`."""

from __future__ import annotations

from dataclasses import asdict
from datetime import tzinfo

import typer

from evidence import EvidenceError, Pin, PinError
from percept.cli.output import note, say, say_json, say_table
from percept.common.errors import InputError, PerceptError
from percept.common.times import format_time, rfc3339
from percept.common.units import format_size
from percept.memory.citations import episodes_behind
from percept.store.history import History
from percept.store.state import State
from percept.store.timezone import latest_timezone


def change_pin(state: State, name: str, pin: bool, as_json: bool) -> None:
    """Pins or unpins the episode behind a handle or an id."""
    if not name.startswith(("inc_", "ep_", "ev_")):
        raise InputError(f"'{name}' is no ev_ handle, and no id of an incident or an episode")
    target = next(iter(episodes_behind(state, [name])), name)
    with state.read_evidence() as store:
        try:
            if pin:
                held = store.pin(target)
                document, words = _to_json(held), f"Pinned {target}, {format_size(held.disk_bytes)}"
            else:
                was = store.unpin(target)
                document = {"episode": target, "pinned": False}
                words = f"Unpinned {target}" if was else f"{target} was not pinned"
        except PinError as error:
            if as_json:
                say_json({"episode": target, "pinned": False, "refusal": error.refusal, "detail": str(error)})
            else:
                note(f"{name} was not pinned: {error}")
            raise typer.Exit(1) from None
        except EvidenceError as error:
            raise PerceptError(str(error)) from None
    if as_json:
        say_json(document)
    else:
        say(words)


def list_pins(state: State, as_json: bool) -> None:
    """Prints what is pinned, and how much room it takes."""
    with state.read_evidence() as store:
        pins, usage = store.pinned(), store.usage()
    if usage.fault:
        raise PerceptError(usage.fault)
    if as_json:
        for pin in pins:
            say_json(_to_json(pin))
    elif pins:
        with History(state) as history:
            tz = latest_timezone(history.cameras())
            rows = [_row(history, pin, tz) for pin in pins]
        say_table(("pinned", "camera", "goal", "size", "holds", "no room for", "id"), rows)
        note(f"Pins take {format_size(usage.pinned_bytes)} of {format_size(usage.max_pinned or 0)}")
    else:
        note(f"Nothing is pinned in {state.folder}")


def _row(history: History, pin: Pin, tz: tzinfo) -> tuple[object, ...]:
    episode = history.episode(pin.episode)
    where = (episode.camera, episode.goal) if episode else (None, None)
    name = (episode and episode.incident) or pin.episode or next(iter(pin.handles.values()))
    kinds = " ".join(sorted(pin.handles)), " ".join(pin.not_held)
    return format_time(pin.at, tz), *where, format_size(pin.disk_bytes), *kinds, name


def _to_json(pin: Pin) -> dict[str, object]:
    return asdict(pin) | {"at": rfc3339(pin.at), "pinned": True}
