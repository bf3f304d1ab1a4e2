"""Holds the naming model for all cameras of a process, with only one of its halves in memory."""

from __future__ import annotations

import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from percept.core.vocabulary import DESCRIPTIONS
from percept.sources.base import Image
from percept.vision.embedding import siglip
from percept.vision.naming.choices import Choices
from percept.vision.naming.decoys import DECOYS, decoys_for
from percept.vision.naming.descriptions import CAPTIONS, embed_descriptions, stored_vectors
from percept.vision.networks.model_cache import cached, digest

NAME = "siglip"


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
        decoys = decoys_for(names, (text for name in names for text in custom.get(name, ())))
        described = decoys | {name: DESCRIPTIONS.get(name) or DECOYS.get(name, ()) for name in names}
        described |= {label: (*described.get(label, ()), *texts) for label, texts in custom.items()}
        with self._loading:
            self._texts = self._texts or stored_vectors()
        if new := sorted({text for texts in described.values() for text in texts} - self._texts.keys()):
            self._load_texts(new)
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
            if not siglip.is_downloaded():
                # Only the small tokenizer is left, with which new descriptions need no network.
                siglip.download(lambda done, total: None)
            return self._pictures

    def _load_texts(self, texts: Sequence[str]) -> None:
        name = f"siglip-labels-{digest(siglip.REVISION, CAPTIONS, tuple(texts))}.f32"
        with self._loading:
            stored = cached(name, lambda: self._embed_texts(texts)).read_bytes()
            rows = np.frombuffer(stored, "<f4").reshape(len(texts), siglip.LENGTH)
            self._texts = self._texts | dict(zip(texts, rows, strict=True))

    def _embed_texts(self, texts: Sequence[str]) -> bytes:
        self._pictures = None
        return embed_descriptions(siglip.TextEncoder(self._threads), texts).astype("<f4").tobytes()
