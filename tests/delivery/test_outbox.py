import json
import threading
from email.utils import formatdate

import pytest

from percept.common.errors import InputError
from percept.delivery import outbox
from percept.delivery.sender import Sender
from percept.store.database import StoreError
from tests.delivery.rig import HOUR, NOON, config_of, incident
from tests.support import percept


@pytest.fixture
def config(inbox):
    return config_of([{"webhook": inbox.url, "name": "hook"}])


def test_retries_back_off_and_end_as_a_dead_letter(rig, inbox):
    inbox.answer = lambda _: 500
    rig.start(config_of([{"webhook": inbox.url, "retry_for": "1h"}]))
    rig.fire(incident(0))
    for _ in range(60):
        rig.wait(1)
    assert 6 <= len(inbox.ids) <= 8
    assert rig.dispatcher.problems() == ["webhook-127.0.0.1: HTTP 500 Internal Server Error (1 waiting)"]
    assert rig.report.channels[0].oldest_age == 60
    rig.wait(HOUR)
    assert rig.entries == [("inc_0", "exhausted")]
    assert len({(request.id, request.body) for request in inbox.requests}) == 1


@pytest.mark.parametrize("header", ["120", formatdate(NOON + 120, usegmt=True)])
def test_retry_after_pauses_the_channel(rig, inbox, config, header):
    inbox.answer = lambda _: (429, {"Retry-After": header}) if len(inbox.ids) == 1 else 200
    rig.start(config)
    rig.fire(incident(0))
    rig.fire(incident(1))
    rig.wait(119)
    assert inbox.ids == ["inc_0"]
    rig.wait(1)
    assert sorted(inbox.ids) == ["inc_0", "inc_0", "inc_1"]


@pytest.mark.parametrize(("status", "dead"), [(400, "rejected"), (410, "rejected"), (500, None)])
def test_a_poison_message_blocks_no_later_one(rig, inbox, config, status, dead):
    inbox.answer = lambda request: status if request.id == "inc_0" else 200
    rig.start(config)
    rig.fire(*map(incident, range(3)))
    assert inbox.ids == ["inc_0", "inc_1", "inc_2"]
    assert rig.entries == [("inc_0", dead)]


def test_a_damaged_row_is_a_dead_letter(rig, inbox, config):
    rig.start(config)
    rig.store(incident(0), incident(1))
    with rig.ledger.database.transaction() as db:
        db.execute("UPDATE outbox SET body = x'00' WHERE id = 'inc_0'")
    rig.wait(0)
    assert (inbox.ids, rig.entries) == (["inc_1"], [("inc_0", "unreadable")])


def test_a_backlog_keeps_its_order_and_the_next_start_sends_it_at_once(rig, inbox, inboxes, config):
    inbox.close()
    rig.start(config)
    rig.fire(*map(incident, range(5)))
    assert rig.dispatcher.close(1) == 5
    assert rig.report.channels[0].last_error == "cannot connect: connection refused"
    back = inboxes(inbox.port)
    rig.start(config).pump()
    assert back.ids == [f"inc_{n}" for n in range(5)]


def test_a_hanging_receiver_delays_no_other_and_not_the_close(rig, inboxes):
    stuck, working, release = inboxes(), inboxes(), threading.Event()
    stuck.answer = lambda _: release.wait() and (lambda handler: None)
    rig.start(config_of([{"webhook": stuck.url, "timeout": "1h"}, {"webhook": working.url}]), background=True)
    rig.fire(*map(incident, range(3)))
    working.wait_for(3)
    assert rig.dispatcher.close(0.2) == 3
    release.set()


def test_closing_waits_for_retries(rig, inbox, config):
    inbox.answer = lambda _: 503 if len(inbox.ids) < 3 else 200
    rig.start(config, background=True)
    rig.fire(incident(0))
    assert rig.dispatcher.close(60) == 0
    assert inbox.ids == ["inc_0"] * 3


def test_a_rolled_back_incident_is_not_sent_and_spends_no_rate(rig, inbox):
    rig.start(config_of([{"webhook": inbox.url}], attention={"per_minute": 1}))
    with pytest.raises(ZeroDivisionError), rig.ledger.database.transaction() as db:
        rig.dispatcher.enqueue(db, [incident(0)])
        raise ZeroDivisionError
    rig.fire(incident(1))
    assert inbox.ids == ["inc_1"]


