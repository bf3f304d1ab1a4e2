import msgspec
import pytest

from percept.core.core import Core
from percept.core.headlines import headline, headline_of, remarks_on
from percept.core.inputs import Reconfigure
from percept.core.plan import CameraPlan, GoalPlan, RelationCondition, When
from tests.support import MIDDLE, actor, core_for, fired, observations, run

WALKER = actor((0, 0.1), (16, 0.9))


@pytest.mark.parametrize(
    ("when", "keys", "label", "words"),
    [
        ("dwells", {"zone": "porch", "hold": 10}, "person", "Someone has been on the porch for 10 seconds"),
        ("dwells", {"hold": 90}, "elk", "An elk has been in view for 1 minute 30 seconds"),
        ("enters", {"zone": "front_door"}, "object", "Something is at the front door"),
        ("enters", {"zone": "bay 2"}, "truck", "A truck is in bay 2"),
        ("enters", {"zone": "Sam's room"}, "dog", "A dog is in Sam's room"),
        ("enters", {"zone": "玄関"}, "person", "Someone is in the 玄関"),
        ("appears", {}, "person", "Someone has come into view"),
        ("leaves", {"zone": "drive"}, "car", "A car has left the drive"),
        ("crosses", {"line": "side-gate"}, "person", "Someone crossed the side gate, going left"),
        ("removed", {"zone": "shed"}, "bicycle", "A bicycle is gone from the shed"),
        (
            "left_behind",
            {"zone": "mat", "hold": 60},
            "parcel",
            "A parcel has been left on the mat for 1 minute",
        ),
        ("count", {"zone": "queue", "labels": ("person",)}, None, "3 people are in the queue"),
        (
            "count",
            {"labels": ("bus", "lorry"), "hold": 5},
            None,
            "3 buses or lorries have been in view for 5 seconds",
        ),
        (
            "absent",
            {"zone": "till", "labels": ("person",), "hold": 300},
            None,
            "Nobody has been at the till for 5 minutes",
        ),
        ("absent", {"labels": ("car",), "hold": 7200}, None, "No car has been in view for 2 hours"),
        ("ask", {"question": "Is the lid open?"}, None, "Is the lid open? Yes"),
    ],
)
def test_each_kind_of_goal_reads_as_a_sentence(when, keys, label, words):
    assert headline(GoalPlan("goal", When(when), **keys), "yard", None, label, 3, "left") == words


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("{who} is at the {zone} of {camera}", "Someone is at the back door of {zone}"),
        ("iPad gone: {0} {who.__class__} %s {", "iPad gone: {0} {who.__class__} %s {"),
    ],
)
def test_a_message_fills_in_its_own_words_and_nothing_else(message, words):
    assert headline(GoalPlan("goal", When.ENTERS, "back_door"), "{zone}", message, "person", 1, "") == words


def test_a_new_message_applies_at_once_and_changes_no_id():
    plan = CameraPlan("cam", (GoalPlan("goal", When.ENTERS, "lawn", MIDDLE),))
    edit = Reconfigure(0, msgspec.structs.replace(plan, messages={"goal": "Off the grass"}))
    (plain,) = fired(run(Core("run", plan), observations([WALKER], 16)))
    edited = Core("run", plan)
    edited.step(edit)
    (worded,) = fired(run(Core.restore(edited.snapshot()), observations([WALKER], 16)))
    assert (plain.headline, worded.headline, worded.id) == (
        "Someone is on the lawn",
        "Off the grass",
        plain.id,
    )


def test_a_count_says_how_many_there_were():
    crowd = [actor((0, x), (9, x)) for x in (0.2, 0.5, 0.8)]
    (incident,) = fired(run(core_for(When.COUNT, at_least=2), observations(crowd, 5)))
    assert incident.headline == "3 things are in view"


def test_an_incident_of_the_first_release_is_worded_without_its_symbol():
    (incident,) = fired(run(core_for(When.APPEARS), observations([WALKER], 3)))
    old = msgspec.structs.replace(incident, headline=None, looks_like="look-3", surprise=2.0)
    assert headline_of(old) == "Goal: someone appeared in view"
    assert remarks_on(old) == ["looks like yours", "unusual for this camera"]


@pytest.mark.parametrize(
    ("key", "relation", "words"),
    [
        ("with_all", ("near", ("car", "truck")), "near a car or a truck"),
        ("without", ("near", ("person",)), "not near anyone"),
        ("without", ("carried_by", ()), "not carried by anything"),
        ("without", ("in", ("patio", "dog_run")), "not on the patio or in the dog run"),
        ("with_all", ("hides", ()), "in front of something"),
        ("with_all", ("looks_like", ("dog",)), "resembling a dog"),
    ],
)
def test_the_company_that_a_goal_asks_for_is_said(key, relation, words):
    goal = GoalPlan("goal", When.ENTERS, "lawn", **{key: (RelationCondition(*relation),)})
    assert headline(goal, "yard", None, "dog", 1, "") == f"A dog is on the lawn, {words}"
