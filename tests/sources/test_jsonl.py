import json
import os
import subprocess
import sys

import pytest

from percept.common.errors import InputError
from percept.core.inputs import Blind, BlindCause, Detection, Observation
from percept.sources import Detected, open_source
from percept.sources.file_reading import MAX_LINE

CAR = {"label": "Car", "score": 0.5, "box": [0.1, 0.5, 0.3, 1.1]}


def observation(t=1, **changes):
    return json.dumps({"t": t, "detections": [CAR | changes]}, ensure_ascii=False)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8", name="detections.jsonl"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def test_observations_are_read_as_given(saved):
    lines = [
        observation(1.7e9, embedding=[1, 2], follows=3, colour="red"),
        '{"t": 1.7e9, "detections": [], "x": 1}',
    ]
    source = open_source(saved("\n".join(lines)))
    car = Detection("car", 0.5, (0.1, 0.5, 0.3, 1.1), (1.0, 2.0))
    assert list(source) == [Detected(0, Observation(1.7e9, (car,))), Detected(1, Observation(1.7e9, ()))]
    assert (source.info.labels, source.info.span, source.info.pixels) == ({"car"}, (1.7e9, 1.7e9), False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n\n"])
def test_how_a_file_was_saved_changes_nothing(saved, encoding, ending):
    clean = open_source(saved(observation(1, label="tür") + "\n" + observation(2), name="clean.ndjson"))
    other = open_source(
        saved(observation(1.0, label="TU\u0308R") + ending + observation(2, extra=1) + ending, encoding)
    )
    assert (list(other), other.info.fingerprint) == (list(clean), clean.info.fingerprint)


def test_other_observations_have_another_fingerprint(saved):
    texts = [
        observation(),
        observation(2),
        observation(score=0.6),
        observation(label="bus"),
        observation(embedding=[1]),
    ]
    assert len({open_source(saved(text)).info.fingerprint for text in texts}) == len(texts)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (observation(box=[10, 20, 200, 300]), "divide pixels"),
        (observation(box=[0.5, 0.5, 0.1, 0.2]), "inverted"),
        (observation(box=[0.1, 0.2, 0.3]), "four numbers"),
        (observation(box=[0, 0, float("nan"), 1]), "NaN is not a finite number"),
        (observation(score=82), "not between 0 and 1"),
        (observation(label=" "), "label must be text"),
        (observation(label="\x1b[31mcar"), "control character"),
        (observation(label=3), "label"),
        (observation(embedding=[1, 2, 3]), "earlier ones 2"),
        pytest.param(observation(embedding=[1] * 4097), "more than 4096", id="long embedding"),
        (observation(0.5), "runs backwards"),
        (observation(1.7e12), "milliseconds"),
        (observation()[:-9], "not valid JSON"),
        ('{"t": 1}', "missing required field 'detections'"),
        ("[1, 2]", "not an observation"),
        # From Python 3.14, the depth that is allowed follows the size of the stack.
        pytest.param('{"x": ' + "[" * 100_000, "nested too deeply|ends too early", id="deep"),
        pytest.param(json.dumps({"t": 1, "detections": [CAR] * 1001}), "more than 1000", id="crowd"),
        pytest.param("x" * (MAX_LINE + 1), "longer than", id="long line"),
    ],
)
def test_a_bad_line_is_named_on_opening(saved, line, message):
    path = saved(f"{observation(embedding=[1, 2])}\n\n{line}\n{observation(9)}\n")
    with pytest.raises(InputError, match=message) as caught:
        open_source(path)
    assert (caught.value.file, caught.value.line) == (path, 3)


def test_a_label_in_another_encoding_is_not_guessed(saved):
    with pytest.raises(InputError, match="not UTF-8"):
        open_source(saved(observation(label="tür"), "cp1252"))


def test_a_file_knows_its_pace_from_the_first_line(saved):
    items = list(open_source(saved("\n".join(map(observation, [0, 30, 30.1, 30.2, 30.3]))), fps=5))
    assert items[1] == Blind(30, BlindCause.NO_INPUT)
    assert [item.index for item in items if isinstance(item, Detected)] == [0, 1, 3]


def test_lines_added_after_opening_are_not_read(saved):
    source = open_source(saved(observation() + "\n"))
    saved(observation() + "\n{broken")
    assert len(list(source)) == 1


def test_standard_input_is_handled_as_it_arrives(monkeypatch):
    read, write = os.pipe()
    with os.fdopen(read) as reader, os.fdopen(write, "w", buffering=1) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        source = open_source("-")
        items = iter(source)
        for t in (1, 2):
            print(observation(t), file=writer)
            assert next(items).t == t
        print(observation(0), file=writer)
        with pytest.raises(InputError, match="stdin:3: time runs backwards"):
            next(items)
    assert (source.info.live, source.info.fingerprint) == (False, None)


def test_detections_need_no_decoder(saved):
    code = "import sys, percept.sources as s; list(s.open_source(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, saved(observation())], text=True).split()
    assert not {"av", "cv2"} & set(loaded)
