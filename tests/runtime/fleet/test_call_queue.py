"""A job's bounded call queue, and the ledger that takes each of its batches once."""

import threading
from contextlib import closing

import pytest
from msgspec.structs import replace

from evidence import EvidenceItem
from percept.common.times import rfc3339
from percept.core.episodes import Episode, EpisodeEnded
from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.core.records import Fired, FramesTaken
from percept.runtime.fleet.call_queue import MAX_BYTES, MAX_CALLS, CallQueue, NoReplyError
from percept.runtime.fleet.calls import CountBound, ListQuestions, PutEvidence, SubmitBatch
from percept.store.history import CameraStatus, History
from percept.store.leases import Leases, Stamp
from percept.store.ledger import Batch, Ledger
from percept.store.state import State

ORIGIN = 1.8e9


def second(t, *records):
    status = CameraStatus("cam", "rtsp://cam", "", True, True, "run", t + 0.5, ORIGIN, ORIGIN + t, ())
    return Batch(status, ("came",), [FramesTaken(t), *records, FramesTaken(t + 0.5)], snapshot=b"%d" % t)


def alarm(t):
    verdict = Verdict(Answer.YES, 1.0, "")
    return Fired(
        t, Incident(f"inc_{t}", "cam", "came", None, None, t, rfc3339(ORIGIN + t), None, "ep", verdict)
    )


def live_queue():
    return CallQueue("cam", live=True, wake=lambda: None, is_connected=lambda: False)


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "watch.db")) as opened:
        yield opened


def test_a_long_absence_sheds_quiet_time_counts_it_and_keeps_every_incident(tmp_path, ledger):
    queue, seconds = live_queue(), 3 * MAX_CALLS
    ended = EpisodeEnded(7, Episode("ep_1", "came", "person-1", "yes", 1, 7, "subject_gone"))
    for t in range(seconds):
        queue.send(SubmitBatch(second(t, *[alarm(t)] * (t % 500 == 100), *[ended] * (t == 7))))
    *calls, count = queue.fetch()
    assert len(calls) <= MAX_CALLS
    ledger.commit([numbered.call.batch for numbered in calls])
    with History(State.at(tmp_path)) as history:
        assert [incident.t for incident in history.incidents()] == list(range(100, seconds, 500))
        assert history.episode("ep_1").ending == "subject_gone"
        (row,), blind = history.funnel().rows(), history.blind()
        watched = sum(until - since for since, until in history.watched("cam", None, 2e9))
    assert count.call == CountBound("cam", "backlog_shed", 2 * seconds - row.seen)
    assert {spell.cause for spell in blind} == {"backlog_shed"}
    assert watched + sum(spell.until - spell.since for spell in blind) == pytest.approx(seconds, abs=10)
    assert watched == pytest.approx(row.seen / 2, abs=10)
    assert ledger.checkpoint_of("cam")[1] == b"%d" % (seconds - 1)


def test_plain_evidence_goes_before_an_incidents():
    queue = live_queue()
    items = [EvidenceItem("picture", bytes(MAX_BYTES // 4), "image/jpeg")]
    queue.send(PutEvidence("fired", items, incident=True))
    for name in "abcd":
        queue.send(PutEvidence(name, items, incident=False))
    *kept, count = (numbered.call for numbered in queue.fetch())
    assert [call.episode for call in kept] == ["fired", "c", "d"]
    assert count == CountBound("cam", "backlog_shed", 2)


def test_calls_come_again_until_they_are_acknowledged():
    queue = live_queue()
    for t in range(3):
        queue.send(SubmitBatch(second(t)))
    assert [call.seq for call in queue.fetch()] == [call.seq for call in queue.fetch()] == [1, 2, 3]
    queue.acknowledge(2)
    assert [call.seq for call in queue.fetch()] == [3]


def test_a_recording_waits_for_the_writer_and_loses_nothing():
    woken, taken = threading.Semaphore(0), []
    queue = CallQueue("cam", live=False, wake=woken.release, is_connected=lambda: True)

    def send():
        for t in range(MAX_CALLS):
            queue.send(SubmitBatch(second(t)))
        woken.release()

    threading.Thread(target=send, daemon=True).start()
    while len(taken) < MAX_CALLS:
        assert woken.acquire(timeout=60)
        calls = queue.fetch()
        assert len(calls) < MAX_CALLS / 5
        taken += [call.seq for call in calls]
        queue.acknowledge(taken[-1])
    assert taken == list(range(1, MAX_CALLS + 1))


def test_a_live_camera_does_not_wait_for_a_writer_that_is_away():
    queue = live_queue()
    with pytest.raises(NoReplyError):
        queue.request(ListQuestions("cam"), timeout=10_000)
    assert queue.fetch() == []


def test_a_batch_counts_once_and_only_under_the_lease_in_force(tmp_path, ledger):
    def send(token, seq, t):
        return ledger.commit([replace(second(t, alarm(t)), stamp=Stamp("job", token, seq))])

    Leases(ledger.database).grant({"job": ("old", 0.1)})
    assert [len(send("old", 1, 0)), len(send("old", 1, 0))] == [1, 0]
    Leases(ledger.database).grant({"job": ("new", 0.1)})
    assert [len(send("old", 2, 1)), len(send("new", 1, 2))] == [0, 1]
    with History(State.at(tmp_path)) as history:
        assert [(row.seen, row.fired) for row in history.funnel().rows()] == [(4, 2)]
