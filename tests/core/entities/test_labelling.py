import pytest

from tests.core.entities.scenes import CAR, PERSON, Stage, thing


def sure_labels(script, seconds=4, fps=5):
    """The labels that were sure at any time, each with the first such time."""
    stage, sure = Stage(fps), {}
    for frame in range(seconds * fps):
        stage.play(1 / fps, lambda _, frame=frame: script(frame / fps))
        for entity in stage.graph.entities:
            if entity.label_sure and entity.label != "object":
                sure.setdefault(entity.label, frame / fps)
    return sure


def walking(label, s, size=PERSON, **more):
    return [thing(label, 0.2 + 0.1 * s, size=size, **more)]


@pytest.mark.parametrize("fps", [5, 25])
def test_a_clear_person_is_sure_at_once_and_a_doubtful_one_later(fps):
    assert sure_labels(lambda s: walking("person", s), fps=fps)["person"] <= 0.4
    assert 1 < sure_labels(lambda s: walking("person", s, score=0.65), fps=fps)["person"] < 2.5


@pytest.mark.parametrize("mistakes", [(0, 1), (0, 5), (6, 7)])
def test_a_cat_that_is_called_a_person_twice_stays_a_cat(mistakes):
    def script(s):
        return walking("person" if round(s * 5) in mistakes else "cat", s, score=0.7)

    assert list(sure_labels(script)) == ["cat"]


def test_labels_of_one_group_count_together():
    assert sure_labels(lambda s: walking(("car", "truck", "bus")[round(s * 5) % 3], s, CAR))


@pytest.mark.parametrize(("label", "expected"), [("car", ["car"]), ("person", [])])
def test_unnamed_views_of_a_moving_thing_support_a_vehicle_but_not_a_person(label, expected):
    assert list(sure_labels(lambda s: walking(label if s == 1 else "object", s, CAR))) == expected


def test_a_guess_counts_only_for_what_moves():
    assert sure_labels(lambda s: [thing("car", 0.5, guessed=True)]) == {}
    assert list(sure_labels(lambda s: walking("car", s, CAR, guessed=True))) == ["car"]
