"""The writer at its bounds."""

import sqlite3
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from percept.core.episodes import Episode, EpisodeEnded, EpisodeOpened
from percept.runtime.writer import Writer
from percept.store.history import History
from percept.store.ledger import Ledger
from percept.store.state import State
from tests.runtime.fleet.test_call_queue import alarm, second

EPISODE = Episode("ep_1", "came", "person-1", "yes", 1, 1)


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "watch.db")) as opened:
        yield opened


@contextmanager
def writing(ledger, dispatcher=None):
    failures = []
    with closing(Writer(ledger, dispatcher or Mock(), Mock(), 10**9, failures.append)) as opened:
        yield opened
    assert failures == []


@contextmanager
def unwritable(ledger, writer):
    def switch(value):
        writer.wait_until_stored(until_read=False)
        assert bool(writer.problem) == (value == "OFF")
        with ledger.database.connection() as db:
            db.execute(f"PRAGMA query_only = {value}")

    switch("ON")
    yield
    switch("OFF")


def test_time_that_is_shed_is_blind_and_its_episodes_end(tmp_path, ledger, monkeypatch):
    monkeypatch.setattr("percept.runtime.writer.MAX_BACKLOG", 100)
    ended = EpisodeEnded(7, replace(EPISODE, ending="subject_gone"))
    with writing(ledger) as writer:
        writer.submit(second(1, EpisodeOpened(1, EPISODE)))
        with unwritable(ledger, writer):
            for t in range(2, 300):
                writer.submit(second(t, *[alarm(t)] * (t == 100), *[ended] * (t == 7)))
    with History(State.at(tmp_path)) as history:
        assert [incident.t for incident in history.incidents()] == [100]
        assert history.episode("ep_1").ending == "subject_gone"
        (row,), blind = history.funnel().rows(), history.blind()
        watched = sum(until - since for since, until in history.watched("cam", None, 2e9))
        assert history.funnel().bounds() == {"cam": {"backlog_shed": 2 * 299 - row.seen}}
    assert watched == pytest.approx(row.seen / 2, abs=3)
    assert watched + sum(spell.until - spell.since for spell in blind) == pytest.approx(299, abs=5)


def test_a_stream_that_begins_while_nothing_can_be_stored_ends_what_the_last_left_open(tmp_path, ledger):
    with writing(ledger) as writer:
        writer.submit(second(1, EpisodeOpened(1, EPISODE)))
        with unwritable(ledger, writer):
            for batch in second(2), second(3):
                writer.submit(replace(batch, status=replace(batch.status, run="another")))
    with History(State.at(tmp_path)) as history:
        assert history.episode("ep_1").ending == "watch_ended"


def test_incidents_that_nobody_reads_are_stored_and_counted(tmp_path, ledger, monkeypatch):
    monkeypatch.setattr("percept.runtime.writer.MAX_UNREAD", 3)
    with writing(ledger) as writer:
        for t in range(10):
            writer.submit(second(t, alarm(t)))
    with History(State.at(tmp_path)) as history:
        assert len(list(history.incidents())) == 10
        assert history.funnel().bounds() == {"cam": {"incident_unannounced": 7}}


def test_an_incident_is_not_stored_without_its_outbox_rows(tmp_path, ledger):
    def stored():
        with History(State.at(tmp_path)) as history:
            return [incident.t for incident in history.incidents()], history.episode("ep_1") is not None

    dispatcher = Mock()
    dispatcher.enqueue.side_effect = sqlite3.OperationalError("database or disk is full")
    with writing(ledger, dispatcher) as writer:
        writer.submit(second(1, EpisodeOpened(1, EPISODE), alarm(1)))
        writer.wait_until_stored(until_read=False)
        assert stored() == ([], False)
        dispatcher.enqueue_in_memory.assert_called_once_with([alarm(1).incident])
        dispatcher.enqueue.side_effect = None
    assert stored() == ([1], True)
