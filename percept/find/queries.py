"""What a search is asked, what it answers, and how it tells of its progress."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from percept.common.units import counted
from percept.core.incidents import Incident

if TYPE_CHECKING:
    from percept.sources.base import Image

DEFAULT_LIMIT = 10
LONGEST_DESCRIPTION = 300


@dataclass(frozen=True)
class Scope:
    """Which incidents are searched. A camera matches in any letter case. `until` is not included."""

    camera: str | None = None
    since: float | None = None
    until: float | None = None
    among: Collection[str] | None = None
    """The ids of incidents."""


@dataclass(frozen=True)
class FindQuery:
    """One search, by a `description` or else by what it should look `like`."""

    description: str | None = None
    like: str | Path | bytes | Image | None = field(default=None, repr=False)
    """An incident's id, or an image: its path, the bytes of its file, or its pixels in BGR."""
    scope: Scope = Scope()
    limit: int = DEFAULT_LIMIT


@dataclass(frozen=True)
class Suggestion:
    """An incident that may be the one sought. Only its picture can tell."""

    incident: Incident
    score: float
    poor: bool
    """Whether the score is no better than unrelated pictures often get."""
    picture: str
    """The handle of the crop or picture that was compared."""

    def to_json(self) -> dict[str, Any]:
        return self.incident.to_json() | {"score": self.score, "poor": self.poor, "picture": self.picture}


@dataclass(frozen=True)
class Suggestions:
    """The best matches, best first, and how many of the incidents in question they were chosen from."""

    matches: tuple[Suggestion, ...] = ()
    searched: int = 0
    without_picture: int = 0
    """Those whose picture is gone or was never stored, and those whose subject was forgotten."""
    not_indexed: int = 0
    """Those that there was no time for. The next search goes on with them."""

    def caveats(self) -> list[str]:
        """Returns the sentences that belong with these matches, wherever they are shown."""
        found = []
        if self.matches and self.matches[0].poor:
            found.append("Even the best match is poor, so what you are looking for may not be here.")
        if self.not_indexed:
            found.append(f"Not searched, as not indexed yet: {counted(self.not_indexed, 'incident')}.")
        if self.without_picture:
            found.append(
                f"Not searched, as no picture is stored: {counted(self.without_picture, 'incident')}."
            )
        return found


class FindStage(StrEnum):
    """What a search is waiting for."""

    DOWNLOADING = "downloading"
    LOADING = "loading"
    INDEXING = "indexing"
    WAITING = "waiting"


_WORDS = {
    FindStage.DOWNLOADING: "Downloading the model, once",
    FindStage.LOADING: "Loading the model",
    FindStage.INDEXING: "Indexing pictures",
    FindStage.WAITING: "Another search is indexing pictures",
}


class FindProgress(NamedTuple):
    """A download counts megabytes, and indexing counts incidents. A `total` of 0 is not known."""

    stage: FindStage
    done: int = 0
    total: int = 0

    @property
    def words(self) -> str:
        unit = " MB" if self.stage is FindStage.DOWNLOADING else ""
        return _WORDS[self.stage] + (f": {self.done:,} of {self.total:,}{unit}" if self.total else "")


OnProgress = Callable[[FindProgress], None]


def unreported(_: FindProgress) -> None:
    """The `OnProgress` of a caller who shows none."""
