"""Compares descriptions with stored pictures, through SigLIP. One of its halves is in memory at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from evidence import EvidenceReader
from percept.capture.subjects import shown_image
from percept.common.cores import usable_cores
from percept.common.errors import InputError
from percept.common.heap import trim_heap
from percept.common.limits import checked
from percept.core.incidents import Incident
from percept.find.index import Numbers, Space, Vector, VectorGroup, VectorIndex
from percept.find.indexing import IncidentVector
from percept.find.queries import LONGEST_DESCRIPTION, FindProgress, FindStage, OnProgress
from percept.sources.base import Image
from percept.store.state import State
from percept.vision.embedding import siglip
from percept.vision.networks.model_cache import cached, digest

POOR_BELOW = 0.075
"""Chosen on half of the descriptions of `benchmarks/find.py`."""
IDLE_SECONDS = 600.0
"""A half that is not used for so long leaves the memory."""
_MOST_THREADS = 4
_COMMONPLACE = (
    *("a person", "a man", "a woman", "people walking", "legs", "a head", "a car", "a van", "a truck"),
    *("an animal", "a bag", "an object", "a road", "a pavement", "grass", "a wall", "a tree", "a shadow"),
    *("a room", "a door", "a building", "a street at night", "a blurry picture", "a security camera image"),
)
_COMMONPLACE_SHARE = 0.5
"""A blur fits any words a little, so a picture loses this share of how well it fits the commonplace."""

_Half = TypeVar("_Half", siglip.PictureEncoder, siglip.TextEncoder)


class _LoadedHalf:
    """Lends this process's one loaded half, to one thread at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._half: siglip.PictureEncoder | siglip.TextEncoder | None = None
        self._idle: threading.Timer | None = None

    def use(
        self, kind: type[_Half], job: Callable[[_Half], Vector], threads: int, tell: OnProgress
    ) -> Vector:
        with self._lock:
            if not isinstance(self._half, kind):
                self._unload()
                if not siglip.is_downloaded():
                    tell(FindProgress(FindStage.DOWNLOADING))
                    siglip.download(
                        lambda done, total: tell(FindProgress(FindStage.DOWNLOADING, done, total))
                    )
                tell(FindProgress(FindStage.LOADING))
                self._half = kind(threads)
                trim_heap()
            if self._idle:
                self._idle.cancel()
            self._idle = threading.Timer(IDLE_SECONDS, self._release)
            self._idle.daemon = True
            self._idle.start()
            return job(self._half)

    def _release(self) -> None:
        with self._lock:
            self._unload()

    def _unload(self) -> None:
        self._half = None
        trim_heap()


_loaded = _LoadedHalf()
_recent: dict[str, Vector] = {}
_MOST_RECENT = 64


def _checked(text: str) -> str:
    text = " ".join(checked("description", text, LONGEST_DESCRIPTION).split())
    if not any(map(str.isalnum, text)):
        raise InputError("the description has no words", hint="Describe what is seen, as in: a red car")
    return text


class DescriptionSearch:
    """Embeds incidents' pictures, and scores them against one description."""

    space = Space.DESCRIPTIONS
    recipe = f"siglip-{siglip.WEIGHTS[1][:12]}-1"
    example: int | None = None

    def __init__(self, state: State, description: str, on_progress: OnProgress) -> None:
        self._description, self._on_progress = _checked(description), on_progress
        self._wanted = np.zeros((1, siglip.LENGTH), np.float32)
        # A watch needs the cores more.
        self._threads = 1 if state.is_watched() else min(max(int(usable_cores()), 1), _MOST_THREADS)

    def vectors(self, incidents: Sequence[Incident], evidence: EvidenceReader) -> Iterator[IncidentVector]:
        last, vector = np.zeros(0, np.uint8), None
        for incident in incidents:
            image = shown_image(incident, evidence)
            # Goals that fire together share a crop.
            if image is not None and not np.array_equal(image, last):
                last, vector = image, self._embed_picture(image)
            yield IncidentVector(None if image is None else vector)

    def prepare(self, index: VectorIndex, evidence: EvidenceReader) -> None:
        if (wanted := _recent.get(self._description)) is None:
            wanted = _loaded.use(
                siglip.TextEncoder, self._embed_description, self._threads, self._on_progress
            )
        self._wanted = wanted[None]

    def is_poor(self, incident: Incident, score: float) -> bool:
        return score < POOR_BELOW

    def scores(self, index: VectorIndex, group: VectorGroup) -> Iterator[tuple[Numbers, Vector]]:
        for block in index.blocks(self.space, group):
            yield block.headers["seq"], block.products(self._wanted)[0]

    def _embed_picture(self, image: Image) -> Vector:
        return _loaded.use(
            siglip.PictureEncoder, lambda half: half.embed(image), self._threads, self._on_progress
        )

    def _embed_description(self, encoder: siglip.TextEncoder) -> Vector:
        if len(_recent) >= _MOST_RECENT:
            del _recent[next(iter(_recent))]
        wanted = _recent[self._description] = description_vector(encoder, self._description)
        return wanted


def description_vector(encoder: siglip.TextEncoder, description: str) -> Vector:
    """Returns the vector whose product with a picture's is that picture's score."""
    return _embed(encoder, description) - np.float32(_COMMONPLACE_SHARE) * _commonplace(encoder)


def _embed(encoder: siglip.TextEncoder, description: str) -> Vector:
    return encoder.embed(f"a photo of {description}")


def _commonplace(encoder: siglip.TextEncoder) -> Vector:
    def mean() -> bytes:
        return bytes(
            np.mean([_embed(encoder, each) for each in _COMMONPLACE], axis=0).astype("<f4").tobytes()
        )

    return np.fromfile(cached(f"siglip-commonplace-{digest(siglip.WEIGHTS, _COMMONPLACE)}.bin", mean), "<f4")
