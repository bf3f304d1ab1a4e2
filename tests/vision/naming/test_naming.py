"""The naming of things, with the real model. It is downloaded on the first run."""

import json
import sys
import threading

import numpy as np
import pytest

from benchmarks.drawn_parcel import draw_parcel
from percept.config import parse_config
from percept.core.core import Core
from percept.core.gate import Refusal
from percept.core.inputs import Detection, Naming, NamingDoubt, Reconfigure, SourceEnded
from percept.runtime.loop import process_item
from percept.runtime.processors import ProcessorFactory
from percept.sources import ArrayFrame
from percept.sources.base import SourceInfo
from percept.vision.embedding import siglip
from percept.vision.naming import descriptions
from percept.vision.naming.attempts import MOST_CALLS, Attempts
from percept.vision.naming.choices import agrees, read
from percept.vision.naming.earlier import MOST_PICTURES, EarlierPictures
from percept.vision.naming.processor import NamingProcessor
from percept.vision.naming.views import cut_view
from percept.vision.networks.errors import DetectorError
from percept.vision.processor import CustomProcessor
from tests import support
from tests.vision import footage, scenes

GROUND = scenes.ground().clip(0, 255).astype(np.uint8)
LEFT = {"when": "left_behind", "label": "parcel", "for": 2}
TAKEN = {"when": "removed", "label": "package"}
WITHOUT_MODELS = [
    sys.executable,
    "-c",
    "import sys; sys.modules['onnxruntime'] = None; from percept.cli import main; main()",
]


@pytest.fixture(scope="module")
def factory():
    factory = ProcessorFactory()
    yield factory
    factory.close()


def config(goals, top=None, **camera):
    cameras = {"cam": {"source": "-", "detector": "motion", **camera}}
    return parse_config({"cameras": cameras, "goals": goals, **(top or {})})


def doorstep(put_down, taken, until, pixels=60, light=1.0):
    with_parcel = draw_parcel(GROUND, 0.5, 0.8, pixels / GROUND.shape[1], seed=1)
    for index, t in enumerate(scenes.every(5, until)):
        yield ArrayFrame(
            t, index, ((with_parcel if put_down <= t < taken else GROUND) * light).astype(np.uint8)
        )


class Watch:
    def __init__(self, factory, settings, live=False, inner=None):
        """`inner` takes the place of the config's detector, and gets second opinions."""
        if inner:
            model = factory.naming_model(settings)
            plan = settings.plan("cam")
            self.processor = NamingProcessor(inner, plan, ["person"], model, live=live, second_opinion=True)
        else:
            source = SourceInfo("cam", pixels=True, live=live)
            self.processor = factory.build(settings, "cam", source).processor
        self.core, self.records, self.namings = Core("run", settings.plan("cam")), [], []

    def take(self, frames):
        for frame in frames:
            step = process_item(frame, self.processor, self.core)
            self.records += step.records
            self.namings += [given for given in step.inputs if isinstance(given, Naming)]
        return self

    def end(self):
        self.records += self.core.step(SourceEnded(self.core.t))
        return [(each.goal, each.label) for each in support.fired(self.records)], support.refusals(
            self.records
        )


def test_a_parcel_is_named_once_for_all_goals(factory):
    goals = {"left": LEFT, "taken": TAKEN, "fox": LEFT | {"label": "fox"}}
    watch = Watch(factory, config(goals)).take(doorstep(3, 10, 16))
    assert watch.end() == ([("left", "parcel"), ("taken", "package")], [])
    assert len(watch.namings) == 1


def test_a_parcel_that_was_there_from_the_start_is_named_from_an_earlier_picture(factory):
    goals = {"taken": TAKEN, "bin": TAKEN | {"label": "bin"}, "any": {"when": "removed"}}
    watch = Watch(factory, config(goals)).take(doorstep(0, 6, 10))
    assert watch.end() == ([("taken", "package"), ("any", "parcel")], [])


@pytest.mark.parametrize(
    ("scene", "doubt"), [({"pixels": 18}, NamingDoubt.TOO_SMALL), ({"light": 0.14}, NamingDoubt.TOO_DARK)]
)
def test_what_is_too_small_or_dark_is_unknown(factory, scene, doubt):
    settings, box = config({"left": LEFT}), scene.get("pixels", 60) / GROUND.shape[1] / 2
    found = [Detection("suitcase", 0.9, (0.5 - box, 0.8 - 2 * box, 0.5 + box, 0.8))]
    inner = CustomProcessor(lambda image: found if (watch.core.t or 0) > 3 else [])
    watch = Watch(factory, settings, inner=inner)
    assert watch.take(doorstep(3, 99, 10, **scene)).end() == ([], [Refusal.UNNAMED])
    assert ([each.doubt for each in watch.namings], watch.processor.calls) == ([doubt], 0)


def test_a_live_camera_does_not_wait_for_the_model(factory, monkeypatch):
    settings, may_answer = config({"left": LEFT}), threading.Event()
    model, frames = factory.naming_model(settings), list(doorstep(3, 99, 10))
    embed = model.embed
    monkeypatch.setattr(model, "embed", lambda crop: may_answer.wait(60) and embed(crop))
    watch = Watch(factory, settings, live=True).take(frames[:-1])
    assert not watch.namings and not support.fired(watch.records)
    may_answer.set()
    model.submit(GROUND).result()
    assert watch.take(frames[-1:]).end() == ([("left", "parcel")], [])


