"""The command `evidence`, which fetches or erases an artifact. Its flags for pins are in `pins.py`."""

from __future__ import annotations

import mimetypes
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from percept.cli.options import JsonOption, StateOption
from percept.cli.output import note, say, say_json, state_flag
from percept.common.errors import InputError, PerceptError

if TYPE_CHECKING:
    from evidence import Artifact, EvidenceReader
    from percept.store.state import State


def evidence(
    handle: Annotated[
        str | None, typer.Argument(help="An ev_ handle, or the id of an incident or an episode.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Save it to this file or folder; - is stdout."),
    ] = None,
    clip: Annotated[bool, typer.Option("--clip", help="The clip of that incident or episode.")] = False,
    best_view: Annotated[bool, typer.Option("--best-view", help="The best view of its subject.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="Delete it for good: of an id, all of it.")] = False,
    pin: Annotated[
        bool, typer.Option("--pin", help="Hold its whole episode against eviction and age.")
    ] = False,
    unpin: Annotated[bool, typer.Option("--unpin", help="Let its episode go again.")] = False,
    pinned: Annotated[bool, typer.Option("--pinned", help="List what is pinned.")] = False,
    trace: Annotated[
        Path | None, typer.Option("--trace", metavar="TRACE", help="Look in this trace, not in the state.")
    ] = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch a picture, clip or path, or say why it cannot be had. Or pin it."""
    from percept.cli.pins import change_pin, list_pins
    from percept.store.state import State

    if clip and best_view:
        raise InputError("--clip and --best-view each name one artifact, so give one of them")
    kind = "clip" if clip else "best_view" if best_view else None
    if (pin or unpin or pinned) and sum(map(bool, (pin, unpin, pinned, out, kind, erase, trace))) > 1:
        raise InputError("--pin, --unpin and --pinned each go with no option but --state and --json")
    if pinned:
        if handle is not None:
            raise InputError("--pinned lists all pins, and takes no id", hint="To pin it, use --pin")
        list_pins(State.at(state), as_json)
    elif handle is None:
        raise InputError("name a handle, an incident or an episode", hint="'percept incidents' lists them")
    elif pin or unpin:
        change_pin(State.at(state), handle.strip(), pin, as_json)
    elif erase and handle.strip().startswith(("inc_", "ep_")) and not (kind or trace):
        if out:
            raise InputError("--erase deletes all of an id's evidence, and --out saves one artifact")
        _erase_all(State.at(state), handle.strip(), as_json)
    else:
        _fetch(handle, out, kind, erase, trace, state, as_json)


def _fetch(
    handle: str,
    out: Path | None,
    kind: str | None,
    erase: bool,
    trace: Path | None,
    state: Path | None,
    as_json: bool,
) -> None:
    from evidence import Failure, LossReason
    from percept.common.units import format_size
    from percept.memory.search.read_log import Caller, log_lookup
    from percept.store.state import State

    if as_json and str(out) == "-":
        raise InputError("--json and --out - cannot share stdout")
    if trace:
        from percept.trace import Trace
        from percept.trace.reader import dereference

        if kind or erase:
            raise InputError(f"{_flag(kind or 'clip')} and --erase work on a state, not on a trace")
        found = dereference(Trace(trace), handle.strip())
    else:
        place = State.at(state)
        with closing(place.read_evidence()) as store:
            found = store.get(_handle_of(handle.strip(), kind, place, store))
            is_to_come = isinstance(found, Failure) and found.reason is LossReason.PENDING
            if erase and (not isinstance(found, Failure) or (is_to_come and not out)):
                if out and not isinstance(found, Failure):
                    _save(found, out)
                _erase(place, store, [found.handle], as_json)
                return
        if not erase:
            log_lookup(place, Caller.CLI, handle.strip())
    if isinstance(found, Failure):
        if as_json:
            say_json(found.to_json())
        else:
            note(f"{found.failure}: {found.detail}")
        raise typer.Exit(1)
    saved = _save(found, out) if out else None
    if as_json:
        say_json(found.to_json())
    elif saved:
        say(f"Saved {found.media_type}, {format_size(len(found.data))}, to {saved}")
    elif not out:
        say(f"{found.handle}  {found.media_type}  {format_size(len(found.data))}  sha256 {found.sha256}")
        note(f"Save it with: percept evidence {found.handle} --out {_file_name(found)}{state_flag(state)}")


def _handle_of(name: str, kind: str | None, state: State, store: EvidenceReader) -> str:
    """Returns the handle that an id stands for, also if nothing is stored under it."""
    from evidence import handle_for
    from percept.store.history import History

    if name.startswith("inc_"):
        with History(state) as history:
            incident = history.incident(name)
        if incident is None:
            return handle_for(name, "picture")
        if incident.evidence and not kind:
            return incident.evidence[0]
        name = incident.episode
    elif not name.startswith("ep_"):
        if kind:
            raise InputError(f"{_flag(kind)} needs the id of an incident or an episode")
        return name
    if kind:
        return handle_for(name, kind)
    # The best view sorts first, and would take the place of what an episode's id gives.
    handles = (handle for each, handle in store.of_episode(name).items() if each != "best_view")
    return next(handles, handle_for(name, "picture"))


def _flag(kind: str) -> str:
    return "--" + kind.replace("_", "-")


def _erase_all(state: State, name: str, as_json: bool) -> None:
    from percept.store.history import History

    with History(state) as history:
        incident = history.incident(name)
    with closing(state.read_evidence()) as store:
        handles = set(incident.evidence if incident else ())
        handles.update(store.of_episode(incident.episode if incident else name).values())
        if not handles:
            raise PerceptError(f"no evidence of {name} is known in {state.folder}")
        _erase(state, store, sorted(handles), as_json)


def _erase(state: State, store: EvidenceReader, handles: list[str], as_json: bool) -> None:
    """Erases the artifacts, and then the vectors that describe what they showed."""
    from evidence import EvidenceError, handle_for
    from percept.appearance.erasure import erase_episodes
    from percept.find.erasure import drop_lost

    episodes = {each for handle in handles if (each := store.episode_of(handle))}
    # A clip by itself is erased for its size, or for who else is in it.
    episodes = {each for each in episodes if handles != [handle_for(each, "clip")]}
    try:
        for handle in handles:
            store.erase(handle)
    except EvidenceError as error:
        raise PerceptError(str(error)) from None
    finally:
        drop_lost(state)
    erase_episodes(state, episodes)
    for handle in handles:
        if as_json:
            say_json({"handle": handle, "erased": True})
        else:
            say(f"Erased {handle}")


def _file_name(artifact: Artifact) -> str:
    return f"{artifact.handle}{mimetypes.guess_extension(artifact.media_type) or ''}"


def _save(artifact: Artifact, out: Path) -> Path | None:
    if str(out) == "-":
        sys.stdout.buffer.write(artifact.data)
        return None
    target = out / _file_name(artifact) if out.is_dir() else out
    try:
        target.write_bytes(artifact.data)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}", file=target) from None
    return target
