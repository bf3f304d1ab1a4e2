"""Gives each description of a thing its vector. Those of the built-in ones come with the package."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from percept.core.vocabulary import DESCRIPTIONS
from percept.vision.embedding.siglip import TextEncoder, Vector
from percept.vision.naming.decoys import DECOYS

CAPTIONS = {"a photo of {}": 2.0, "security camera footage of {}": 1.0}
"""A description's vector is the mean of these captions' vectors, with these weights."""
BUILT_IN = tuple(dict.fromkeys(text for texts in (DECOYS | DESCRIPTIONS).values() for text in texts))
STORED = Path(__file__).with_name("descriptions.npz")
"""Written by `python -m benchmarks.labels vectors`."""


def embed_descriptions(encoder: TextEncoder, texts: Sequence[str]) -> Vector:
    """Returns a row for each text."""
    rows = np.array(
        [
            sum(weight * encoder.embed(each.format(text)) for each, weight in CAPTIONS.items())
            for text in texts
        ]
    )
    unit: Vector = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return unit


def stored_vectors() -> dict[str, Vector]:
    with np.load(STORED) as stored:
        return dict(zip(stored["texts"].tolist(), stored["vectors"].astype(np.float32), strict=True))
