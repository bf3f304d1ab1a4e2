"""Draws the picture that goes with a test message, so that no camera's picture leaves the machine."""

from __future__ import annotations

import hashlib

import cv2
import numpy as np

from evidence import Artifact, EvidenceHandle


def sample_picture() -> Artifact:
    """Returns a JPEG. Noise makes it about as large as an incident's, so it meets the same limits."""
    canvas = np.random.default_rng(0).integers(60, 90, (720, 1280, 3), np.uint8)
    cv2.putText(canvas, "Percept test", (330, 390), cv2.FONT_HERSHEY_SIMPLEX, 3, (255, 255, 255), 6)
    data = cv2.imencode(".jpg", canvas, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()
    return Artifact(EvidenceHandle("ev_test"), "image/jpeg", data, hashlib.sha256(data).hexdigest())