def test_overflow_is_typed_and_counted(rig, config, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_PENDING", 2)
    monkeypatch.setattr(outbox, "MAX_DEAD", 1)
    rig.start(config)
    rig.store(*map(incident, range(5)))
    assert rig.entries == [("inc_2", "overflow"), ("inc_3", None), ("inc_4", None)]
    assert (rig.report.channels[0].overflowed, rig.report.channels[0].discarded) == (3, 2)


def test_dead_letters_are_listed_and_resent_while_the_watch_runs(rig, inbox, config):
    inbox.answer = lambda _: 404
    rig.start(config)
    rig.fire(incident(0), incident(1))
    state = "--state", rig.state.folder
    assert "HTTP 404 Not Found" in percept("outbox", *state).stdout
    inbox.answer = lambda _: 200
    percept("outbox", "inc_1", "--discard", *state)
    rig.wait(0)
    assert json.loads(percept("outbox", "--resend", "--json", *state).stdout) == {"resend": 1}
    rig.wait(0)
    assert inbox.ids == ["inc_0", "inc_1", "inc_0"]
    assert (rig.entries, rig.dispatcher.problems()) == ([], [])


def test_messages_of_a_removed_channel_wait_and_can_be_moved(rig, inbox, inboxes, config):
    other = inboxes()
    rig.start(config)
    rig.store(incident(0))
    rig.dispatcher.reconfigure(config_of([{"webhook": other.url, "name": "new"}]))
    rig.wait(0)
    assert "--to" in percept("outbox", "--resend", "--state", rig.state.folder, status=2).stderr
    percept("outbox", "--resend", "--to", "new", "--state", rig.state.folder)
    rig.wait(0)
    assert (inbox.ids, other.ids) == ([], ["inc_0"])


def test_a_corrected_url_gets_the_backlog_and_a_bad_config_changes_nothing(rig, inbox, inboxes, config):
    inbox.answer, other = lambda _: 500, inboxes()
    rig.start(config)
    rig.fire(incident(0))
    rig.dispatcher.reconfigure(config_of([{"webhook": other.url, "name": "hook"}]))
    with pytest.raises(InputError, match="ca_file"):
        rig.dispatcher.reconfigure(
            config_of([{"webhook": inbox.url, "name": "hook", "ca_file": "absent.pem"}])
        )
    rig.fire(incident(1))
    assert other.ids == ["inc_0", "inc_1"]


def test_alarms_go_out_once_when_the_database_cannot_be_written(rig, inbox):
    rig.start(config_of([{"webhook": inbox.url}], attention={"per_minute": 2}))
    rig.store(incident(0))
    rig.writable(False)
    with pytest.raises(StoreError):
        rig.store(incident(1))
    for _ in range(3):
        rig.dispatcher.enqueue_in_memory([incident(1), incident(2)])
        rig.wait(60)
    rig.writable(True)
    rig.fire(incident(1), incident(2))
    rig.wait(HOUR)
    assert inbox.ids[:2] == ["inc_0", "inc_1"]
    assert [each["id"] for each in inbox.digests[0]["incidents"]] == ["inc_2"]
    assert (len(inbox.ids), rig.entries, rig.report.channels[0].delivered) == (3, [], 3)


def test_what_waited_in_memory_is_durable_as_soon_as_its_incident_is(rig, inbox):
    config = config_of([{"webhook": inbox.url}], attention={"per_minute": 1})
    inbox.answer = lambda _: 503
    rig.start(config)
    rig.writable(False)
    rig.dispatcher.enqueue_in_memory([incident(0), incident(1)])
    rig.wait(1)
    rig.writable(True)
    rig.store(incident(0), incident(1))
    inbox.answer = lambda _: 200
    rig.start(config).pump()
    assert inbox.ids[:2] == ["inc_0", "inc_0"]
    assert [digest["count"] for digest in inbox.digests] == [1]


def test_arming_from_the_command_line(rig):
    state = "--state", rig.state.folder
    for words, mode in (["snooze", "30", "minutes"], "snoozed"), (["disarm"], "disarmed"), (["arm"], "armed"):
        assert json.loads(percept(*words, "--json", *state).stdout)["mode"] == rig.report.mode == mode
    assert "not a duration" in percept("snooze", "soon", *state, status=2).stderr


def test_a_damaged_site_database_stops_no_alarm(rig, inbox, config):
    (rig.state.folder / "site.db").write_bytes(b"nonsense" * 100)
    rig.start(config)
    rig.fire(incident(0))
    assert inbox.ids == ["inc_0"]
    assert "stays armed" in rig.dispatcher.problems()[0]


def test_an_idle_dispatcher_does_not_need_the_write_lock(rig, config):
    rig.start(config).pump()
    statements = []
    with rig.ledger.database.connection() as db:
        db.set_trace_callback(statements.append)
    rig.wait(1)
    assert statements and all(each.startswith("SELECT") for each in statements)


def test_a_channel_that_returns_after_a_reload_is_told_the_current_mode(rig, config, monkeypatch):
    rig.start(config).pump()
    rig.dispatcher.reconfigure(config_of([]))
    rig.arm(False)
    told = []
    monkeypatch.setattr(Sender, "set_mode", lambda _, mode: told.append(mode))
    rig.dispatcher.reconfigure(config)
    assert told == ["disarmed"]
