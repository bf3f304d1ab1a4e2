import json
import shutil

import pytest

from percept.trace import RollingTrace, Trace
from tests.runtime.piped import CAME, Piped, receiver, write_config
from tests.support import actor, funnel_of, json_lines, percept, write_watch

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 2000, 100)]
START = "--start", "2026-03-01T08:00Z"


def replayed_funnel(trace):
    return {
        row["goal"]: row
        for row in json.loads(percept("replay", trace, "--funnel", "--json").stdout)["funnel"]
    }


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    goals = CAME | {"empty": {"when": "absent", "for": 60}, "stayed": {"when": "dwells", "for": 30}}
    config = write_watch(folder, WALKERS, 2000, goals)
    done = percept("watch", config, "--state", folder, "--record", folder / "run.trace", "--json", *START)
    return folder, json_lines(done)


def test_replay_gives_the_same_incidents_and_funnel(long_run):
    folder, incidents = long_run
    assert len(incidents) == 40
    assert json_lines(percept("replay", folder / "run.trace", "--json")) == incidents
    assert replayed_funnel(folder / "run.trace") == funnel_of(folder)


@pytest.mark.parametrize(("since", "until"), [("08:00:00", "09:00:00"), ("08:16:42", "08:28:21")])
def test_a_bundle_replays_on_its_own_from_any_moment(long_run, tmp_path, since, until):
    folder, incidents = long_run
    first, end = (f"2026-03-01T{time}.000Z" for time in (since, until))
    assert len(list((folder / "trace").iterdir())) > 2
    percept("export", "--state", folder, "--from", first, "--to", end, "--out", tmp_path / "part.trace")
    replayed = json_lines(percept("replay", tmp_path / "part.trace", "--json"))
    assert replayed == [incident for incident in incidents if first <= incident["at"] < end]


def test_export_reads_times_in_the_sites_time_zone(tmp_path):
    config = write_watch(tmp_path, WALKERS[:3], 300, timezone="Asia/Tokyo")
    _, second, _ = json_lines(percept("watch", config, "--state", tmp_path, "--json", *START))
    between = "--since", "2026-03-01 17:01", "--until", "2026-03-01 17:03"
    percept("export", "--state", tmp_path, *between, "--out", tmp_path / "part.trace")
    assert json_lines(percept("replay", tmp_path / "part.trace", "--json")) == [second]


def test_an_empty_range_or_a_foreign_file_is_refused(long_run, tmp_path):
    folder, _ = long_run
    assert (
        "goes back to" in percept("export", "--state", folder, "--from", "1h", cwd=tmp_path, status=2).stderr
    )
    (tmp_path / "notes.txt").write_text("mine")
    percept("export", "--state", folder, "--out", tmp_path / "notes.txt", status=2)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_another_config_gives_what_watching_with_it_would_have_and_delivers_nothing(long_run, tmp_path):
    folder, _ = long_run
    goals = {"stayed": {"when": "dwells", "zone": "middle", "for": 1}, "went": {"when": "leaves"}}
    config = write_watch(tmp_path, WALKERS, 2000, goals)
    watched = json_lines(percept("watch", config, "--state", tmp_path, "--json", *START))
    with receiver() as (url, bodies):
        write_watch(tmp_path, [], 1, goals, notify=[{"webhook": url}])
        tried = json_lines(percept("replay", folder / "run.trace", "--config", config, "--json"))
    assert len(tried) == 40
    assert tried == [incident | {"evidence": [], "surprise": None} for incident in watched]
    assert bodies.empty()


def test_a_stream_replays_across_restarts_and_a_cut_trace_up_to_the_cut(tmp_path):
    write_config(tmp_path)
    incidents = []
    for start, until in (0, 104), (104.2, 210):
        with Piped(tmp_path) as watch:
            watch.feed(WALKERS, start, until)
            incidents += watch.finish()
    percept("export", "--state", tmp_path / "state", "--out", tmp_path / "all.trace")
    assert json_lines(percept("replay", tmp_path / "all.trace", "--json")) == incidents
    assert replayed_funnel(tmp_path / "all.trace") == funnel_of(tmp_path / "state")

    (tmp_path / "cut.trace").write_bytes((tmp_path / "all.trace").read_bytes()[:-3000])
    done = percept("replay", tmp_path / "cut.trace", "--json")
    assert "cut short" in done.stderr
    assert json_lines(done)[:2] == incidents[:2]


def test_the_rolling_trace_keeps_the_newest_under_its_cap(tmp_path):
    config = write_watch(tmp_path, WALKERS, 2000, history={"trace_size": "40kB"})
    percept("watch", config, "--state", tmp_path)
    assert sum(file.stat().st_size for file in (tmp_path / "trace").iterdir()) <= 40_000
    kept = list(RollingTrace(tmp_path / "trace").chunks())
    assert kept[0].began > 0
    assert kept[-1].inputs[-1].t == pytest.approx(1999.8)
    assert json.loads(percept("doctor", "--state", tmp_path, "--json").stdout)["bounds"]["cam"][
        "trace_evicted"
    ]


def test_pixels_travel_only_with_media_and_a_motion_trace_cannot_tell_labels(shared, tmp_path):
    shutil.copy(shared / "data/clips/cars.mp4", tmp_path)
    plain, full = tmp_path / "plain.trace", tmp_path / "full.trace"
    first, *_ = json_lines(
        percept("watch", tmp_path / "cars.mp4", "--state", tmp_path, "--record", plain, "--json")
    )
    percept("export", "--state", tmp_path, "--out", full, "--with-media")

    def fetch(trace, status):
        return json.loads(
            percept("evidence", first["evidence"][0], "--trace", trace, "--json", status=status).stdout
        )

    assert fetch(plain, 1)["failure"] == "denied"
    assert fetch(full, 0)["media_type"] == "image/jpeg"
    assert {media.kind for media in Trace(full).media()} >= {"picture", "clip"}
    assert str(tmp_path) not in repr(list(Trace(plain)))

    (tmp_path / "new.yaml").write_text("cameras: {road: x.mp4}\ngoals: {car: {when: appears, label: car}}")
    assert "has only motion" in percept("replay", plain, "--config", tmp_path / "new.yaml").stderr
