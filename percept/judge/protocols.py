"""The interfaces through which a camera's questions reach the model, the stores and the frame loop.

The runtime supplies the objects. On a fleet's worker they are proxies for those on the writer's machine.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from evidence import Artifact, Failure
    from percept.config.judge import JudgeConfig
    from percept.core.core import Core
    from percept.core.inputs import Input
    from percept.core.questions import JudgeReplies, MarkedEntity
    from percept.core.records import Record
    from percept.sources.base import Frame, Image
    from percept.store.questions import Question

PICTURE_KIND = "picture"
"""The kind of evidence that holds a question's picture. `capture` stores a candidate's under the same."""


class JudgeClient(Protocol):
    """The part of `Judge` that a camera uses."""

    config: JudgeConfig

    def allowed(self) -> bool: ...
    def wait(self) -> float: ...
    def ask(
        self, image: Image, questions: Sequence[str], entities: Sequence[MarkedEntity] = ()
    ) -> JudgeReplies: ...


class QuestionStore(Protocol):
    """Holds the questions that wait for a person. `put` returns how many old ones it evicted."""

    def all(self, camera: str) -> list[Question]: ...
    def put(self, question: Question) -> int: ...
    def close(self, ids: Iterable[str]) -> None: ...


class ReplyCache(Protocol):
    """Holds the replies to a recording's calls, each with the model that gave it."""

    def find(self, key: str) -> tuple[str, bytes] | None: ...
    def keep(self, key: str, model: str, body: bytes) -> None: ...


class CheckpointStore(Protocol):
    """Holds small named checkpoints across restarts. One that is missing reads as empty."""

    def read(self, name: str) -> bytes: ...
    def write(self, name: str, data: bytes) -> None: ...


class PictureStore(Protocol):
    """The part of the evidence store that holds the pictures of questions."""

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> str: ...
    def get(self, handle: str) -> Artifact | Failure: ...


class RunState(Protocol):
    """How a camera's current run relates to its earlier ones."""

    @property
    def core(self) -> Core: ...

    @property
    def resumable(self) -> bool:
        """Whether the core is restored after a restart."""

    @property
    def counting(self) -> tuple[str, ...]:
        """The goals whose records are new, and were not stored by an earlier watch of the same recording."""

    def reopen(self, name: str) -> None:
        """Treats the further records of this goal or incident as new, since a person has answered."""


class LoopStep(Protocol):
    """What one turn of the frame loop gave the core, and what the core returned."""

    @property
    def inputs(self) -> Sequence[Input]: ...

    @property
    def records(self) -> Sequence[Record]: ...

    @property
    def frame(self) -> Frame | None: ...
