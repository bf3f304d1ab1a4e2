"""Another package's model, whose answers are checked as a caller's detections are."""

from __future__ import annotations

from percept.common.errors import InputError
from percept.sources import check_detections
from percept.sources.base import Image
from percept.vision.detectors.model import DetectorError, Found, Model


class CheckedModel(Model):
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name, self.provider, self.fingerprint = model.name, model.provider, model.fingerprint
        self.labels, self.intake = frozenset(map(str.casefold, model.labels)), model.intake

    def detect(self, image: Image, *, pixels: int | None = None) -> Found:
        found = self._model.detect(image, pixels=pixels)
        try:
            return Found(check_detections(found.detections), int(found.pixels))
        except InputError as error:
            raise DetectorError(f"{self.name} gave a wrong answer: {error}") from None
