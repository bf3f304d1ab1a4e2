import copy
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from percept.common.errors import InputError
from percept.config import load_config
from percept.config.editing import ConfigDraft, literal

P = [[0.1, 0.5], [0.5, 0.5], [0.5, 1.0]]
AREA = "[[0.1, 0.5], [0.5, 0.5], [0.5, 1]]"
SITE = f"""\
# Our house
Cameras:
    # at the back
    yard:
        Source: 'a.mp4'   # sub-stream
        fps: 5.0
        ignore: {AREA}  # the clock
        # budget: 2

    door: b.mp4  # short
goals:
    any: appears  # all
    cars: {{when: appears, Min-Score: .50, label: [car, bus]}}

notify:
- webhook: https://a.example  # first
  ends: yes
# the phone
- apprise: ntfy://one  # second
  goal: any
# the end
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.delenv("UNSET", raising=False)
    return tmp_path / "watch.yaml"


def edited(file, text, change):
    file.write_text(text)
    draft = ConfigDraft(file)
    exec(change, {"P": P, "data": draft.data, **draft.data})
    draft.save()
    return file.read_text()


def test_data_has_one_form_however_the_file_is_typed(file):
    file.write_text(SITE)
    area = [["0.1", "0.5"], ["0.5", "0.5"], ["0.5", "1"]]
    assert ConfigDraft(file).data == {
        "cameras": {"yard": {"source": "a.mp4", "fps": "5.0", "ignore": [area]}, "door": {"source": "b.mp4"}},
        "goals": {
            "any": {"when": "appears"},
            "cars": {"when": "appears", "min_score": ".50", "label": ["car", "bus"]},
        },
        "notify": [
            {"webhook": "https://a.example", "ends": "yes"},
            {"apprise": "ntfy://one", "goals": "any"},
        ],
    }


CHANGES = [
    ("cameras['yard']['fps'] = 5; goals['cars']['min_score'] = 0.5; notify[0]['ends'] = True", "", ""),
    ("cameras['yard']['source'] = 'c.mp4'", "'a.mp4'", "'c.mp4'"),
    ("cameras['door']['source'] = 'c.mp4'", "b.mp4", "c.mp4"),
    ("cameras['door']['fps'] = 2.5", " b.mp4  # short", "\n        source: b.mp4  # short\n        fps: 2.5"),
    ("del cameras['yard']['fps']", "        fps: 5.0\n", ""),
    ("del cameras['door']", "    door: b.mp4  # short\n", ""),
    ("cameras['Back yard'] = cameras.pop('yard')", "    yard:", "    Back yard:"),
    (
        "cameras['back'] = cameras.pop('yard') | {'source': 'c.mp4'}",
        "yard:\n        Source: 'a.mp4'",
        "back:\n        Source: 'c.mp4'",
    ),
    ("cameras['shed'] = {'source': 'c.mp4'}", "goals:", "    shed:\n        source: c.mp4\ngoals:"),
    (
        "cameras['yard']['ignore'].append([[0, 0], [1, 0], [1, 1]])",
        f" {AREA}  # the clock",
        f"\n            - {AREA}  # the clock\n            - [[0, 0], [1, 0], [1, 1]]",
    ),
    ("goals['any']['label'] = 'cat'", "appears  #", "{when: appears, label: cat}  #"),
    ("goals['cars']['min_score'] = 0.75", ".50", "0.75"),
    ("del goals['cars']['label']", ", label: [car, bus]", ""),
    ("goals['cars']['label'] = ['van', 'bus', 'bike']", "car, bus", "van, bus, bike"),
    (
        "goals['no'] = {'when': 'dwells', 'for': '30s'}",
        "bus]}\n",
        'bus]}\n    "no": {when: dwells, for: 30s}\n',
    ),
    ("del notify[0]", "- webhook: https://a.example  # first\n  ends: yes\n", ""),
    ("notify.append({'mqtt': 'hub', 'ends': False})", "# the end", "- mqtt: hub\n  ends: false\n# the end"),
    ("notify[1]['goals'] = ['any', 'cars']", "goal: any", "goal: [any, cars]"),
    ("data['attention'] = {'per_minute': 6}", "# the end", "attention:\n    per_minute: 6\n# the end"),
]


@pytest.mark.parametrize(("change", "old", "new"), CHANGES, ids=[row[0] for row in CHANGES])
def test_a_change_touches_only_its_own_text(file, change, old, new):
    assert edited(file, SITE, change) == SITE.replace(old, new)


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            "notify:\n  webhook: http://a  # one\n  ends: on",
            "notify.append({'mqtt': 'hub'})",
            "notify:\n  - webhook: http://a  # one\n    ends: on\n  - mqtt: hub",
        ),
        (
            "notify:\n  - mqtt: a  # one\n  - mqtt: b  # two\n    ends: on\n",
            "del notify[0]; notify[0]['mqtt'] = 'c'",
            "notify:\n  - mqtt: c  # two\n    ends: on\n",
        ),
        (
            "notify:\n  - ends: on\n    mqtt: a  # one\n",
            "del notify[0]['ends']",
            "notify:\n  - mqtt: a  # one\n",
        ),
        ("goals:  # all\n  # one\n  a: appears\n", "goals.clear()", "goals: {}  # all\n  # one\n"),
        ("goals: {}  # all\n", "goals['a'] = {'when': 'appears'}", "goals:  # all\n  a: {when: appears}\n"),
        (
            "x-d: &d {fps: 2, join: no}\ncameras:\n  a:\n    <<: *d\n    source: a.mp4\n",
            "cameras['a']['fps'] = 3; del cameras['a']['join']",
            "x-d: &d {fps: 2, join: no}\ncameras:\n  a:\n    <<: *d\n    source: a.mp4\n    fps: 3\n"
            "    join: null\n",
        ),
        (
            "cameras:\n  a: &a {source: a.mp4, fps: 2}\n  b:\n    <<: *a\n    source: b.mp4\n",
            "del cameras['a']",
            "cameras:\n  b:\n    source: b.mp4\n    fps: 2\n",
        ),
        (
            "cameras:\n  a: &a {source: a.mp4, fps: 2}\n  b: *a  # same\n",
            "cameras['b']['fps'] = 3",
            "cameras:\n  a: &a {source: a.mp4, fps: 2}\n  b:  # same\n    <<: *a\n    fps: 3\n",
        ),
        (
            '{\n  "cameras": {\n    "a": "a.mp4"\n  }\n}\n',
            "cameras['b'] = {'source': 'b.mp4', 'fps': 2}",
            '{\n  "cameras": {\n    "a": "a.mp4",\n    "b": {\n      "source": "b.mp4",\n      "fps": 2\n'
            "    }\n  }\n}\n",
        ),
    ],
)
def test_other_layouts_are_edited_in_their_own_style(file, before, change, after):
    assert edited(file, before, change) == after


def test_a_new_file_looks_as_a_person_would_write_it(tmp_path):
    for name in "watch.yaml", "watch.json":
        draft = ConfigDraft(tmp_path / "new" / name)
        assert (draft.data, draft.config()) == ({"cameras": {}, "goals": {}, "notify": []}, None)
        draft.data["cameras"]["Tür"] = {"source": "rtsp://cam/1?a=b", "zones": {"porch": P}, "ignore": [P]}
        draft.data["goals"]["visitor"] = {"when": "enters", "zone": "porch", "schedule": "22:00-06:00"}
        draft.data["notify"].append({"apprise": "ntfy://topic", "pictures": True})
        draft.save()
        assert draft.version == ConfigDraft(draft.path).version
    assert (tmp_path / "new/watch.yaml").read_text() == (
        f"cameras:\n  Tür:\n    source: rtsp://cam/1?a=b\n    zones:\n      porch: {AREA}\n"
        f"    ignore:\n      - {AREA}\n"
        'goals:\n  visitor: {when: enters, zone: porch, schedule: "22:00-06:00"}\n'
        "notify:\n  - apprise: ntfy://topic\n    pictures: true\n"
    )
    assert json.loads((tmp_path / "new/watch.json").read_text()) == draft.data


@pytest.mark.parametrize(
    ("before", "change", "problem"),
    [
        (SITE, "goals['cars']['zone'] = 'porch'", r"watch.yaml:13: goals.cars.zone: no camera has a zone"),
        (SITE, "del goals['any']", "there is no goal 'any'"),
        (SITE, "cameras[' a'] = {'source': 'a.mp4'}", "start or end with a space"),
        (SITE, "goals['any']['message'] = 'a\\ud800'", "cannot be saved"),
        ("", "notify.append({'webhook': 'ftp://a'})", "not a URL"),
        ("cameras: {a: '${UNSET}'}", "notify.append({'webhook': '${UNSET}', 'goals': 'b'})", "no goal 'b'"),
        ("cameras: {a: '${UNSET}'}", "data['evidence'] = {'keep_for': 'long'}", "keep_for"),
        ("cameras:\n  a: [\n", "", r"watch.yaml:\d: not valid YAML"),
        ("goals: {}\ncameras:\n  - a.mp4\n", "", "watch.yaml:2: cameras: expected 'key: value'"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(file, before, change, problem):
    with pytest.raises(InputError, match=problem):
        edited(file, before, change)
    assert file.read_text() == before


def test_a_file_that_changed_meanwhile_is_left_alone(file):
    draft = ConfigDraft(file)
    draft.data["cameras"]["a"] = {"source": draft.secret("a", "rtsp://a")}
    file.write_text(SITE)
    with pytest.raises(InputError, match="changed meanwhile"):
        draft.save()
    assert (file.read_text(), list(file.parent.iterdir())) == (SITE, [file])
    assert draft.version != ConfigDraft(file).version


def test_the_parts_that_need_no_unset_variable_are_built(file):
    file.write_text(
        "cameras: {a: '${UNSET}'}\njudge: {url: '${UNSET}', model: m}\npublic_url: http://me\n"
        "goals: {b: appears, c: {when: dwells, for: '${UNSET}'}}\n"
        "notify: [{webhook: '${UNSET}'}, {mqtt: hub, goals: [b, c]}, {apprise: 'ntfy://t', goals: c}]"
    )
    config = ConfigDraft(file).config()
    assert (list(config.goals), config.judge, config.public_url) == (["b"], None, "http://me")
    assert {name: channel.goals for name, channel in config.channels.items()} == {"mqtt-hub": ("b",)}


# Shrinking would take minutes, since each example is parsed several times.
FEW = settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])
PIECES = [*"\"'#:,-*&!|>%@`?\\{}[]$ \n\t\r\x00\x7f\x85\xa0\u2028\ufeff\u200b\ue000\u201c\u201dé😀a1"]
PIECES += ["${HOME}", "$${A}", "${", "${A:-b}", "<<", "null", "~", ": ", " #", "---", "```", "no"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
NAMES = TEXTS.filter(lambda text: text == text.strip())
VALUES = st.recursive(
    TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3), max_leaves=5
)
LAYOUTS = [
    b"cameras: {a: a.mp4}\nx-all:  # keep\n  a: &a\n    b: &b [1, 2]\n    c: |\n      text\n  d:\n"
    b"    <<: *a\n    e:\n    - *b\n    - f: 1\n      g: 'h'\n    -\n    - - i\n      - j\n  k: *a\n  l:",
    "\ufeffcameras: {a: a.mp4}\r\nx-all: {  # keep\r\n\ta: [ 1 , &b {c: 2}, ],\r\n\td: {<<: [*b], e: }"
    "  # é\r\n\t, f: [g: h]\r\n}\r\n".encode("utf-16-le"),
    json.dumps({"cameras": {"a": "a.mp4"}, "x-all": {"a": [1, {"b": 2}], "c": {"d": []}}}, indent=1).encode(),
]


def collections_in(value):
    if isinstance(value, dict | list):
        yield value
        for part in value.values() if isinstance(value, dict) else value:
            yield from collections_in(part)


@FEW
@given(st.sampled_from(LAYOUTS), st.data())
def test_any_changes_read_back_exactly(layout, choices):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "watch.yaml")
        file.write_bytes(layout)
        draft = ConfigDraft(file)
        for _ in range(choices.draw(st.integers(1, 5))):
            target = choices.draw(st.sampled_from(list(collections_in(draft.data["x-all"]))))
            places = list(target) if isinstance(target, dict) else range(len(target))
            action = choices.draw(st.sampled_from(["add", "set", "remove"] if places else ["add"]))
            if action == "remove":
                del target[choices.draw(st.sampled_from(places))]
            elif action == "set":
                target[choices.draw(st.sampled_from(places))] = choices.draw(VALUES)
            elif isinstance(target, dict):
                target[choices.draw(NAMES)] = choices.draw(VALUES)
            else:
                target.insert(choices.draw(st.integers(0, len(target))), choices.draw(VALUES))
            if choices.draw(st.booleans()):
                draft.save()
        wanted = copy.deepcopy(draft.data)
        draft.save()
        assert ConfigDraft(file).data == wanted
        assert not layout.startswith(b"{") or json.loads(file.read_bytes())


@FEW
@given(NAMES, NAMES.filter(str.isprintable))
def test_any_text_loads_as_that_text(text, name):
    with tempfile.TemporaryDirectory() as folder:
        draft = ConfigDraft(Path(folder, "watch.yaml"))
        draft.data["cameras"][name] = {"source": "a.mp4"}
        draft.data["goals"][name] = {"when": "ask", "question": literal(f"{text}?")}
        draft.data["notify"].append({"mqtt": "hub", "username": literal(text)})
        draft.save()
        config = load_config(draft.path)
    assert list(config.cameras) == [name]
    assert (config.goals[name].question, config.notify[0].username) == (f"{text}?", text)
