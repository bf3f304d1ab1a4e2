"""Counts the recalls and weights that could not be written to the index."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

Update = Literal["recalls", "weights"]
MOST_COUNTED = 100_000


class UnrecordedUpdates:
    """Keeps each count as the length of a file, to which any process can append without the index's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: Counter[str] = Counter()

    def add(self, kind: Update, number: int) -> None:
        self._unsaved[kind] += number
        with suppress(OSError):
            with self._file(kind).open("ab") as file:
                file.write(bytes(max(min(self._unsaved[kind], MOST_COUNTED - file.tell()), 0)))
            del self._unsaved[kind]

    def counts(self) -> dict[str, int]:
        counts = self._unsaved.copy()
        for kind in get_args(Update):
            with suppress(OSError):
                counts[kind] += self._file(kind).stat().st_size
        return dict(+counts)

    def _file(self, kind: str) -> Path:
        return self._folder / f"unrecorded-{kind}"
