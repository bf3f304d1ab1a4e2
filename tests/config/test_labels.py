import re
from pathlib import Path

import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.core.vocabulary import DESCRIPTIONS, SYNONYMS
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


def described(label, custom=None, objects=None):
    camera = {"source": "yard.mp4", "objects": objects}
    goals = {"g": {"when": "appears", "label": label}}
    return parse_config({"cameras": {"cam": camera}, "goals": goals, "custom_labels": custom})


@pytest.mark.parametrize("model", [COCO, ["object"]])
@pytest.mark.parametrize(
    ("label", "custom", "names"),
    [
        ("Parcel", None, {"parcel": "parcel"}),
        ("package, wheelie_bin", None, {"package": "parcel", "wheelie_bin": "bin"}),
        ("kayak", {"Kayak": "a kayak or canoe", "rake": None}, {"kayak": "kayak"}),
        ("kayak", ["kayak"], {"kayak": "kayak"}),
    ],
)
def test_a_label_with_a_description_is_named(label, custom, names, model):
    described(label, custom).check_labels("cam", model, "the model", naming=True)
    assert described(label, custom).names("cam", model) == names


def test_a_detector_that_has_the_label_needs_no_naming():
    assert described("deer").names("cam", ["deer"]) == described("animal, dog").names("cam", COCO) == {}


@pytest.mark.parametrize(
    ("label", "model", "message"),
    [
        ("persn", COCO, "Did you mean 'person'\\?$"),
        ("dogg", COCO, "Did you mean 'dog'\\?$"),
        ("cars", COCO, "Did you mean 'car'\\?$"),
        ("parcle", COCO, "Did you mean 'parcel'"),
        ("dear", ["object"], "Did you mean 'deer'"),
        ("kayac", COCO, "Did you mean 'kayak'"),
        ("trampoline", COCO, "describe it, as in 'custom_labels"),
        ("trampoline", ["object"], "describe it, as in 'custom_labels"),
        ("person", ["object"], "use a neural detector"),
        ("cat", ["object"], "use a neural detector"),
        ("parcel", ["package", "person"], "Did you mean 'package'"),
    ],
)
def test_a_typo_is_never_taken_for_a_new_label(label, model, message):
    with pytest.raises(InputError, match=message):
        described(label, ["kayak"]).check_labels("cam", model, "the model", naming=True)


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ({"vehicle": "a thing"}, "custom_labels.vehicle: 'vehicle' has a meaning already"),
        ({"a": {"text": "b"}}, "expected a description, not keys"),
        ([{"a": "b"}], "Remove the dashes"),
        ({"a": "b" * 201}, "200 characters"),
        ({"a": "b", "A": "c"}, "only one"),
    ],
)
def test_wrong_custom_labels(custom, message):
    with pytest.raises(InputError, match=message):
        described("person", custom)


def test_the_manual_lists_each_built_in_label():
    page = (Path(__file__).parents[2] / "docs/labels.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (?:Deliveries|Things|On wheels|Animals) \|(.*)\|$", page, re.MULTILINE)
    assert {word.strip() for word in re.split(r"[,()]", ",".join(rows))} - {""} == {*DESCRIPTIONS, *SYNONYMS}
