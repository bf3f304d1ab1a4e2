"""Commands, tools and reports read and show the site's time, on a machine that is in another time zone."""

import json
import os
import re
import subprocess
import time
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from tests.mcp.test_server import connected
from tests.support import PERCEPT, actor, as_line, json_lines, observations, percept, write_watch

SITE = ZoneInfo("Asia/Tokyo")
MACHINE = os.environ | {"TZ": "Pacific/Honolulu"}
"""Its clock is 19 hours behind, and so reads 14:30 of the day before."""
ARRIVAL = (datetime.now(SITE) - timedelta(days=3)).replace(hour=9, minute=30, second=0, microsecond=0)
DAY = f"{ARRIVAL:%Y-%m-%d}"


def run(*words, **options):
    return percept(*words, env=MACHINE, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Somebody crosses the zone at 09:30 on the site's clock. The config file is gone afterwards."""
    folder, t = tmp_path_factory.mktemp("tokyo"), int(ARRIVAL.timestamp())
    config = write_watch(folder, [], 1, timezone=SITE.key)
    seen = observations([actor((t, 0.1), (t + 20, 0.9))], t + 120, start=t - 60)
    (source,) = folder.glob("*.jsonl")
    source.write_text("".join(map(as_line, seen)))
    state, trace = folder / "state", folder / "run.trace"
    printed = run("watch", config, "--state", state, "--record", trace).stdout
    config.unlink()
    (incident,) = json_lines(run("incidents", "--json", "--state", state))
    return SimpleNamespace(state=state, trace=trace, printed=printed, incident=incident)


def shows_the_sites_time(text):
    return "09:30" in text and not re.search(r"(?<![\d:T])(14|00):[23]\d", text)


def test_the_watch_and_a_replay_print_it(site):
    assert site.printed.startswith(f"{DAY} 09:30:0")
    assert run("replay", site.trace).stdout.startswith(f"{DAY} 09:30:0")


@pytest.mark.parametrize(
    "words",
    [
        ["incidents"],
        ["episodes"],
        ["memory", "facts", "person-1"],
        ["memory", "search", "person"],
        ["memory", "coverage"],
    ],
)
def test_listings_read_and_show_it(site, words):
    done = run(*words, "--since", f"{DAY} 09:30", "--until", f"{DAY} 9:31am", "--state", site.state)
    assert shows_the_sites_time(done.stdout), done.stdout


def test_counts_and_the_doctor_read_it(site):
    flags = "--since", f"{DAY} 09:30", "--until", f"{DAY} 09:31", "--json", "--state", site.state
    (row,) = json_lines(run("counts", *flags))
    assert (row["start"], row["counts"]) == (f"{DAY}T09:00:00+09:00", {"came": 1})
    done = subprocess.run([*PERCEPT, "doctor", *flags], capture_output=True, text=True, env=MACHINE)
    assert [row["fired"] for row in json.loads(done.stdout)["funnel"] if row["goal"] == "came"] == [1]
    assert "JST" in done.stdout and "HST" not in done.stdout


def test_why_reads_and_shows_it(site):
    for words in (
        (site.incident["id"], "--state", site.state),
        (DAY, "09:30", "--state", site.state),
        ("09:30", "--trace", site.trace),
    ):
        text = run("why", *words).stdout
        assert "Fired" in text and shows_the_sites_time(text), text
    assert f"goes back to {DAY} 09:29" in run("why", DAY, "08:00", "--state", site.state, status=1).stdout


def test_a_question_is_about_the_sites_hour_and_day(site):
    def ask(question):
        return json.loads(run("memory", "ask", question, "--json", "--state", site.state).stdout)

    found = ask(f"did anyone come at 9:30 on {ARRIVAL.day} {ARRIVAL:%B}?")
    assert found["text"].startswith("Yes") and shows_the_sites_time(found["text"])
    assert ask(f"how many people came on {DAY}?")["count"] == 1


def test_a_note_is_dated_by_it(site, tmp_path):
    (tmp_path / "log.txt").write_text(f"{DAY} 09:30 The gate is locked.\n")
    run("memory", "notes", tmp_path / "log.txt", "--state", site.state)
    (fact,) = json_lines(run("memory", "facts", "gate", "--json", "--state", site.state))
    assert datetime.fromisoformat(fact["since"]) == ARRIVAL


def test_a_snooze_ends_by_it(site):
    shown = re.search(r"until (\S+ [\d:]+)", run("snooze", "1h", "--state", site.state).stdout)[1]
    assert datetime.fromisoformat(f"{shown}+09:00").timestamp() == pytest.approx(time.time() + 3600, abs=600)
    assert shown in run("outbox", "--state", site.state).stdout


def test_an_export_is_cut_by_it_and_carries_it(site, tmp_path):
    cut = tmp_path / "cut.trace"
    run("export", "--since", f"{DAY} 09:30", "--until", f"{DAY} 09:31", "--out", cut, "--state", site.state)
    assert run("replay", cut).stdout.startswith(f"{DAY} 09:30:0")


def test_labels_are_read_in_it(site, tmp_path):
    (tmp_path / "labels.csv").write_text(f"goal,at\ncame,{DAY} 09:30\n")
    assert (
        json.loads(run("eval", site.trace, "--labels", tmp_path / "labels.csv", "--json").stdout)["f1"] == 1
    )


def test_a_report_shows_it(site, tmp_path):
    for source in ("--state", site.state), (site.trace, "--state", tmp_path / "none"):
        run("view", *source, "--report", tmp_path / "report.html")
        assert f">{DAY} 09:30:0" in (tmp_path / "report.html").read_text()
        (tmp_path / "report.html").unlink()


def test_an_agent_reads_and_is_shown_it(site):
    # The server inherits no TZ, and runs in the machine's own zone.
    with connected(site.state) as agent:
        found = agent("incidents", since=f"{DAY} 09:30", until=f"{DAY} 09:31")
        assert site.incident["id"] in json.dumps(found)
        assert shows_the_sites_time(agent("why", at=f"{DAY} 09:30")["answer"])


def test_the_start_of_a_recording_is_read_in_it(tmp_path):
    config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 10, timezone=SITE.key)
    done = run("watch", config, "--start", "2026-03-01 09:30", "--json", "--state", tmp_path / "state")
    assert json_lines(done)[0]["at"].startswith("2026-03-01T00:30:0")


def test_the_state_follows_the_config_also_when_a_watch_adds_nothing(tmp_path):
    state = "--state", tmp_path / "state"
    for timezone, shown in ({}, "02-28 14:30"), ({"timezone": SITE.key}, "03-01 09:30"), ({}, "02-28 14:30"):
        config = write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 10, **timezone)
        run("watch", config, "--start", "2026-03-01T00:30Z", *state)
        assert f"2026-{shown}" in run("incidents", *state).stdout
