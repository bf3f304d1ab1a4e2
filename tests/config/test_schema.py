import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from percept.common.errors import InputError
from percept.config import parse_config
from percept.config.fields import Duration, Section
from percept.config.schema import config_schema
from tests.support import percept

ROOT = Path(__file__).parents[2]
SQUARE = "[[0, 0], [1, 0], [1, 1], [0, 1]]"
read = YAML(typ="safe", pure=True).load


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(percept("schema").stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def config(camera="", goal="appears", top=""):
    places = f"zones: {{z: {SQUARE}}}, lines: {{l: [[0.5, 0], [0.5, 1]]}}"
    return read(f"cameras: {{a: {{source: a.mp4, {places}, {camera}}}, b: 0}}\ngoals: {{g: {goal}}}\n{top}")


def test_the_demo_config(validator):
    validator.validate(read(ROOT / "fixtures/demo/watch.yaml"))


def test_the_shared_configs(validator, shared):
    files = list(shared.glob("*/*/watch.yaml"))
    assert files
    for file in files:
        validator.validate(read(file))


@pytest.mark.parametrize(
    "parts",
    [
        {"camera": f"fps: '2.5', ignore: {SQUARE}, decode: ALL, budget: '${{BUDGET:-2}}', labels: null"},
        {"camera": f"ignore: [{SQUARE}], hardware: false"},
        {"goal": "{when: Left-Behind, zone: z, for: 90, gap: 1h30m, label: [person, car], camera: a}"},
        {"goal": "{when: crosses, line: l, direction: any, label: person, schedule: mon-fri 9am-5pm}"},
        {"goal": "{when: enters, schedule: [{days: [sat, sun], hours: '22:00-06:00'}, weekdays]}"},
        {"goal": "{when: enters, zone: z, unless: ours, with: {near: [car], in: z}, without: [near]}"},
        {"top": "evidence: {max_size: 2GB, keep_for: 30 days, clips: off}\nx-anchors: {a: 1}\ninference:"},
        {"top": "notify: [{webhook: 'https://a.example', secret: whsec_YWJj}, {mqtt: 'mqtt://b.example'}]"},
        {
            "top": "custom_labels: {kayak: a canoe, hose: [a hose, a pipe], rake: null}",
            "camera": "second_opinion: on",
        },
        {"top": "custom_labels: [kayak, garden hose]"},
        {"top": "notify: {webhook: 'https://a.example'}\nattention: {per_minute: 6}"},
    ],
)
def test_what_loads_is_valid(validator, parts):
    parse_config(config(**parts))
    validator.validate(config(**parts))


@pytest.mark.parametrize(
    "parts",
    [
        {"camera": "fsp: 5"},
        {"camera": "fps: fast"},
        {"camera": "ignore: [[0, 0], [640, 0], [640, 480]]"},
        {"camera": "ignore: [[[0, 0], [1, 1]]]"},
        {"goal": "arrives"},
        {"goal": "{zone: z}"},
        {"goal": "{when: dwells, for: -3}"},
        {"top": "evidence: {clips: maybe}"},
        {"top": "goal: {}"},
    ],
)
def test_common_mistakes_are_invalid(validator, parts):
    with pytest.raises(InputError):
        parse_config(config(**parts))
    assert not validator.is_valid(config(**parts))


def test_a_docstring_stays_out_of_the_schema():
    class Documented(Section):
        """This is for programmers."""

    assert "programmers" not in json.dumps(config_schema(Documented))


def test_a_new_key_appears_by_itself():
    class New(Section):
        patience: Duration = 5.0

    validator = Draft202012Validator(config_schema(New))
    assert [validator.is_valid({"patience": value}) for value in (3, "3m", "long")] == [True, True, False]