def test_a_failed_call_is_said_and_tried_again(factory, monkeypatch, caplog):
    def fail(crop):
        raise DetectorError("out of memory")

    settings, frames = config({"left": LEFT}), list(doorstep(3, 99, 12))
    with monkeypatch.context() as patch:
        patch.setattr(factory.naming_model(settings), "embed", fail)
        watch = Watch(factory, settings).take(frames[:35])
    assert {each.doubt for each in watch.namings} == {NamingDoubt.FAILED}
    assert caplog.text.count("the naming model failed: out of memory") == 1
    assert watch.take(frames[35:]).end() == ([("left", "parcel")], [])


def test_a_label_that_a_reload_adds_is_named_with_its_own_description(factory):
    frames = list(doorstep(3, 99, 17))
    watch = Watch(factory, config({"any": {"when": "count", "at_least": 9}})).take(frames[:60])
    assert not watch.namings
    custom = {"custom_labels": {"delivery": "a brown cardboard box with a white label"}}
    plan = config({"there": {"when": "dwells", "for": 1, "label": "delivery"}}, custom).plan("cam")
    watch.processor.replan(plan)
    watch.core.step(Reconfigure(watch.core.t, plan))
    assert watch.take(frames[60:]).end() == ([("there", "delivery")], [])


def test_the_stored_vectors_are_those_of_the_descriptions():
    stored = descriptions.stored_vectors()
    assert tuple(stored) == descriptions.BUILT_IN
    (fresh,) = descriptions.embed_descriptions(siglip.TextEncoder(), ["a deer"])
    assert max(stored, key=lambda text: stored[text] @ fresh) == "a deer" and stored["a deer"] @ fresh > 0.98


def test_an_entity_gets_only_a_few_calls_however_it_changes():
    attempts, random = Attempts(), np.random.default_rng(0)
    for t in np.arange(0, 6000, 10.0):
        view, at_rest = cut_view(random.integers(0, 255, (24, 24, 3), np.uint8), (0, 0, 1, 1)), t % 700 == 0
        if attempts.may_check(t) and attempts.is_worth_call(t, view, at_rest=at_rest):
            attempts.note_call(t, view, at_rest=at_rest)
            attempts.under_way = False
    assert attempts.calls == MOST_CALLS


def test_the_earlier_picture_is_from_before_someone_stood_in_front():
    place, earlier = (0.42, 0.6, 0.58, 0.8), EarlierPictures()
    (parcel,), hidden = doorstep(0, 1, 0.1), np.zeros_like(GROUND)
    for t in range(300):
        frame = ArrayFrame(t, t, parcel.bgr() if t < 100 else hidden)
        earlier.add(frame, [place] * (t >= 100), changed=True)
    view = earlier.view_of(place, ArrayFrame(300, 300, GROUND))
    assert not view.differs_from(cut_view(parcel.bgr(), place).thumbnail)
    assert len(earlier._pictures) <= MOST_PICTURES


@pytest.mark.parametrize(
    ("shares", "dim", "last", "expected"),
    [
        ({"deer": 0.6, "dog": 0.4}, True, False, ("deer", None)),
        ({"deer": 0.3, "dog": 0.7}, False, True, (None, NamingDoubt.UNCLEAR)),
        ({"deer": 0.01, "dog": 0.99}, True, False, ("dog", None)),
        ({"deer": 0.01, "background": 0.99}, False, False, (None, NamingDoubt.UNCLEAR)),
        ({"deer": 0.01, "background": 0.99}, False, True, ("background", None)),
        ({"deer": 0.01, "background": 0.99}, True, True, (None, NamingDoubt.TOO_DARK)),
    ],
)
def test_a_reading(shares, dim, last, expected):
    reading = read(shares, ["deer"], dim=dim, last=last)
    assert (reading.label, reading.doubt) == expected


@pytest.mark.parametrize(
    ("seen", "opinion"),
    [("person", True), ("fire hydrant", False), ("deer", False), ("horse", None), ("background", None)],
)
def test_only_what_cannot_hide_a_person_refutes_one(seen, opinion):
    assert agrees({"person": 0.01} | {seen: 0.99}, "person") is opinion


def test_a_second_opinion_on_real_footage_refuses_the_hydrant_and_keeps_the_walker(factory, shared):
    def labels(video, since, box):
        settings = config({"person": {"when": "appears", "label": "person"}}, detector="auto")
        inner = CustomProcessor(lambda image: [Detection("person", 0.7, box)])
        watch = Watch(factory, settings, inner=inner)
        image = next(each for each in footage.frames(shared / "data" / video, 5) if each.t >= since).bgr()
        return watch.take(ArrayFrame(t, 0, image) for t in scenes.every(5, 4)).end()[0]

    assert labels("clips/parked-cars.mp4", 0, (0.936, 0.734, 0.961, 0.826)) == []
    assert labels("clips/left-briefcase.avi", 11, (0.466, 0.588, 0.579, 0.961)) == [("person", "person")]


def test_deer_at_night_are_watched_and_replayed_without_the_model(shared, tmp_path):
    video = footage.mirror(shared / "data/clips/night-deer.mp4", tmp_path / "deer.mp4", 960, until=7)
    goals = {label: {"when": "appears", "label": label} for label in ("deer", "parcel")}
    settings = {"cameras": {"cam": {"source": str(video), "detector": "motion"}}, "goals": goals}
    (tmp_path / "watch.yaml").write_text(json.dumps(settings))
    words = "watch", tmp_path / "watch.yaml", "--state", tmp_path / "state", "--json"
    found = support.json_lines(support.percept(*words, "--record", tmp_path / "trace"))
    assert [(each["goal"], each["label"]) for each in found] == [("deer", "deer")]

    replayed = support.percept("replay", tmp_path / "trace", "--json", command=WITHOUT_MODELS)
    assert [each["id"] for each in support.json_lines(replayed)] == [found[0]["id"]]
    assert "percept-watch[neural]" in support.percept(*words, command=WITHOUT_MODELS, status=2).stderr
