"""Both halves of SigLIP give the vectors that `transformers` gives. The first run downloads it."""

import numpy as np

from percept.vision.embedding import siglip
from tests.vision.siglip_reference import REFERENCE, TEXTS, pictures

PICTURE_VECTORS, TEXT_VECTORS = np.load(REFERENCE).astype(np.float32)


def test_pictures():
    encoder = siglip.PictureEncoder()
    alike = np.stack([encoder.embed(rgb[..., ::-1]) for rgb in pictures()]) @ PICTURE_VECTORS.T
    assert alike.diagonal().min() > 0.97 > alike[~np.eye(3, dtype=bool)].max()


def test_texts():
    encoder = siglip.TextEncoder()
    alike = np.stack([encoder.embed(text) for text in TEXTS]) @ TEXT_VECTORS.T
    assert alike.diagonal().min() > 0.995 and alike[~np.eye(3, dtype=bool)].max() < 0.9
