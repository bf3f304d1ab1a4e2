import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.runtime.processors import detector_of
from percept.vision.detectors.class_names import COCO_80

COCO = frozenset(COCO_80.values())
VEHICLES = {"car", "truck", "bus", "motorcycle"}


def config(objects=None, **goal):
    camera = {"source": "yard.mp4", "objects": objects}
    return parse_config({"cameras": {"cam": camera}, "goals": {"g": {"when": "appears", **goal}}})


def allowed(objects=None, model=COCO, **goal):
    return config(objects, **goal).plan("cam").allowed_labels(model)


def test_the_default_is_what_can_be_at_a_home_shop_or_yard():
    carried = {"backpack", "handbag", "suitcase", "umbrella"}
    animals = {"dog", "cat", "bird", "horse", "cow", "sheep", "bear"}
    fixed = {"bench", "chair", "fire hydrant", "parking meter", "potted plant", "stop sign", "traffic light"}
    assert allowed() == allowed("default") == {"person", "bicycle"} | VEHICLES | carried | animals | fixed


def test_objects_limits_or_widens_it():
    assert allowed("Person, VEHICLE") == {"person"} | VEHICLES
    assert allowed(["default", "boat"]) == allowed() | {"boat"}
    assert allowed("All") == COCO


def test_labels_that_goals_name_always_count():
    assert allowed(label="boat", without={"near": "kite"}) == allowed() | {"boat", "kite"}
    assert allowed("person", label="vehicle") == {"person"} | VEHICLES


def test_the_default_keeps_a_models_own_labels():
    assert allowed(model={"forklift", "person", "cell_phone", "aeroplane"}) == {"forklift", "person"}
    assert allowed(model={"boat"}) == {"boat"}


def test_a_group_stays_as_typed_so_that_ids_do_not_change():
    (goal,) = config("all", label="Vehicle").plan("cam").goals
    assert b'"labels":["vehicle"]' in goal.definition()


@pytest.mark.parametrize("model", [COCO, ["Vehicle", "animal"], ["van", "deer"]])
def test_a_group_needs_a_member_or_its_own_name(model):
    config(["default", "animal"], label="vehicle").check_labels("cam", model, "the model")


@pytest.mark.parametrize(
    ("keys", "model", "message"),
    [
        ({"label": "vehicle"}, ["person"], "goals.g.label: the model can't produce the label 'vehicle'"),
        ({"label": "vehicles"}, COCO, "Did you mean 'vehicle'"),
        ({"label": "deer"}, COCO, "Did you mean 'animal'"),
        ({"label": "car"}, ["vehicle", "animal"], "Did you mean 'vehicle'"),
        ({"objects": "persn"}, COCO, "cameras.cam.objects: .* Did you mean 'person'"),
        ({"objects": "everything"}, COCO, "Did you mean 'all'"),
        ({"objects": "defaults"}, COCO, "Did you mean 'default'"),
        ({"objects": "person"}, ["object"], "Remove 'objects'"),
    ],
)
def test_refusals_know_the_groups(keys, model, message):
    with pytest.raises(InputError, match=message):
        config(**keys).check_labels("cam", model, "the model")


def test_naming_objects_needs_a_neural_detector():
    assert [detector_of(config(objects), "cam") for objects in (None, "all", "person")] == [
        "motion",
        "motion",
        "detr",
    ]
