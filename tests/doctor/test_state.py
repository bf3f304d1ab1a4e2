"""The doctor's checks of a state: its records, its database and its deliveries."""

import json
import shutil
import time
from datetime import UTC

import pytest
from msgspec.structs import replace

from percept.config import load_config
from percept.core.funnel import Bound, FunnelRow
from percept.core.gate import Refusal
from percept.core.inputs import BlindCause, CameraFault, DropReason
from percept.core.records import BlindSpell, FramesTaken
from percept.delivery.report import ChannelReport, OutboxReport
from percept.doctor import DoctorOptions, examine
from percept.doctor.advice import BOUNDS, DROPS, FAULTS, REFUSALS
from percept.doctor.delivery_checks import check_outbox
from percept.doctor.goal_checks import explain_silence
from percept.store.history import CameraStatus, Filter, History
from percept.store.ledger import Batch, Ledger
from percept.store.state import State
from tests.sources.live.servers import answering, serving
from tests.support import actor, percept, write_watch
from visualizer.funnel_view import funnel_view

GOALS = {
    "came": {"when": "enters", "zone": "middle"},
    "stayed": {"when": "dwells", "zone": "middle", "for": "1m"},
    "dog": {"when": "appears", "label": "dog"},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    percept("watch", write_watch(folder, [actor((0, 0.1), (8, 0.9))], 30, GOALS), "--state", folder)
    return folder


def about(report, topic):
    return [finding for finding in report.findings if finding.topic == topic]


def record(state, at, *records, faults=(), timezone=None):
    status = CameraStatus("yard", "rtsp://yard.example", "motion", True, True, "run", 0, at, at, faults)
    status = replace(status, timezone=timezone)
    ledger = Ledger(state.database)
    ledger.commit([Batch(status, ("goal",), [FramesTaken(0), *records])])
    ledger.close()


def test_a_finished_run_with_quiet_goals_is_healthy(finished):
    document = json.loads(percept("doctor", finished / "watch.yaml", "--state", finished, "--json").stdout)
    with History(State(finished)) as history:
        assert document["funnel"] == [row.to_json() for row in history.funnel().rows()]
    silent = {it["subject"]: it for it in document["findings"] if "stage" in it["details"]}
    assert {name: (it["details"]["stage"], it["details"]["setting"]) for name, it in silent.items()} == {
        "cam/stayed": ("refused", "for"),
        "cam/dog": ("judged", "label"),
    }
    assert silent["cam/stayed"]["message"].endswith("s of 1m")
    assert "Lower 'for'" in percept("doctor", "--state", finished).stdout


def test_an_empty_state_is_healthy_and_is_not_created(tmp_path):
    assert examine(State(tmp_path / "new")).status == 0
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_database_is_a_fault_and_is_left_alone(finished, tmp_path, start):
    state = State(shutil.copytree(finished, tmp_path / "copy"))
    damaged = state.database.read_bytes()[:start].ljust(state.database.stat().st_size, b"\x55")
    state.database.write_bytes(damaged)
    document = json.loads(percept("doctor", "--state", state.folder, "--json", status=1).stdout)
    assert [it["topic"] for it in document["findings"] if it["level"] == "fault"] == ["database"]
    assert state.database.read_bytes() == damaged
    Ledger(state.database).close()
    assert [finding.level for finding in about(examine(state), "database")] == ["ok", "warning"]


def test_a_lost_camera_is_a_fault_only_while_it_holds(tmp_path):
    state = State(tmp_path)
    record(state, time.time(), faults=(CameraFault.LOST,))
    assert examine(state).status == 0
    with state.claim():
        assert examine(state).status == 1
        record(state, time.time())
        assert examine(state).status == 0


def test_blind_time_is_cut_to_the_range(tmp_path):
    record(State(tmp_path), 1000, BlindSpell(600, 0, BlindCause.LINK_LOST))
    (finding,) = about(examine(State(tmp_path), options=DoctorOptions(since=1200, until=1500)), "blind")
    assert (finding.level, finding.details) == ("warning", {"cause": "link_lost", "seconds": 300})


def test_times_are_read_and_shown_in_the_sites_time_zone(tmp_path):
    nine_in_tokyo = 1_772_323_200  # 2026-03-01
    record(State(tmp_path), nine_in_tokyo, BlindSpell(600, 0, BlindCause.LINK_LOST), timezone="Asia/Tokyo")
    words = "doctor", "--state", tmp_path, "--since", "2026-03-01 09:05", "--json"
    found = {it["topic"]: it for it in json.loads(percept(*words).stdout)["findings"]}
    assert found["blind"]["message"] == "5m of link_lost, last until 2026-03-01 09:10:00"
    assert found["watch"]["message"] == "not running since 2026-03-01 09:00:00"
    assert found["clock"]["message"].endswith(" JST")


def test_a_clock_that_went_back(tmp_path):
    record(State(tmp_path), time.time() + 86400)
    assert "1d before the last watch" in about(examine(State(tmp_path)), "clock")[0].message


def test_dead_letters_and_a_failed_test_are_faults(tmp_path):
    with serving(answering("500 Broken", "text/plain", b"")) as port:
        notify = [{"webhook": f"http://u:hunter2@127.0.0.1:{port}/hunter2", "retry_for": 0}]
        config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 10, notify=notify)
        Ledger(State(tmp_path).database).close()
        tested = examine(State(tmp_path), load_config(config), DoctorOptions(send_test=True))
        percept("watch", config, "--state", tmp_path)
    assert [finding.level for finding in about(tested, "delivery")] == ["fault"]
    shown = percept("doctor", "--state", tmp_path, status=1).stdout
    assert "1 dead" in shown
    assert "percept outbox --resend" in shown
    assert "hunter2" not in shown + repr(tested.to_json())


