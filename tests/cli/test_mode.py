import json
import time

import pytest

from percept.common.times import rfc3339
from percept.config import parse_config
from percept.core.modes import ModeTracker
from percept.store.modes import ModeFile, WatchedModes, describe
from percept.store.state import State
from tests.runtime.piped import Piped, receiver, write_config
from tests.sources.live.rig import until
from tests.support import actor, funnel_of, json_lines, percept, write_watch

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in (0, 10)]
GOALS = {
    "came": {"when": "enters", "zone": "middle", "modes": "Away"},
    "prowler": {"when": "appears", "modes": ["night", "away"]},
}


def mode(state, *words):
    return json.loads(percept("mode", *words, "--state", state, "--json").stdout)


def test_a_recording_is_refused_in_the_mode_that_was_set_and_its_trace_replays_so(tmp_path):
    state, trace = tmp_path / "state", tmp_path / "run.trace"
    assert mode(state)["mode"] == "away" and not state.exists()
    assert mode(state, "NIGHT")["mode"] == "night"
    config = write_watch(tmp_path, WALKERS, until=20, goals=GOALS)
    fired = json_lines(percept("watch", config, "--state", state, "--record", trace, "--json"))
    assert [each["goal"] for each in fired] == ["prowler"] * 2
    assert funnel_of(state)["came"]["refusals"] == {"wrong_mode": 2}
    mode(state, "home")
    assert json_lines(percept("replay", trace, "--json")) == fired
    why = percept("why", "came", "4", "--state", state).stdout
    assert "the site's mode was 'night'" in why and "goals.came.modes" in why


def test_a_running_watch_follows_and_never_sends_what_it_refused(tmp_path):
    state = tmp_path / "state"
    with receiver() as (url, bodies):
        write_config(tmp_path, {"came": GOALS["came"], "any": "appears"}, notify=[{"webhook": url}])
        mode(state, "home")
        with Piped(tmp_path) as watch:
            watch.feed(WALKERS, 0, 10)
            until(lambda: any(row["refused"] for row in funnel_of(state).values()))
            mode(state, "away")
            watch.logs("The mode is away")
            watch.feed(WALKERS, 10, 20)
            watch.finish()
    sent = [(body["data"]["goal"], body["data"]["subject"]) for body in bodies.queue]
    assert sent == [("any", "person-1"), ("any", "person-2"), ("came", "person-2")]


def test_a_configs_own_modes_and_delay_are_known_without_it(tmp_path):
    state = tmp_path / "state"
    config = write_watch(tmp_path, [], until=1, modes=["open", "closed"], exit_delay={"closed": "2m"})
    assert "Choose from: home, away, night" in percept("mode", "open", "--state", state, status=2).stderr
    assert mode(state, "open", "--config", config)["modes"] == ["open", "closed"]
    config.unlink()
    leaving = mode(state, "closed")
    assert (leaving["mode"], leaving["next"]["mode"]) == ("open", "closed")
    modes = ModeFile(State(state)).read()
    assert [modes.at(time.time() + wait).mode for wait in (60, 121)] == ["open", "closed"]
    assert mode(state, "open")["next"] is None
    assert mode(state, "closed", "--delay", "0")["mode"] == "closed"


def rules(**keys):
    return parse_config({"cameras": {"a": "-"}, "timezone": "UTC", **keys}).mode_rules


def test_an_edit_of_the_schedule_waits_for_its_next_switch(tmp_path):
    now = 1772366400.0  # Noon.
    watched = WatchedModes(State(tmp_path), rules(), lambda: now)
    watched.choose("home", "test")
    now += 7200
    watched.adopt(rules(mode_schedule={"to": "night", "at": "13:00"}))
    assert [watched.current().at(now + wait).mode for wait in (0, 86400)] == ["home", "night"]
    watched.adopt(rules(modes="open, closed"))
    assert watched.current().at(now).mode == "open"


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"\xff{")])
def test_a_watch_puts_a_lost_mode_back(tmp_path, harm):
    watched = WatchedModes(State(tmp_path), rules())
    watched.choose("night", "test")
    harm(watched.file.path)
    watched.store()
    assert mode(tmp_path)["mode"] == "night"


@pytest.mark.parametrize(
    ("content", "status", "words"), [("{", 1, "damaged"), ('{"version": 9}', 2, "newer")]
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, content, status, words):
    (tmp_path / "mode.json").write_text(content)
    assert words in percept("mode", "--state", tmp_path, status=status).stderr
    percept("mode", "home", "--state", tmp_path, status=0 if words == "damaged" else 2)


def test_the_schedule_goes_on_while_a_choice_waits_for_its_delay(tmp_path):
    now = noon = 1772366400.0
    nights = rules(mode_schedule={"to": "night", "at": "23:00", "from": "home"})
    watched = WatchedModes(State(tmp_path), nights, lambda: now)
    watched.choose("home", "sam")
    now += 60
    watched.choose("away in 20h", "kim")
    modes, tracker = watched.current(), ModeTracker()
    assert [tracker.mode(modes, now + hours * 3600) for hours in (0, 12, 21)] == ["home", "night", "away"]
    shown = describe(modes, now)
    assert (shown["since"], shown["by"], shown["next"]["mode"]) == (rfc3339(noon), "sam", "away")


def test_a_clock_that_is_set_back_does_not_bring_back_the_mode_before(tmp_path):
    file = ModeFile(State(tmp_path))
    file.choose("home", "test")
    shown = describe(file.choose("away", "test"), time.time() - 3600)
    assert (shown["mode"], shown["delayed"]) == ("away", False)
