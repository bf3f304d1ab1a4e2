"""Frozen, covered and moved pictures, and all that only looks like them."""

import functools
import io
import itertools

import av
import cv2
import numpy as np
import pytest

from percept.core.inputs import CameraFault
from percept.sources import ArrayFrame, Frame, open_source
from percept.vision.health import PictureHealth
from tests.vision.scenes import block, car, every, ground, path, region

FROZEN, COVERED, MOVED = CameraFault.FROZEN, CameraFault.COVERED, CameraFault.MOVED
CLIPS = ["vtest/vtest.avi", "clips/six-visitors.mp4", "clips/left-briefcase.avi"]
GRAIN = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)


@functools.cache
def pictures(file):
    frames = (item for item in open_source(str(file), fps=2) if isinstance(item, Frame))
    return [frame.bgr(192) for frame in itertools.islice(frames, 24)]


@pytest.fixture(params=CLIPS)
def film(shared, request):
    """Real footage by time, played to and fro."""
    images = pictures(shared / "data" / request.param)
    images = images + images[-2:0:-1]
    return lambda t: images[round(2 * t) % len(images)].astype(np.float32)


def noisy(image, t, noise=1.0):
    down, across = np.random.default_rng(round(t * 100)).integers(128, size=2)
    grain = GRAIN[down : down + image.shape[0], across : across + image.shape[1]]
    return cv2.convertScaleAbs((image + noise * grain).clip(0))


def events(draw, times, health=None, noise=1.0):
    health = health or PictureHealth(live=True)
    found = [item for t in times for item in health.check(ArrayFrame(t, 0, noisy(draw(t), t, noise)))]
    assert all(item.detail for item in found)
    return [(item.fault, item.present, item.t) for item in found]


def during(film, change, start=10, stop=26):
    return lambda t: change(film(t), t) if start <= t < stop else film(t)


def once(fault, start=10, stop=26, within=10):
    began = pytest.approx(start + (within + 4) / 2, abs=(within - 4) / 2)
    return [(fault, True, began), (fault, False, pytest.approx(stop + 3, abs=3))]


def shifted(image, across=0.0, down=0.0, degrees=0.0):
    height, width = image.shape[:2]
    move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    move[:, 2] += across * width, down * height
    return cv2.warpAffine(image, move, (width, height), borderMode=cv2.BORDER_REFLECT)


def folds(image, colour, depth, seed=0):
    shade = np.random.default_rng(seed).normal(0, depth, (4, 6)).astype(np.float32)
    return cv2.resize(shade, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None] + np.float32(
        colour
    )


def captioned(image, t):
    caption = np.zeros(image.shape[:2], np.uint8)
    cv2.putText(caption, f"12:00:{int(t) % 60:02}", (4, 10), cv2.FONT_HERSHEY_PLAIN, 0.6, 255)
    return np.maximum(image, caption[..., None])


def lorry(image, t):
    block(image, (0, 0, 0.7, 1), (200, 200, 200))
    for x in np.arange(0.05, 0.65, 0.1):
        block(image, (x, 0.2, x + 0.03, 0.7), (30, 30, 150))
    return image


def crowd(image, t):
    random = np.random.default_rng(round(2 * t))
    for x, y in random.random((40, 2)):
        block(image, (x - 0.04, y - 0.2, x + 0.04, y + 0.2), random.integers(255, size=3))
    return image


def infrared(image, t):
    grey = image @ np.float32([0.1, 0.2, 0.7])
    region(grey, (0, 0, 0.4, 1))[:] = 255 - region(grey, (0, 0, 0.4, 1))
    beam = np.hanning(grey.shape[1] + 40)[20:-20].astype(np.float32)
    return np.dstack([grey * beam * (t > 12)] * 3)


