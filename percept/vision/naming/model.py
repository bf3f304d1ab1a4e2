"""Holds the naming model for all cameras of a process, with only one of its halves in memory."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from percept.common.units import counted
from percept.core.vocabulary import DESCRIPTIONS
from percept.sources.base import Image
from percept.vision.embedding import siglip
from percept.vision.naming.choices import Choices
from percept.vision.naming.decoys import DECOYS
from percept.vision.networks.model_cache import cached, digest

log = logging.getLogger(__name__)

NAME = "siglip"
CAPTIONS = {"a photo of {}": 2.0, "security camera footage of {}": 1.0}
"""A description's vector is the mean of these captions' vectors, with these weights."""
_BUILT_IN = tuple(dict.fromkeys(text for texts in (DECOYS | DESCRIPTIONS).values() for text in texts))


class NamingModel:
    """Nothing is downloaded or loaded before the first call of `choices`. Any thread may use it."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._texts: dict[str, siglip.Vector] = {}
        self._pictures: siglip.PictureEncoder | None = None
        self._loading = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "percept-naming")

    def choices(self, names: Collection[str], custom: Mapping[str, Sequence[str]]) -> Choices:
        """Returns what a camera's pictures are compared with, and gets the model ready for them.

        A site's own descriptions add to the built-in ones, and those that no goal names are decoys.
        """
        described = DECOYS | {name: DESCRIPTIONS.get(name, ()) for name in names}
        described |= {label: (*described.get(label, ()), *texts) for label, texts in custom.items()}
        own = sorted({text for texts in custom.values() for text in texts}.difference(_BUILT_IN))
        for texts in _BUILT_IN, own:
            if not all(text in self._texts for text in texts):
                self._load_texts(texts)
        self._picture_encoder()
        vectors = {label: [self._texts[text] for text in texts] for label, texts in described.items()}
        return Choices(vectors, {*names, *custom})

    def embed(self, crop: Image) -> siglip.Vector:
        return self._picture_encoder().embed(crop)

    def submit(self, crop: Image) -> Future[siglip.Vector]:
        """Queues a live camera's crop. The calls of all cameras run one at a time, in order."""
        return self._worker.submit(self.embed, crop)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._pictures = None

    def _picture_encoder(self) -> siglip.PictureEncoder:
        if encoder := self._pictures:
            return encoder
        with self._loading:
            self._pictures = self._pictures or siglip.PictureEncoder(self._threads)
            return self._pictures

    def _load_texts(self, texts: Sequence[str]) -> None:
        name = f"siglip-labels-{digest(siglip.REVISION, CAPTIONS, tuple(texts))}.f32"
        with self._loading:
            stored = cached(name, lambda: self._embed_texts(texts)).read_bytes()
        rows = np.frombuffer(stored, "<f4").reshape(len(texts), siglip.LENGTH)
        self._texts = self._texts | dict(zip(texts, rows, strict=True))

    def _embed_texts(self, texts: Sequence[str]) -> bytes:
        self._pictures = None
        encoder = siglip.TextEncoder(self._threads)
        log.info("Preparing %s of things for naming, once", counted(len(texts), "description"))
        rows = np.array(
            [
                sum(weight * encoder.embed(caption.format(text)) for caption, weight in CAPTIONS.items())
                for text in texts
            ]
        )
        unit: siglip.Vector = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return unit.astype("<f4").tobytes()
