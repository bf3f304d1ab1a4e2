import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.core.plan import RelationCondition
from tests.support import MIDDLE


def config(**keys):
    camera = {"source": "a.mp4", "zones": {"Porch": [list(point) for point in MIDDLE]}}
    return parse_config({"cameras": {"cam": camera}, "goals": {"goal": {"when": "appears", **keys}}})


@pytest.mark.parametrize(
    ("typed", "unless"),
    [
        ("Ours", {"ours": ()}),
        (["ours", "staff"], {"ours": (), "staff": ()}),
        ({"ours": True}, {"ours": ()}),
        ({"owner": ["Us", "neighbour"]}, {"owner": ("us", "neighbour")}),
    ],
)
def test_unless(typed, unless):
    assert config(unless=typed).plan("cam").goals[0].unless == unless


def test_relations():
    (goal,) = config(**{"with": {"Near": "Car", "in": "porch"}, "without": "carried by"}).plan("cam").goals
    assert goal.with_all == (RelationCondition("near", ("car",)), RelationCondition("in", ("Porch",)))
    assert goal.without == (RelationCondition("carried_by"),)


@pytest.mark.parametrize(
    ("relations", "message"),
    [({"neer": "car"}, "'near'"), ({"in": "proch"}, "'Porch'"), ({"near": "unicorn"}, "can't produce")],
)
def test_wrong_relations_are_named(relations, message):
    with pytest.raises(InputError, match=message):
        config(without=relations).check_labels("cam", ["car"], "the detector")