COVERS = {
    "black": lambda image, t: image * 0 + 3,
    "grainy black": lambda image, t: noisy(image * 0 + 20, t + 0.1, 8).astype(np.float32),
    "white": lambda image, t: image * 0 + 300,
    "grey under a caption": lambda image, t: captioned(image * 0 + 120, t),
    "hand": lambda image, t: folds(image, (60, 80, 150), 25, seed=round(t)),
    "cloth": lambda image, t: folds(image, (90, 60, 40), 12) + 0.01 * image[::-1],
    "blur": lambda image, t: cv2.GaussianBlur(image, (0, 0), 7),
}
MOVES = {
    "across": lambda image, t: shifted(image, across=0.05),
    "down": lambda image, t: shifted(image, down=0.06),
    "far": lambda image, t: shifted(image, -0.3, 0.1),
    "rolled": lambda image, t: shifted(image, degrees=8),
    "elsewhere": lambda image, t: image[::-1, ::-1].copy(),
}
HARMLESS = {
    "light switch": lambda image, t: image * 0.08,
    "glare": lambda image, t: image * 1.8,
    "infrared": infrared,
    "fog": lambda image, t: 0.15 * cv2.GaussianBlur(image, (0, 0), 0.8) + 170,
    "lorry": lorry,
    "crowd": crowd,
    "shake": lambda image, t: shifted(image, 0.03 * np.sin(5 * t), 0.03 * np.cos(7 * t)),
    "nudge": lambda image, t: shifted(image, across=0.015),
}


@pytest.mark.parametrize("name", COVERS)
def test_a_cover_fires_once_and_recovers(film, name):
    assert events(during(film, COVERS[name]), every(2, 32)) == once(COVERED)


@pytest.mark.parametrize("name", MOVES)
def test_a_move_fires_once_and_recovers(film, name):
    assert events(during(film, MOVES[name]), every(2, 32)) == once(MOVED)


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_harmless_raises_nothing(film, name):
    assert events(during(film, HARMLESS[name]), every(2, 36)) == []


@pytest.mark.parametrize("caption", [captioned, lambda image, t: image])
def test_dusk_into_full_darkness_and_dawn_raise_nothing(film, caption):
    def draw(t):
        return caption(film(t) * 0.5 ** path(t, (5, 0), (65, 10), (90, 10), (120, 0)), t)

    assert events(draw, every(1, 130)) == []


def test_bare_tarmac_under_hunting_exposure_is_healthy_until_covered(shared):
    images = pictures(shared / "data" / "clips" / "cars.mp4")
    draw = during(lambda t: images[round(2 * t) % len(images)].astype(np.float32), COVERS["black"], 24, 36)
    assert events(draw, every(2, 42)) == once(COVERED, 24, 36)


def test_keyframes_alone_are_enough(film):
    assert events(during(film, COVERS["black"], 12, 32), every(0.25, 44)) == once(COVERED, 12, 32)
    assert events(during(film, MOVES["across"], 12, 32), every(0.25, 44)) == once(MOVED, 12, 32)


def test_a_camera_that_stays_moved_accepts_its_view_and_guards_it(film):
    moved = during(during(film, MOVES["far"], 10, 999), COVERS["black"], 340, 999)
    found = events(moved, every(0.5, 20) + every(0.25, 360, 20))
    assert [item[:2] for item in found] == [(MOVED, True), (MOVED, False), (COVERED, True)]
    assert found[1][2] - found[0][2] == pytest.approx(300, abs=5)


def test_a_camera_that_starts_dark_has_nothing_to_lose(film):
    assert events(during(film, COVERS["black"], 0, 30), every(2, 45)) == []


@pytest.mark.parametrize("live", [True, False])
def test_only_a_live_picture_freezes(film, live):
    found = events(
        lambda t: noisy(film(s := 10 if 10 <= t < 40 else t), s),
        every(2, 45),
        PictureHealth(live=live),
        noise=0,
    )
    assert found == ([(FROZEN, True, 30), (FROZEN, False, 40)] if live else [])


