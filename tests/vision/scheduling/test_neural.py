"""The real model on real footage, through the commands."""

import json

import pytest

from percept.trace import Trace
from tests.support import percept
from tests.vision.footage import case_config, errors, incidents, problems


@pytest.mark.parametrize("case", ["cars-neural", "left-briefcase-neural", "standing-reader"])
def test_the_case_holds(shared, tmp_path, case):
    assert problems(shared, case, incidents(case_config(shared, case, tmp_path), tmp_path / "state")) == []


def test_six_visitors_are_found_with_few_calls(shared, tmp_path):
    case, trace = "six-visitors-neural", tmp_path / "watch.trace"
    found = incidents(shared / "footage" / case / "watch.yaml", tmp_path / "state", "--record", trace)
    assert problems(shared, case, found) == []
    assert 6 <= sum(chunk.calls for chunk in Trace(trace).chunks()) <= 120


def test_errors_in_a_crowd_stay_under_the_target_with_a_call_a_second(shared, tmp_path):
    videos = "video/MOT17-09/video.mp4", "video/TUD-Stadtmitte/video.mp4"
    assert sum(errors(shared, video, tmp_path, fps=5, budget=1) for video in videos) <= 28


def test_three_bottles_share_an_appearance_and_differ_in_continuity(shared, tmp_path):
    goals = {"here": {"when": "appears", "label": "bottle"}, "taken": {"when": "removed", "label": "bottle"}}
    camera = {"source": str(shared / "data/clips/three-bottles.mp4"), "fps": 5}
    config = {"cameras": {"cam": camera}, "goals": goals}
    (tmp_path / "watch.yaml").write_text(json.dumps(config))
    found = incidents(tmp_path / "watch.yaml", tmp_path)
    here, taken = ([i for i in found if i["goal"] == goal] for goal in goals)
    left, middle, right = sorted(here[:3], key=lambda i: i["box"][0])

    assert left["appearance"] == middle["appearance"] == right["appearance"] is not None
    # Each return is a new continuity: the left one's two, the middle one's and the right one's.
    assert len({i["subject"] for i in here}) == len(here) == 7
    assert here[3]["appearance"] == left["appearance"]
    gone_at = {i["subject"]: i["t"] for i in taken}
    assert 7 < gone_at[left["subject"]] < 11
    assert 18 < gone_at[middle["subject"]] < 22
    assert 32 < gone_at[right["subject"]] < 36


def test_a_label_that_the_model_lacks_is_refused_before_any_download(shared, tmp_path):
    video = shared / "data/clips/cars.mp4"
    done = percept("track", video, "--label", "persn", "--out", tmp_path / "tracks.txt", status=2)
    assert "'person'" in done.stderr
