import random
import traceback

import pytest

from percept.common.errors import InputError
from percept.config import limits, load_config, parse_config

CAMERA = "cameras:\n  c:\n    source: a.mp4\n"


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ("g: {when: enter}", "Did you mean 'enters'"),
        ("g: {zone: porch}", "'when' is missing"),
        ("g: {when: enters, zome: porch}", "goals.g.zome: unknown key. Did you mean 'zone'"),
        ("g: {when: dwells, duration: 3}", "Did you mean 'for'"),
        ("g: {when: enters, zone: proch}", "has no zone 'proch'. Did you mean 'porch'"),
        ("g: {when: enters, zone: gate}", "That is a line"),
        ("g: {when: crosses, line: gat}", "Did you mean 'gate'"),
        ("g: {when: appears, camera: yrd}", "Did you mean 'yard'"),
        ("g: {when: appears, for: 3}", "'for' means nothing"),
        ("g: {when: crosses, line: gate, zone: porch}", "'zone' means nothing"),
        ("g: {when: crosses}", "needs 'line'"),
        ("g: {when: count}", "needs 'at_least'"),
        ("g: {when: absent}", "needs 'for'"),
        ("g: {when: absent, for: 0}", "more than 0"),
        ("g: {when: dwells, for: soon}", "'soon' is not a duration"),
        ("g: {when: count, at_least: 2.5}", "whole number"),
        ("g: {when: crosses, line: gate, direction: up}", "Use left or right"),
        ("g: {when: appears, min_score: 80}", "percentage"),
        ("g: {when: appears, min_size: 40}", "pixels"),
        ("g: {when: appears, label: car, truck}", "lists in [brackets]"),
        ("g: {when: appears, when: leaves}", "given twice"),
        ("g: {when: appears, When: leaves}", "given twice"),
        ("g: {when: appears\n  h: appears", "closing brace"),
        ("Camera_Lost: appears", "camera health"),
        ("g: {when: appears, gap: ${PERCEPT_NOT_SET}}", "PERCEPT_NOT_SET is not set"),
        ("g: {when: appears, label: '${A B}'}", "does not start a variable"),
        ("zone: porch", "Indent it"),
    ],
)
def test_a_wrong_goal_is_explained(refused, yard, goal, words):
    error = refused(f"{yard}  {goal}\n")
    assert words in str(error)
    assert error.line == 9


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("    zones:\n      z:\n      - [0, 0]\n      - [640, 0]\n      - [1, 1]", 7, "looks like pixels"),
        ("    zones: {z: [[10%, 0], [1, 0], [1, 1]]}", 4, "percentage"),
        ("    zones: {z: [[-0.1, 0], [1, 0], [1, 1]]}", 4, "from 0 to 1"),
        ("    zones: {z: [[nan, 0], [1, 0], [1, 1]]}", 4, "not a number"),
        ("    zones: {z: [[0,1, 0,5], [1, 0], [1, 1]]}", 4, "point for decimals"),
        ("    zones: {z: [[0, 0], [1, 1], [0, 0]]}", 4, "at least 3"),
        ("    zones: {z: [[0, 0], [0.5, 0.5], [1, 1]]}", 4, "one line"),
        ("    zones: {z: [[0, 0], [1, 0], [0, 1], [1, 1]]}", 4, "crosses itself"),
        ("    ignore: [[[0, 0], [50, 0], [1, 1]]]", 4, "pixels"),
        ("    lines: {l: [[0, 0], [0, 0]]}", 4, "same point"),
        ("    fps: 0", 4, "more than 0"),
        ("    fps: 2,5", 4, "point for decimals"),
        ("    detector: moton", 4, "Did you mean 'motion'"),
        ('    detector: "C:\\Users\\a.onnx"', 4, "single quotes"),
        ('    detector: "models\\new.onnx"', 4, "single quotes"),
        ("  fps: 5", 4, "Indent it"),
        ("fps: 5", 4, "belongs to a camera"),
        ("   fps: 5", 4, "indentation"),
        ("\tfps: 5", 4, "tab"),
        ("    fps:5\n    budget: 1", 4, "colon and a space"),
        ("  c: b.mp4", 4, "on line 2"),
        ("  C: b.mp4", 4, "letter case"),
        ("  d:\n    fps: 5", 4, "'source' is missing"),
        ("  d: '-'\n  e: '-'", 5, "stdin"),
        ("goals:\n  - when: appears", 4, "need names"),
        ("evidence: {max_size: lots}", 4, "not a size"),
        ("---\ngoals:", 5, "second YAML document"),
        ("x-a: &a [*a]", 4, "anchor"),
    ],
)
def test_other_mistakes_are_explained_with_their_line(refused, text, line, words):
    error = refused(CAMERA + text)
    assert words in str(error)
    assert error.line == line