@pytest.mark.parametrize("fps", [2, 0.25])
@pytest.mark.parametrize("life", [noisy, captioned])
def test_a_still_scene_freezes_when_its_noise_or_its_clock_stops(fps, life):
    scene = ground()
    found = events(lambda t: life(scene, min(t, 40)), every(fps, 70), noise=0)
    assert found == [(FROZEN, True, 60)]


def encoded(draw, seconds, options):
    """By time, and looped, what five frames a second look like after H.264."""
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", 5, options={"preset": "veryfast", "threads": "1"} | options)
        stream.width, stream.height = 192, 108
        for t in every(5, seconds):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.convertScaleAbs(draw(t)), "bgr24")))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file, "r") as container:
        images = [picture.to_ndarray(format="bgr24") for picture in container.decode()]
    return lambda t: images[round(5 * t) % len(images)]


@pytest.mark.parametrize(
    "options", [{"g": "4"}, {"g": "5"}, {"g": "20", "tune": "zerolatency"}, {"g": "250"}]
)
def test_a_noiseless_h264_scene_is_not_frozen_when_movement_ends(options):
    def draw(t):
        car(image := ground((192, 108)), path(t, (2, -0.2), (20, 0.6)))
        return image

    assert events(encoded(draw, 60, options), every(5, 120), noise=0) == []


@pytest.mark.parametrize("seconds", [2, 5, 10])
@pytest.mark.parametrize("noise", [0, 4])
def test_a_looped_still_clip_is_not_frozen(seconds, noise):
    scene = ground((192, 108))
    assert (
        events(encoded(lambda t: noisy(scene, t, noise), seconds, {"g": "10"}), every(5, 45), noise=0) == []
    )


@pytest.mark.parametrize("film", CLIPS[:2], indirect=True)
def test_a_picture_that_freezes_before_its_encoder_is_frozen(film):
    clip = encoded(
        lambda t: noisy(cv2.resize(film(16 if 16 <= t < 56 else t), (192, 108)), 16 if 16 <= t < 56 else t),
        62,
        {"g": "10"},
    )
    found = events(clip, every(5, 62), noise=0)
    assert found == [(FROZEN, True, pytest.approx(43, abs=7)), (FROZEN, False, pytest.approx(55, abs=3))]


@pytest.mark.parametrize(("fault", "change"), [(COVERED, COVERS["blur"]), (MOVED, MOVES["across"])])
def test_an_open_fault_outlasts_a_restart_and_then_ends(film, fault, change):
    draw, before = during(film, change, 10, 50), PictureHealth(live=True)
    events(draw, every(2, 22), before)
    after = PictureHealth(live=True, faults=before.faults)
    after.restore(before.checkpoint())
    assert events(draw, every(2, 56, 30), after) == [(fault, False, pytest.approx(51.5, abs=1))]


def test_after_a_restart_a_shift_is_noticed_and_night_is_no_cover(film):
    events(film, every(2, 10), before := PictureHealth(live=True))
    for change, expected in [(MOVES["across"], [MOVED]), (COVERS["black"], [])]:
        after = PictureHealth(live=True)
        after.restore(before.checkpoint())
        assert [e[0] for e in events(during(film, change, 0, 999), every(2, 115, 100), after)] == expected


def test_open_faults_end_although_the_checkpoint_is_damaged(film):
    events(film, every(2, 5), before := PictureHealth(live=True))
    after = PictureHealth(live=True, faults=[FROZEN, COVERED, MOVED])
    after.restore(before.checkpoint()[:-9])
    assert sorted(e[:2] for e in events(film, every(2, 5), after)) == [
        (f, False) for f in (COVERED, FROZEN, MOVED)
    ]


@pytest.mark.parametrize("size", [(1, 1), (200, 2), (30, 300)])
def test_any_shape_of_picture_may_follow_another(size):
    first, second = ground(), ground(size)
    assert events(lambda t: first if t < 5 else second, every(2, 20)) == []
