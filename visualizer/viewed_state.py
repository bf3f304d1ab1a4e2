"""Opens what the pages show: a state folder, or a trace that is unpacked into a temporary one."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from evidence import Artifact, EvidenceHandle, Failure
from percept.common.errors import InputError
from percept.config import parse_config
from percept.config.editing import ConfigDraft, literal
from percept.config.errors import ConfigError
from percept.config.variables import Variables
from percept.core.plan import CameraPlan
from percept.memory.camera_facts import observe
from percept.memory.marks import Marks
from percept.memory.memory import Memory
from percept.store.history import History
from percept.store.previews import Previews
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.trace import Trace
from visualizer.unpacked_trace import unpack

log = logging.getLogger("percept.view")


class EvidenceLookup(Protocol):
    """Finds evidence by its handle or its episode, in a state's store or in a trace."""

    def get(self, handle: str, *, pixels: bool = True) -> Artifact | Failure: ...

    def of_episode(self, episode: str) -> dict[str, EvidenceHandle]: ...


@dataclass(frozen=True)
class ViewedState:
    """The state that the pages show, with its stores."""

    state: State
    evidence: EvidenceLookup
    marks: Marks
    previews: Previews
    trace: Path | None = None
    """The trace file that the state was unpacked from, if any."""
    config: Path | None = None
    """The config of the command line. That of `percept start` may not exist yet."""
    warnings: tuple[str, ...] = ()
    plans: Mapping[str, CameraPlan] = field(default_factory=dict)
    """The last plan of each of a trace's cameras. A state has these in its previews."""

    def history(self) -> History:
        return History(self.state)

    def timezone(self) -> tzinfo:
        """Returns the site's time zone. It is read each time, since a watch may start later."""
        return state_timezone(self.state)

    def config_path(self) -> Path | None:
        return self.config or self.previews.config_path()

    def public_url(self) -> str | None:
        return public_url_in(path) if (path := self.config_path()) else None


def public_url_in(config: Path) -> str | None:
    """Reads that one key, which decides who may set up, whatever faults or unset variables the rest has."""
    with suppress(InputError, ConfigError):
        if isinstance(typed := ConfigDraft(config).data.get("public_url"), str):
            url = literal(Variables(config).substitute(typed))
            return parse_config({"cameras": {"any": "-"}, "public_url": url}).public_url
    return None


@contextmanager
def open_viewed_state(
    folder: Path | None, trace: Path | None = None, config: Path | None = None
) -> Iterator[ViewedState]:
    """Opens the state, or unpacks the trace. Marks always go to the real state, so that they last."""
    state = State.at(folder)
    if trace is not None and trace.is_dir():
        raise InputError("this is a folder, not a trace", file=trace, hint="Give a state as --state DIR")
    with ExitStack() as stack:
        if trace is None:
            stack.enter_context(History(state))  # A state that can't be read is refused at once.
            evidence = stack.enter_context(state.read_evidence())
            yield ViewedState(state, evidence, Marks(state), Previews(state), config=config)
            return
        source = Trace(trace)
        scratch = State(Path(stack.enter_context(TemporaryDirectory(prefix="percept-view-"))))
        log.info("Replaying %s", trace)
        media, plans = unpack(source, scratch)
        with Memory(scratch) as memory:
            observe(memory)
        for warning in source.warnings:
            log.warning("%s", warning)
        yield ViewedState(
            scratch, media, Marks(state), Previews(scratch), trace, config, tuple(source.warnings), plans
        )
