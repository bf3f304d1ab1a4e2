"""What `percept watch` keeps is bounded by the number of episodes, and by nothing else."""

import pytest

from evidence import EvidenceStore
from tests.support import json_lines, percept

CONFIG = """
cameras: {yard: {source: film.mp4, detector: motion}}
goals: {visitor: {when: appears}}
evidence: {episode_budget: 200kB, clip_max_length: 12s}
"""


def pacing(t):
    return None if t < 2 else 0.1 + abs((t - 2) % 12 - 6) / 10


def watch(video):
    """How many incidents the video gives, and the usage of the store afterwards."""
    config, state = video.with_name("watch.yaml"), video.with_name("state")
    config.write_text(CONFIG)
    incidents = json_lines(percept("watch", config, "--json", "--state", state))
    with EvidenceStore.reader(state / "evidence") as reader:
        for incident in incidents:
            assert reader.get(reader.of_episode(incident["episode"])["clip"]).media_type == "video/mp4"
        return len(incidents), reader.usage().bytes


def test_4k_keeps_to_the_same_budget_as_480p(film):
    small, large = (
        watch(film(6, pacing, size=size, rate=4, bframes=0)) for size in ((854, 480), (3840, 2160))
    )
    assert small[0] == large[0] == 1
    assert max(small[1], large[1]) <= 200_000


def test_ten_minutes_keep_no_more_than_the_longest_clip(film):
    short, long = (watch(film(2 + seconds, pacing, size=(160, 120), rate=2)) for seconds in (20, 600))
    assert short[0] == long[0] == 1
    assert long[1] == pytest.approx(short[1], rel=0.05)
