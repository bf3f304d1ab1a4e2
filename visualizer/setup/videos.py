"""Keeps uploaded videos and the demo's in the state's `videos` folder."""

from __future__ import annotations

import re
import secrets
import shutil
import string
import time
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from anyio import to_thread

from percept.common.errors import InputError, PerceptError
from percept.common.units import format_size
from percept.store.state import State
from replay.demo import render_demo

DEMO = "demo"
MAX_SIZE = 2_000_000_000
_LEFT_FREE = 1_000_000_000
"""An upload must not take the room that the watch needs."""
_UNUSED_FOR = 3600.0


class Videos:
    """Each video is in a folder named by its id, so that its file keeps any date in its name."""

    def __init__(self, state: State) -> None:
        self._state, self._folder = state, state.folder / "videos"
        self.demo = self._folder / DEMO / "demo.mp4"

    def path(self, video: str) -> Path:
        """Returns the file with this id. The demo is rendered at its first use."""
        if video == DEMO and not self.demo.exists():
            self._make(self.demo.parent)
            render_demo(self.demo)
        if re.fullmatch("[a-z]+", video) and (found := sorted((self._folder / video).glob("[!.]*"))):
            return found[0]
        raise InputError("that video is no longer here", hint="Choose it again")

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> str:
        """Stores an upload, and returns its id."""
        plain = Path(re.sub(r"[^A-Za-z0-9_.+ -]", "_", name)[-100:].lstrip(". "))
        if not plain.suffix:
            raise InputError("this is not a video file", hint="Choose one such as an .mp4, .mkv or .avi")
        video = "".join(secrets.choice(string.ascii_lowercase) for _ in range(12))
        folder = self._make(self._folder / video)
        try:
            room = most = min(MAX_SIZE, max(shutil.disk_usage(folder).free - _LEFT_FREE, 0))
            with (folder / plain).open("wb") as file:
                async for chunk in chunks:
                    if (room := room - len(chunk)) < 0:
                        hint = "Name a larger one in the config file"
                        raise InputError(f"there is room for a video of {format_size(most)}", hint=hint)
                    await to_thread.run_sync(file.write, chunk)
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise PerceptError(f"cannot store the video: {error.strerror}") from None
            raise
        return video

    def remove_unused(self, sources: Collection[str], *, also: str | None = None) -> None:
        """Deletes those that no camera has, unless they are so new that one may yet. `also` needs no age."""
        for file in self._folder.glob("*/*"):
            path = str(file.resolve())
            if path not in sources and (path == also or time.time() - file.stat().st_mtime > _UNUSED_FOR):
                shutil.rmtree(file.parent, ignore_errors=True)

    def _make(self, folder: Path) -> Path:
        try:
            self._state.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PerceptError(f"cannot store the video: {error.strerror}", file=self._folder) from None
        return folder
