"""The pictures, crops and paths that an episode gets."""

import json

import cv2
import numpy as np
import pytest

from evidence import EvidenceStore
from percept.capture import Annotation, Capture
from percept.config import EvidenceConfig
from percept.sources.iterable import ArrayFrame
from percept.vision.overlay import legible

BOX = (0.5, 0.5, 0.6, 0.8)
ZONE = ((0.1, 0.2), (0.4, 0.2), (0.4, 0.9), (0.1, 0.9))
ANNOTATION = Annotation("visitor", BOX, ZONE)
NO_CLIPS = EvidenceConfig(clips=False)


def scene(width=640, height=480):
    image = np.full((height, width, 3), 90, np.uint8)
    image[height // 2 : height * 4 // 5, width // 2 : width * 3 // 5] = (0, 0, 255)
    return ArrayFrame(0.0, 0, image)


def decoded(store, handle):
    return cv2.imdecode(np.frombuffer(store.get(handle).data, np.uint8), cv2.IMREAD_COLOR).astype(int)


@pytest.mark.parametrize("size", [(640, 480), (3840, 2160), (1080, 1920)])
def test_an_incident_gets_a_marked_picture_and_a_crop_of_the_subject(store, size):
    handles = Capture(store, NO_CLIPS).incident("ep", 0.0, scene(*size), ANNOTATION)
    picture, crop = (decoded(store, handle) for handle in handles)
    height, width = picture.shape[:2]
    assert max(width, height) == min(max(size), 800)
    assert width / height == pytest.approx(size[0] / size[1], rel=0.01)
    for x, y in ((0.55, 0.8), (0.1, 0.5)):
        assert picture[round(y * (height - 1)), round(x * (width - 1)), 1] > 150
    assert abs(picture[height // 8, width * 7 // 8] - 90).max() < 5
    assert max(crop.shape) == 224
    assert abs(crop[crop.shape[0] // 2, crop.shape[1] // 2] - (0, 0, 255)).max() < 10


@pytest.mark.parametrize("size", [(640, 480), (2, 2), (4000, 3)])
@pytest.mark.parametrize("box", [(0, 0, 1, 1), (1, 1, 1, 1), (-0.5, -0.5, 0.01, 0.01), None])
def test_odd_boxes_sizes_and_captions_still_give_pictures(store, size, box):
    annotation = Annotation("long \0 \udc80 caption " * 40, box, segment=((0.5, 0.0), (0.5, 1.0)))
    handles = Capture(store, NO_CLIPS).incident("ep", 0.0, scene(*size), annotation)
    assert [decoded(store, handle).ndim for handle in handles] == [3, 3]


def test_an_episode_that_fires_at_once_is_stored_once_and_any_other_keeps_its_opening(store):
    capture, frame = Capture(store, NO_CLIPS), scene()
    for episode in ("quick", "slow", "plain"):
        capture.episode_opened(episode, 0.0, frame, ANNOTATION)
    capture.advance(0.5)
    capture.incident("quick", 0.5, frame, ANNOTATION)
    capture.advance(30.0)
    capture.incident("slow", 30.0, frame, ANNOTATION)
    capture.episode_opened("last", 30.0, frame, ANNOTATION)
    capture.close()
    fired, opening = {"picture", "crop"}, {"opening_picture", "opening_crop"}
    kinds = [set(store.of_episode(episode)) for episode in ("quick", "slow", "plain", "last")]
    assert kinds == [fired, fired | opening, opening, opening]
    assert store.usage().incident_items == 6


def test_a_crowd_of_openings_is_not_all_held_in_memory(store):
    capture, frame = Capture(store, NO_CLIPS), scene(64, 48)
    for number in range(40):
        capture.episode_opened(str(number), 0.0, frame, ANNOTATION)
    assert store.usage().items == 2 * (40 - 16)


@pytest.mark.parametrize("budget", [30_000, 512_000])
def test_pictures_of_noise_fit_the_budget_and_leave_room_for_a_clip(tmp_path, budget):
    noise = ArrayFrame(0.0, 0, np.random.default_rng(0).integers(0, 256, (800, 800, 3), np.uint8))
    with EvidenceStore(tmp_path, episode_budget=budget) as store:
        capture = Capture(store, NO_CLIPS)
        capture.episode_opened("ep", 0.0, noise, ANNOTATION)
        capture.advance(5.0)
        capture.incident("ep", 5.0, noise, ANNOTATION)
        assert store.usage().items == 4
        assert store.budget_left("ep") >= 0.45 * budget


def test_without_pixels_the_evidence_is_the_path(store):
    capture = Capture(store, EvidenceConfig())
    (handle,) = capture.incident("ep", 2.0, None, Annotation("Tür", BOX, ZONE, path=((1.0, BOX), (2.0, BOX))))
    capture.close()
    document = json.loads(store.get(handle, pixels=False).data)
    assert (document["caption"], len(document["zone"])) == ("Tür", 4)
    assert document["path"] == [{"t": t, "box": list(BOX)} for t in (1.0, 2.0)]
    assert store.of_episode("ep") == {"path": handle}


def test_a_path_over_the_budget_is_thinned_and_keeps_its_end(tmp_path):
    with EvidenceStore(tmp_path, episode_budget=4000) as store:
        annotation = Annotation("walk", BOX, path=tuple((float(t), BOX) for t in range(500)))
        (handle,) = Capture(store, NO_CLIPS).incident("ep", 499.0, None, annotation)
        assert json.loads(store.get(handle).data)["path"][-1]["t"] == 499


def test_captions_keep_the_letters_that_the_font_has_and_spell_out_the_rest():
    assert legible("Tu\u0308r ·\nдверь") == "Tür · дверь"  # noqa: RUF001
    for word in ("门口", "πόρτα", "ประตู", "باب"):
        assert legible(word)
        assert "?" not in legible(word)
