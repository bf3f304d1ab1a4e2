"""The memory's commands read and show times by the config's `timezone`, whatever the machine's is."""

import json
import os

import pytest

from percept.store.history import History
from percept.store.state import State
from tests.support import actor, json_lines, percept, write_watch

START = "2026-03-01T16:00:00Z"
"""That is 01:00 on 2 March in Tokyo, and 10:00 on 1 March on the machine."""
MACHINE = os.environ | {"TZ": "America/Chicago"}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    config = write_watch(folder, [actor((1, 0.1), (9, 0.9))], 20, timezone="Asia/Tokyo")
    percept("watch", config, "--state", folder / "state", "--start", START, env=MACHINE)
    return folder / "state"


@pytest.fixture
def command(state):
    return lambda *words: percept("memory", *words, "--state", state, env=MACHINE)


@pytest.mark.parametrize("words", [("facts", "person-1"), ("search", "person")], ids=" ".join)
def test_lists_read_and_show_the_sites_clock(command, words):
    found = command(*words, "--since", "2026-03-02 00:59", "--until", "2026-03-02 01:01").stdout
    assert "2026-03-02 01:00:0" in found
    assert not command(*words, "--since", "2026-03-01 09:59", "--until", "2026-03-01 10:01").stdout


def test_an_asserted_time_is_the_sites(command):
    command("assert", "van", "at", "drive", "--since", "2026-03-02 09:30")
    (fact,) = json_lines(command("facts", "van", "--as-of", "2026-03-02 09:31", "--json"))
    assert fact["since"] == "2026-03-02T00:30:00.000Z"
    assert not command("facts", "van", "--as-of", "2026-03-02 09:29").stdout


def test_coverage_names_blind_periods_by_the_sites_clock(command):
    text = command("coverage", "--since", "2026-03-02 00:30", "--until", "2026-03-02 01:30").stdout
    assert text.startswith("2026-03-02 00:30:00 to 2026-03-02 01:30:00")
    assert "blind 00:30\N{EN DASH}01:00, 01:00\N{EN DASH}01:30" in text


def test_a_digest_is_of_the_sites_day(command):
    (digest,) = json.loads(command("consolidate", "--json").stdout)["digests"]
    assert (digest["details"]["date"], digest["since"]) == ("2026-03-02", "2026-03-01T15:00:00.000Z")


def test_a_rules_date_is_the_sites(command, tmp_path):
    (tmp_path / "dogs.md").write_text("# No dogs\n\nStatus: accepted\n\nDate: 2026-02-01\n")
    command("rules", tmp_path / "dogs.md")
    (rule,) = json_lines(command("facts", "--predicate", "rule", "--json"))
    assert rule["since"] == "2026-01-31T15:00:00.000Z"


def test_surprise_is_learnt_by_the_sites_hours(state):
    with History(State.at(state)) as history:
        ((snapshot,),) = history._db.execute("SELECT body FROM habits").fetchall()
    _, _, two_hour_steps, _ = json.loads(snapshot)["traits"]
    assert list(two_hour_steps["overall"]) == ["0"]
