"""The settings of clips."""

import pytest

from percept.capture.spans import EpisodeSpans
from percept.common.errors import InputError
from percept.config import load_config


def load(tmp_path, evidence):
    path = tmp_path / "watch.yaml"
    path.write_text(f"cameras: {{a: a.mp4}}\ngoals: {{b: appears}}\nevidence: {{{evidence}}}\n")
    return load_config(path).evidence


@pytest.mark.parametrize(
    ("evidence", "budget"),
    [
        ("", 4e6),
        ("max_size: 500MB", 1e6),
        ("max_size: 20MB", 512e3),
        ("max_size: 20MB, episode_budget: 4MB", 4e6),
    ],
)
def test_the_budget_goes_by_the_store_unless_it_is_given(tmp_path, evidence, budget):
    assert load(tmp_path, evidence).episode_budget == budget


@pytest.mark.parametrize(
    ("evidence", "cause"),
    [
        ("clip_max_length: 1h", "1 s to 5 min"),
        ("clip_size: 10", "longer side"),
        ("clip_before: 40s, clip_after: 30s", "would not fit"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, evidence, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, evidence)


def test_a_short_longest_length_still_surrounds_the_incident():
    spans = EpisodeSpans(3, 3, 4)
    spans.fired("ep", 9.0, 10.0)
    assert [(span.start, span.end) for span in spans.following()] == [(8, 12)]
