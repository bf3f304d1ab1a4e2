"""What a camera's recogniser does at a stop, without its database, and at a marked place."""

import threading
from datetime import UTC, datetime
from itertools import count

import numpy as np
from msgspec.structs import replace

from percept import Detection, watch
from percept.appearance.false_alarms import MarkChecker, MarkedThing
from percept.appearance.gallery import SiteGallery
from percept.appearance.recogniser import Recogniser
from percept.core.inputs import Assertion
from percept.core.plan import When
from percept.sources.iterable import ArrayFrame
from percept.store.state import State
from percept.vision.embedding.dino import Kind
from tests.judge.fake import FakeJudge, Hang
from tests.judge.scheduling.scenes import config, frames, picture
from tests.support import actor, core_for, observations, percept, run


def test_colours_take_no_name_of_the_sites_when_its_database_cannot_be_opened(tmp_path):
    (state := State(tmp_path)).appearances.mkdir()
    core = core_for(When.APPEARS)
    run(core, Recogniser(SiteGallery(state, list), recognises=False, live=False).settings(core, (), 0.0))
    run(core, observations([actor((0, 0.2), (20, 0.8), label="car", embedding=(1.0, 0.0))], 3))
    core.step(Assertion(core.t, "look-1", "ours", "yes"))
    (stranger,) = core.graph.entities
    assert stranger.appearance
    assert stranger.attributes == {}


def test_an_edge_that_waits_for_the_judge_and_then_for_recognition_fires_when_the_watch_stops(tmp_path):
    with FakeJudge(lambda _: "yes") as fake:
        fake.script(hang := Hang())
        settings = config(fake, {"came": {"when": "appears", "confirm": "Is it blue?"}})
        settings["cameras"]["cam"] = {"source": "-", "appearance": True}
        person = [Detection("person", 0.9, (0.4, 0.25, 0.6, 0.83))]
        source = frames(lambda _: picture(walker=0.5), 10)
        with watch(settings, source=source, detector=lambda _: person, state=tmp_path) as running:
            threading.Thread(target=lambda: hang.reached.wait(60) and running.stop()).start()
            assert [incident.unconfirmed for incident in running] == ["interrupted"]


def test_a_marked_place_is_compared_beside_a_parked_car_and_not_while_that_passes():
    core = core_for(When.APPEARS)
    run(core, observations([actor((0, 0.5), (20, 0.5))], 2))
    (hydrant,) = core.graph.entities
    car = replace(hydrant, symbol="car-2", box=(0.51, 0.6, 0.9, 0.8), travelled=True, still_since=None)
    frame = ArrayFrame(2.0, 0, np.zeros((180, 320, 3), np.uint8))
    marks = [MarkedThing("inc_hydrant", hydrant.box, Kind.PERSON, b"")]
    assert MarkChecker().due(frame, hydrant, [hydrant, car], marks) is None
    assert callable(MarkChecker().due(frame, hydrant, [hydrant, replace(car, still_since=1.0)], marks))


def test_someone_close_who_walks_in_is_no_marked_thing_and_cannot_be_made_one(tmp_path):
    """Every frame is the same, so only the box tells the walker from what was marked."""

    def incidents(day, lower):
        steps = count()

        def detect(_):
            shift = max(lower - 0.02 * next(steps), 0)
            return [Detection("person", 0.9, (0.4, 0.05 + shift, 0.6, 0.8 + shift))]

        settings = {
            "cameras": {"cam": {"source": "-", "appearance": True}},
            "goals": {"waits": {"when": "dwells", "for": 4}},
        }
        source, start = frames(lambda _: picture(walker=0.5), 7), datetime(2026, 3, day, tzinfo=UTC)
        return list(watch(settings, source=source, detector=detect, state=tmp_path, start=start))

    (statue,) = incidents(1, lower=0)
    percept("memory", "mark", statue.id, "false-alarm", "--state", tmp_path)
    assert incidents(2, lower=0) == []
    (walker,) = incidents(3, lower=0.17)
    assert "It was moving" in percept("memory", "mark", walker.id, "false-alarm", "--state", tmp_path).stderr
