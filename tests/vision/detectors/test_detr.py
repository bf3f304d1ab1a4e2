"""The real weights on real frames. The first run downloads them."""

import av
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.common.geometry import iou
from percept.vision.detectors import known_labels, open_model
from percept.vision.detectors.detr import detr_model as detr_module
from percept.vision.detectors.detr.scores import read_outputs


def frames(path, numbers):
    with av.open(path) as container:
        decoded = zip(range(1, max(numbers) + 1), container.decode(video=0), strict=False)
        return [frame.to_ndarray(format="bgr24") for number, frame in decoded if number in numbers]


def sure(found, label):
    return sorted(each.box for each in found.detections if each.label == label and each.score >= 0.5)


def agreement(boxes, others):
    return [max(iou(box, other) for other in others) for box in boxes]


@pytest.fixture(scope="module")
def detr():
    return open_model("detr", provider="cpu")


@pytest.fixture(scope="module")
def exact():
    return open_model("detr", provider="cpu", precision="fp32")


@pytest.fixture(scope="module")
def walkers(shared):
    return dict(zip((1, 30, 60), frames(shared / "data/vtest/vtest.avi", (1, 30, 60)), strict=True))


def rows_of(path, number):
    rows = np.loadtxt(path, delimiter=",")
    return [
        (x / 768, y / 576, (x + w) / 768, (y + h) / 576) for x, y, w, h in rows[rows[:, 0] == number, 2:6]
    ]


def test_the_converted_graph_draws_the_reference_boxes(exact, walkers, shared, monkeypatch):
    monkeypatch.setattr(detr_module.scores, "correct_height", lambda found, height: found)
    for number, image in walkers.items():
        reference = rows_of(shared / "data/vtest/det/det.txt", number)
        ious = agreement(reference, sure(exact.detect(image), "person"))
        assert np.median(ious) > 0.95
        assert min(ious) > 0.7


@pytest.mark.parametrize("bits", [7, 8])
def test_integers_find_what_floats_find(exact, walkers, monkeypatch, bits):
    if bits > detr_module.weight_bits():
        pytest.skip("8-bit weights overflow on this CPU")
    monkeypatch.setattr(detr_module, "weight_bits", lambda: bits)
    model = open_model("detr", provider="cpu")
    pairs = [[sure(each.detect(image), "person") for each in (exact, model)] for image in walkers.values()]
    assert np.mean([each for pair in pairs for each in agreement(*pair)]) > 0.8
    assert model.fingerprint != exact.fingerprint


def test_boxes_do_not_sink_at_small_sizes(detr, walkers):
    image = walkers[1][100:388, 200:584]
    large, small = (sure(detr.detect(image, pixels=pixels), "person") for pixels in (640 * 480, 384 * 288))
    assert len(large) == 2
    sags = [max(small, key=lambda other: iou(box, other))[1] - box[1] for box in large]
    assert abs(np.mean(sags)) < 0.012


def test_a_tall_crop_is_answered_in_its_own_fractions(detr, walkers):
    found = detr.detect(walkers[1][180:360, 220:320], pixels=1)
    (box,) = sure(found, "person")
    assert iou(box, (0.38, 0.22, 0.71, 0.71)) > 0.6
    assert found.pixels >= detr_module.LEAST_PIXELS


def test_an_empty_room_a_visitor_and_three_bottles(detr, shared):
    room = frames(shared / "data/clips/six-visitors.mp4", (30, 150))
    assert [len(sure(detr.detect(image), "person")) for image in room] == [0, 1]
    (shelf,) = frames(shared / "data/clips/three-bottles.mp4", (10,))
    found = detr.detect(shelf)
    assert [(box[0] + box[2]) / 2 for box in sure(found, "bottle")] == pytest.approx(
        [0.14, 0.5, 0.85], abs=0.04
    )
    assert detr.detect(shelf) == found


def test_a_folder_of_the_hubs_files_is_the_same_model(detr, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(detr_module.pinned_weights())
    model = open_model(str(tmp_path), provider="cpu")
    assert (model.fingerprint, model.labels) == (detr.fingerprint, known_labels("detr"))
    assert sure(model.detect(np.zeros((90, 160, 3), np.uint8)), "person") == []


def test_a_folder_of_other_weights_is_refused(tmp_path, monkeypatch):
    from safetensors.numpy import save_file

    monkeypatch.setenv("PERCEPT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "config.json").write_text('{"model_type": "detr", "id2label": {"0": "cat"}}')
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.example/spec/v1")
    with pytest.raises(InputError, match=r"can't read the weights.*Download them again"):
        open_model(str(tmp_path))
    save_file({"other": np.zeros(1, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="not laid out like facebook/detr-resnet-50"):
        open_model(str(tmp_path))


def test_scores_keep_their_order_and_pass_a_half_at_the_useful_threshold():
    probabilities = np.array([0.3, 0.7, 0.9, 0.95, 0.999])
    logits = np.log(np.column_stack([probabilities, 1 - probabilities]))
    scores = read_outputs(logits, np.full((5, 4), 0.5)).scores
    assert (np.diff(scores) > 0).all()
    assert (scores >= 0.5).tolist() == [False, False, False, True, True]