@pytest.mark.parametrize(
    ("age", "watched", "level"),
    [(2, True, "ok"), (90, True, "warning"), (900, True, "fault"), (900, False, "warning")],
)
def test_waiting_deliveries(tmp_path, age, watched, level):
    channel = ChannelReport("hook", True, 1, age, 0, 5, 0, 0, None, "refused", None)
    (finding,) = check_outbox(OutboxReport([channel], {}, "armed", None), State(tmp_path), watched, UTC)
    assert finding.level == level


@pytest.mark.parametrize(
    ("counts", "reasons", "stage", "setting"),
    [
        ((0, 0, 0, 0), ({}, {}, {}), "seen", "source"),
        ((100, 1, 1, 0), ({"no_change": 99}, {}, {}), "skipped", "ignore"),
        ((100, 100, 20, 0), ({}, {"shed": 10, "over_budget": 70}, {}), "dropped", "budget"),
        ((100, 100, 100, 3), ({}, {}, {"too_brief": 1, "off_schedule": 2}), "refused", "schedule"),
    ],
)
def test_the_stage_at_which_a_goal_is_lost(counts, reasons, stage, setting):
    details = explain_silence(FunnelRow("cam", "goal", *counts, 0, *reasons)).details
    assert (details["stage"], details["setting"]) == (stage, setting)


def test_a_goal_that_its_mode_kept_silent_is_not_said_to_have_had_only_glimpses():
    row = FunnelRow("cam", "goal", 100, 100, 100, 2, 0, {}, {}, {"too_brief": 1, "wrong_mode": 1})
    finding = explain_silence(row, longest=0.4)
    assert finding.details["setting"] == "modes"
    assert finding.message.endswith("; the longest of those too brief lasted 0.4s")


@pytest.mark.parametrize(
    ("reason", "denied", "judged", "said"),
    [
        (DropReason.AWAITING_DETECTOR, 10, 200, None),
        (DropReason.AWAITING_DETECTOR, 95, 200, ("ok", None)),
        (DropReason.AWAITING_DETECTOR, 16, 20, ("ok", None)),
        (DropReason.AWAITING_DETECTOR, 150, 200, ("warning", DROPS["awaiting_look"].advice)),
        (DropReason.OVER_BUDGET, 60, 200, ("ok", DROPS["over_budget"].advice)),
        (DropReason.OVER_BUDGET, 150, 200, ("warning", DROPS["over_budget"].advice)),
    ],
)
def test_a_camera_that_got_fewer_calls_than_it_asked_for(tmp_path, reason, denied, judged, said):
    frames = FramesTaken(0, frames=judged - denied - 1), FramesTaken(0, frames=denied, denied=reason)
    record(State(tmp_path), time.time(), *frames)
    report = examine(State(tmp_path))
    assert [(it.level, it.advice) for it in about(report, "limit")] == ([said] if said else [])
    (row,) = report.to_json()["funnel"]
    assert (row["gated"], row["judged"], row["dropped"], row["denied"]) == (
        judged,
        judged,
        {},
        {reason: denied},
    )
    with History(State(tmp_path)) as history:
        (shown,) = funnel_view(history, Filter())[0].stages[2].reasons
    assert (shown.code, shown.count) == (reason, denied)
    assert bool(shown.advice) == (said is not None and said[0] == "warning")


def test_every_reason_has_advice():
    assert [set(it) for it in (DROPS, REFUSALS, BOUNDS, FAULTS)] == list(
        map(set, (DropReason, Refusal, Bound, CameraFault))
    )
