import json

import pytest
from msgspec.structs import replace

from percept.core.core import Core
from percept.core.inputs import Detection, Observation, Reconfigure
from percept.core.plan import CameraPlan, GoalPlan, When
from tests.support import MIDDLE, actor, fired, json_lines, observations, percept, run, write_watch

PLAN = CameraPlan("cam", (GoalPlan("goal", When.APPEARS),))
AROUND_STATUE = (0.4, 0.4), (0.6, 0.4), (0.6, 0.75), (0.4, 0.75)
STATUE = actor((0, 0.5), (300, 0.5))


def labels(actors, **keys):
    return [each.label for each in fired(run(Core("run", replace(PLAN, **keys)), observations(actors, 10)))]


def test_what_stands_in_an_ignored_area_is_no_entity_but_what_passes_in_front_is():
    assert labels([STATUE, actor((2, 0.45), (8, 0.55), label="dog", y=0.8)], ignore=(AROUND_STATUE,)) == [
        "dog"
    ]


def test_an_ignored_area_reaches_the_edge_as_a_zone_does():
    pavement = (0.01, 0.8), (0.99, 0.8), (0.99, 0.99), (0.01, 0.99)
    assert labels([actor((0, 0.1), (10, 0.9), y=1.1, size=(0.2, 0.6))], ignore=(pavement,)) == []


@pytest.mark.parametrize(("box", "seen"), [((0.45, 0.2, 0.55, 0.41), 1), ((0.45, 0.5, 0.55, 0.7), 0)])
def test_motion_is_ignored_only_where_none_of_it_is_watched(box, seen):
    blobs = [Observation(n / 5, (Detection("object", 0.9, box),), from_motion=True) for n in range(20)]
    assert len(fired(run(Core("run", replace(PLAN, ignore=(AROUND_STATUE,))), blobs))) == seen


def test_only_a_given_objects_limits_detections_from_elsewhere():
    scene = [
        actor((0, x), (10, x), label=label) for x, label in ((0.2, "boat"), (0.5, "bus"), (0.8, "object"))
    ]
    assert labels(scene) == ["boat", "bus", "object"]
    assert labels(scene, objects=("vehicle",)) == ["bus", "object"]


def test_a_new_plan_takes_effect_and_survives_a_restart():
    core = Core("run", PLAN)
    core.step(Reconfigure(0, replace(PLAN, ignore=(AROUND_STATUE,))))
    core = Core.restore(core.snapshot())
    assert not fired(run(core, observations([STATUE], 10)))
    assert len(fired(run(core, [Reconfigure(10, PLAN), *observations([STATUE], 20, start=10)]))) == 1


def test_replay_of_a_detection_stream_honours_another_ignore_either_way(tmp_path):
    watched = write_watch(tmp_path, [STATUE], until=5)
    config, ignoring = json.loads(watched.read_text()), tmp_path / "ignoring.yaml"
    config["cameras"]["cam"]["ignore"] = [MIDDLE]
    ignoring.write_text(json.dumps(config))
    for first, other, counts in ((watched, ignoring, [1, 0]), (ignoring, watched, [0, 1])):
        trace = first.with_suffix(".trace")
        watch = percept("watch", first, "--state", tmp_path / first.stem, "--record", trace, "--json")
        replay = percept("replay", trace, "--config", other, "--json")
        assert [len(json_lines(done)) for done in (watch, replay)] == counts
        assert "no pixels" not in replay.stderr


def test_a_thing_in_a_newly_ignored_area_has_not_left():
    goals = GoalPlan("left", When.LEAVES, "middle", MIDDLE), GoalPlan("gone", When.REMOVED)
    core = Core("run", replace(PLAN, goals=goals))
    change = Reconfigure(30, replace(core.plan, ignore=(AROUND_STATUE,)))
    records = run(core, [*observations([STATUE], 30), change, *observations([STATUE], 90, start=30)])
    assert (fired(records), list(core.graph.entities), list(core.log.open_spans())) == ([], [], [])


def test_blobs_beside_a_detector_are_ignored_too():
    blob = Detection("object", 0.9, (0.45, 0.5, 0.55, 0.7))
    frames = [Observation(n / 5, (), blobs=(blob,)) for n in range(20)]
    assert len(fired(run(Core("run", PLAN), frames))) == 1
    assert fired(run(Core("run", replace(PLAN, ignore=(AROUND_STATUE,))), frames)) == []
