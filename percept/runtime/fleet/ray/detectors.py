"""A worker's end of the detector pool that the whole cluster shares."""

from __future__ import annotations

import logging
import threading
from concurrent.futures import CancelledError, Future
from pathlib import Path

from percept.common.errors import PerceptError
from percept.config.inference import InferenceConfig
from percept.runtime.fleet.ray.actors import ModelInfo
from percept.runtime.fleet.ray.replicas import Replicas
from percept.sources.base import Image
from percept.vision.detectors import Found, Model
from percept.vision.detectors.pool import DetectorCall

log = logging.getLogger(__name__)


class _FarModel(Model):
    def __init__(self, replicas: Replicas, spec: str, labels: Path | None) -> None:
        self._replicas, self._source = replicas, (spec, labels)
        card: ModelInfo | PerceptError = replicas.call("load", spec, labels)
        if isinstance(card, PerceptError):
            raise card
        self.name, self.labels, self.provider = card.name, card.labels, card.provider
        self.fingerprint, self.intake = card.fingerprint, card.intake
        for level, note in card.notes:
            log.log(level, "%s", note)

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        return self.look("", image, pixels, live=False)

    def look(self, camera: str, image: Image, pixels: int | None, *, live: bool) -> Found:
        crop = self.intake.shrunk(image, pixels) if self.intake else image
        found: Found | PerceptError | None
        found = self._replicas.call("look", camera, *self._source, crop, pixels, live)
        if isinstance(found, Found):
            return found
        raise found or CancelledError("a later look took its place")


class SharedPool:
    def __init__(self, settings: InferenceConfig, unfit: frozenset[str] = frozenset()) -> None:
        """Starts nothing. `unfit` are the ids of nodes to keep off."""
        self._replicas = Replicas(settings, unfit)
        self._models: dict[tuple[str, Path | None], Model] = {}
        self._loading, self._lock = threading.Lock(), threading.Lock()
        self._waiting: dict[str, DetectorCall] = {}
        self._sending: set[str] = set()

    def model(self, spec: str, labels: Path | None = None) -> Model:
        with self._loading:
            if (spec, labels) not in self._models:
                self._models[spec, labels] = _FarModel(self._replicas, spec, labels)
            return self._models[spec, labels]

    def submit(self, camera: str, model: Model, image: Image, pixels: int | None = None) -> Future[Found]:
        """Never waits. A camera has one look with the replicas, and its latest waits here for that one."""
        request = DetectorCall(model, image, pixels, Future())
        with self._lock:
            if self._replicas.closed.is_set():
                stale: DetectorCall | None = request
            else:
                stale, self._waiting[camera] = self._waiting.get(camera), request
                if camera not in self._sending:
                    self._sending.add(camera)
                    threading.Thread(
                        target=self._send, args=[camera], name="percept-look", daemon=True
                    ).start()
        if stale:
            stale.cancel()
        return request.future

    def run(self, camera: str, model: Model, image: Image, pixels: int | None = None) -> Found:
        """Waits for the answer, outside the cap. For recordings."""
        return model.detect(image, pixels=pixels)

    def close(self) -> None:
        """Cancels this worker's waiting looks. The replicas stay, for the other workers."""
        with self._lock:
            self._replicas.closed.set()
            waiting, self._waiting = self._waiting, {}
        for request in waiting.values():
            request.cancel()

    def _send(self, camera: str) -> None:
        while request := self._take(camera):
            assert isinstance(request.model, _FarModel)
            if request.future.set_running_or_notify_cancel():
                try:
                    found = request.model.look(camera, request.image, request.pixels, live=True)
                except Exception as error:
                    request.future.set_exception(error)
                else:
                    request.future.set_result(found)

    def _take(self, camera: str) -> DetectorCall | None:
        with self._lock:
            if camera not in self._waiting:
                self._sending.remove(camera)
            return self._waiting.pop(camera, None)