@pytest.mark.parametrize(
    ("content", "words"),
    [("# later", "empty"), ("cameras: {}", "no camera"), (b"RIFF\x01\x02", "not a text")],
)
def test_files_that_are_no_config(refused, content, words):
    assert words in refused(content).message


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "watch.yml").touch()
    with pytest.raises(InputError, match=r"Did you mean 'watch\.yml'"):
        load_config(tmp_path / "watch.yaml")


def _numbered(template, count):
    return "".join(template.format(n=n, last=n - 1) for n in range(1, count + 1))


PAST_LIMITS = {
    "2 MB": "#" * limits.FILE_BYTES,
    "limit of 20": "a: " + "[" * 100_000,
    "200000 values": "a0: &a0 [x]\n" + _numbered("a{n}: &a{n} [" + "*a{last}, " * 9 + "]\n", 10),
    "1000 aliases": "x-a: &a b\nx-b: [" + "*a, " * (limits.ALIASES + 1) + "]",
    "2001 cameras": _numbered("  c{n}: a.mp4\n", limits.CAMERAS),
    "1001 goals": "goals:\n" + _numbered("  g{n}: appears\n", limits.GOALS + 1),
    "201 points": "    zones: {z: [" + "[0, 0], " * (limits.POINTS + 1) + "]}",
}


@pytest.mark.parametrize("words", PAST_LIMITS)
def test_limits(refused, words):
    assert words in refused(CAMERA + PAST_LIMITS[words]).message


def test_python_values_that_contain_themselves():
    data = {}
    data["cameras"] = data
    with pytest.raises(InputError, match="nested deeper"):
        parse_config(data)


@pytest.mark.parametrize(
    "line",
    [
        "fps: ${SECRET}",
        "fps: rtsp://admin:hunter2@h/s",
        "fps: https://h/hook?token=hunter2",
        "detector: rtsp://admin:${SECRET}@h/s",
        "detector: admin:hunter2@h",
        "rtsp://admin:hunter2@h/s: 1",
        "password: hunter2",
        "detector: *hunter2",
        "detector: !hunter2",
        'detector: "hunter2',
        "zones: {z: a,hunter2}",
        "source: rtsp://admin:hunter2@h/s",
    ],
)
def test_no_error_shows_a_secret(refused, monkeypatch, line):
    monkeypatch.setenv("SECRET", "hunter2")
    assert "hunter2" not in "".join(traceback.format_exception(refused(f"{CAMERA}    {line}")))


def test_a_password_stays_out_of_errors_and_repr(load):
    config = load("cameras:\n  c: rtsp://admin:hunter2@h/s")
    error = config.error(("cameras", "c", "source"), f"can't open {config.cameras['c'].source}")
    assert error.line == 2
    assert "hunter2" not in f"{error} {config!r}"


def test_random_typos_never_crash(load, yard):
    chance, refusals = random.Random(1), 0
    text = yard + "  g: &g {when: dwells, zone: porch, for: 3s, schedule: [{days: mon-fri, hours: 9-17}]}\n"
    for _ in range(400):
        at = chance.randrange(len(text))
        typo = chance.choice([*"[]{}:,-?*&!|>'\"%@#\\\t\n ~", "", "<<: ", "${", "\n- ", "\u2028"])
        try:
            load(text[:at] + typo + text[at + chance.randrange(6) :])
        except InputError as error:
            refusals += error.line is not None
    assert refusals > 200
