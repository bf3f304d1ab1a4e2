"""The judge's config, and what the doctor says of it."""

import json

import cv2
import numpy as np
import pytest

from percept.common.errors import InputError
from percept.config import load_config
from percept.doctor import DoctorOptions, examine
from percept.doctor.judge_checks import check_judge
from percept.judge.client import Judge
from percept.store.state import State
from tests.judge.fake import FakeJudge, Fault

GREY = np.full((90, 160, 3), 100, np.uint8)


@pytest.fixture
def load(tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), GREY)

    def load(**keys):
        keys = {"url": "https://judge.invalid/v1", "model": "fake"} | keys
        (tmp_path / "watch.yaml").write_text(f"cameras: {{a: still.png}}\njudge: {json.dumps(keys)}")
        return load_config(tmp_path / "watch.yaml")

    return load


@pytest.fixture
def doctor(load, tmp_path):
    def doctor(fake, send_test=False, **keys):
        report = examine(State(tmp_path), load(url=fake.url, **keys), DoctorOptions(send_test=send_test))
        return {finding.subject: finding for finding in report.findings if finding.topic == "judge"}

    return doctor


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "me:hunter2@localhost:11434"}, "not a URL"),
        ({"url": "http://me:12/hunter2@judge.invalid"}, "Percent-encode"),
        ({"api_key": "hunter2 hunter2"}, "without spaces"),
        ({"key": "hunter2"}, "Did you mean 'api_key'?"),
        ({"model": None}, "'model' is missing"),
        ({"api": "antropic"}, "Did you mean 'anthropic'?"),
        ({"spend_per_day": 1}, "without 'input_price'"),
        ({"input_price": 1}, "without 'output_price'"),
        ({"timeout": "2d"}, "limit of 1h"),
        ({"per_hour": 0}, "whole number"),
    ],
)
def test_a_wrong_config_is_refused_without_its_secrets(load, keys, message):
    with pytest.raises(InputError) as caught:
        load(**keys)
    assert (caught.value.line, message in str(caught.value)) == (2, True)
    assert "hunter2" not in str(caught.value)


def test_a_key_may_be_empty(load, monkeypatch):
    monkeypatch.delenv("JUDGE_KEY", raising=False)
    assert load(api_key="${JUDGE_KEY:-}").judge.api_key is None


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://api.anthropic.com", "anthropic"),
        ("https://api.anthropic.com/v1/chat/completions", "openai"),
        ("https://notanthropic.com/v1", "openai"),
    ],
)
def test_the_api_is_guessed(load, url, api):
    assert load(url=url).judge.effective_api == api


@pytest.mark.parametrize(
    ("url", "model", "message"),
    [
        ("http://[::1]:8000", "m", "pictures go only to [::1]:8000, on this machine"),
        ("https://me:hunter2@a.invalid/b?c", "m", "pictures leave this machine: they are sent to a.invalid"),
        ("http://localhost.invalid", "m", "they are sent to localhost.invalid, unencrypted"),
        ("http://localhost:11434", "m:235b-cloud", "passes them on to a cloud model"),
    ],
)
def test_the_doctor_says_first_where_pictures_go(load, tmp_path, url, model, message):
    # Only the first finding is taken, so nothing is connected to.
    first = next(check_judge(load(url=url, model=model).judge, State(tmp_path), send_test=False))
    assert first.message.endswith(message)
    assert (first.level == "warning") == first.details["leaves_machine"] == ("only" not in message)


@pytest.mark.parametrize(
    ("models", "level", "advice"),
    [
        (["fake:latest"], "ok", ""),
        (["faker"], "warning", "Did you mean 'faker'?"),
        (Fault(404), "warning", "--send-test"),
        (Fault(401), "fault", "judge.api_key"),
        (Fault(200, b"<html>"), "fault", "judge.url"),
        (Fault(0), "fault", "server's log"),
    ],
)
def test_the_doctor_looks_for_the_model_and_sends_no_picture(doctor, models, level, advice):
    with FakeJudge(models=models) as fake:
        found = doctor(fake)["fake"]
    assert (found.level, advice in (found.advice or ""), fake.calls) == (level, True, [])


@pytest.mark.parametrize(("step", "level"), [("yes", "ok"), ("no", "warning"), (Fault(400), "fault")])
def test_the_doctor_tries_the_model_when_told_to(doctor, step, level):
    with FakeJudge(step) as fake:
        assert doctor(fake, send_test=True)["test"].level == level


def test_the_doctor_shows_what_was_spent_and_which_cap_holds(doctor, tmp_path):
    keys = {"per_hour": 1, "input_price": 3, "output_price": 15}
    with FakeJudge() as fake:
        Judge(fake.config(**keys), State(tmp_path)).ask(GREY, ["Open?"])
        found = doctor(fake, **keys)
    assert found["usage"].message.endswith("1 call, 300 tokens in and 2 out, 0.0009 spent")
    assert "'per_hour'" in found["caps"].message
