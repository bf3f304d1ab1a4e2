"""DINOv2 on ONNX Runtime, beside the same weights in `transformers`."""

import subprocess

import cv2
import numpy as np
import pytest

from percept.appearance.metric import distance
from percept.vision.embedding import dino
from percept.vision.embedding.dino import AppearanceModel, Kind, shared_model
from tests.judge.test_real_model import HOME

REFERENCE = """
import sys, numpy as np, torch, transformers
repository, revision, blocks, file = sys.argv[1:]
model = transformers.Dinov2Model.from_pretrained(repository, revision=revision)
given = {name: torch.from_numpy(pixels) for name, pixels in np.load(file).items()}
with torch.no_grad():
    states = {name: model(each, output_hidden_states=True).hidden_states for name, each in given.items()}
np.savez(file, **{name: each[int(blocks)][0, 1:].numpy() for name, each in states.items()})
"""


def picture(seed, size):
    coarse = np.random.default_rng(seed).integers(0, 256, (14, 9, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def test_the_graph_gives_what_transformers_gives_and_integers_cost_little(tmp_path):
    if not (HOME / "installed").exists():
        pytest.skip("transformers is not here; run scripts/judge-server --install")
    crops = {Kind.PERSON: picture(0, (84, 168)), Kind.THING: picture(1, (112, 126))}
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = {kind: (crop[..., ::-1] / 255 - mean) / deviation for kind, crop in crops.items()}
    np.savez(
        file := tmp_path / "both.npz",
        **{k: v.transpose(2, 0, 1)[None].astype("f4") for k, v in pixels.items()},
    )
    python = next(HOME.glob("**/bin/python"))
    subprocess.run(
        [python, "-c", REFERENCE, dino.REPOSITORY, dino.REVISION, str(dino.BLOCKS), file], check=True
    )
    exact = AppearanceModel(exact=True)
    for kind, crop in crops.items():
        expected = np.load(file)[kind]
        assert np.abs(exact.tokens(crop, kind).reshape(expected.shape) - expected).max() < 2e-3
        assert distance(exact.embed(crop, kind)[None], shared_model().embed(crop, kind)[None]) < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (2000, 700)])
@pytest.mark.parametrize("level", [0, 255])
def test_any_crop_gives_a_vector_that_can_be_stored(shape, level):
    vector = shared_model().embed(np.full((*shape, 3), level, np.uint8), Kind.THING)
    assert vector.shape == (dino.LENGTH,)
    assert np.abs(vector).max() < 0.5
