"""Downloads files from the Hugging Face hub, through the hub's own client and cache."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from percept.common.errors import InputError, PerceptError
from percept.common.extras import require
from percept.vision.networks.errors import DetectorError
from percept.vision.networks.model_cache import sha256
from percept.vision.networks.preparing import preparing

_CONNECT_SECONDS = 5.0
_MOST_ANSWER_SECONDS = 30.0

OnBytes = Callable[[int, int], None]
"""Is told how many bytes have arrived, and of how many."""


@dataclass(frozen=True, slots=True)
class HubRepository:
    name: str
    revision: str | None = None

    def __post_init__(self) -> None:
        require("neural", "a model from the hub", "huggingface_hub")

    def _snapshot(self) -> Path | None:
        """Returns the folder of the files that were downloaded before, if there are any."""
        from huggingface_hub import constants

        root = Path(constants.HF_HUB_CACHE) / f"models--{self.name.replace('/', '--')}"
        reference = root / "refs" / (self.revision or "main")
        commit = reference.read_text().strip() if reference.is_file() else self.revision
        folder = root / "snapshots" / str(commit)
        return folder if folder.is_dir() else None

    def cached_files(self) -> list[str]:
        """Lists the files that were downloaded before."""
        if (folder := self._snapshot()) is None:
            return []
        return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]

    def files(self) -> list[str]:
        """Lists the files that the hub has."""
        from huggingface_hub import HfApi

        with self._translating_errors("the list of files"):
            info = HfApi().model_info(self.name, revision=self.revision, timeout=_timeouts())
        return [sibling.rfilename for sibling in info.siblings or ()]

    def fetch(self, file: str, expected: str | None = None, on_bytes: OnBytes | None = None) -> Path:
        """Downloads the file unless an intact copy is cached. `expected` is its SHA-256."""
        folder = self._snapshot()
        is_cached = folder is not None and (folder / file).is_file()
        if folder and is_cached and _is_intact(folder / file, expected):
            return folder / file
        path = self.download(file, is_cached, on_bytes)
        if not _is_intact(path, expected):
            path.resolve().unlink()
            path.unlink(missing_ok=True)
            raise DetectorError(
                f"the download of {file} from {self.name} is damaged: its checksum is wrong",
                hint="Try again. If it happens again, check any proxy or mirror (HF_ENDPOINT) in between",
            )
        return path

    def download(self, file: str, again: bool = False, on_bytes: OnBytes | None = None) -> Path:
        """`on_bytes` takes the place of the client's own progress bar."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        with self._translating_errors(file):
            # The download itself retries for a long time, so a quick request for its size comes first.
            url = hf_hub_url(self.name, file, revision=self.revision)
            size = get_hf_file_metadata(url, timeout=_timeouts()).size or 0
            if size > 1e6:
                print(f"Downloading {file} of {self.name} ({size / 1e6:.0f} MB), once", file=sys.stderr)
            with preparing(f"Downloading the model {self.name}, once", size or None) as publish:
                bar = _reporting_bar(size, publish, on_bytes)
                path = hf_hub_download(
                    self.name, file, revision=self.revision, force_download=again, tqdm_class=bar
                )
            return Path(path)

    @contextmanager
    def _translating_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        # The client's errors share no root: they come from its HTTP library, its storage layer and the disk.
        except Exception as error:
            raise self._translate_error(what, error) from None

    def _translate_error(self, what: str, error: Exception) -> PerceptError:
        status = getattr(getattr(error, "response", None), "status_code", None)
        failure = f"can't download {what} of {self.name}"
        if status in (401, 403, 404):
            hint = "Check the name, file and revision. A private or gated model needs HF_TOKEN"
            return InputError(f"{failure}: the hub answered {status}", hint=hint)
        if isinstance(error, OSError) and error.strerror:
            return DetectorError(f"{failure}: {error.strerror}", hint="Set HF_HOME to a folder that has room")
        cause = f"the hub answered {status}" if status else str(error).partition("\n")[0].rstrip(".")
        return DetectorError(
            f"{failure}: {cause or type(error).__name__}",
            hint="Check the network and try again, or download the model on another machine "
            "and name its folder as 'detector'. The detector 'motion' needs no model",
        )


def _reporting_bar(size: int, publish: Callable[[int], None], on_bytes: OnBytes | None) -> Any:
    """Returns a progress bar class that draws only at a terminal. Of two bars, the further one counts."""
    from huggingface_hub.utils.tqdm import tqdm

    furthest = 0
    hidden = {"disable": True} if on_bytes or not sys.stderr.isatty() else {}

    class Reporting(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            self._done = options.get("initial", 0)
            super().__init__(*args, **options | hidden)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            super().update(n)
            self._done += n or 0
            furthest = min(max(furthest, int(self._done)), size)
            publish(furthest)
            if on_bytes:
                on_bytes(furthest, size)

    return Reporting


def _timeouts() -> Any:
    """Returns the seconds to connect and to answer, as the client's HTTP library takes them."""
    from huggingface_hub import constants

    return _CONNECT_SECONDS, min(constants.HF_HUB_ETAG_TIMEOUT, _MOST_ANSWER_SECONDS)


def _is_intact(path: Path, expected: str | None) -> bool:
    # The hub's cache names a large file by its SHA-256.
    expected = expected or path.resolve().name
    return not re.fullmatch(r"[0-9a-f]{64}", expected) or sha256(path) == expected
