"""Stores a release's state, trace and dump in fixtures/release/VERSION: python -m tests.release.make.

Run it once for each release that changes a stored format. What earlier releases stored is never made again.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.judge.fake import FakeJudge
from tests.support import MIDDLE, actor, as_line, json_lines, observations, percept

FIXTURES = Path(__file__).parents[2] / "fixtures"
START = "2026-03-01T08:00:00Z"
PARKED = actor((0, 0.1), (4, 0.5), (9000, 0.5), label="car", y=0.4, size=(0.12, 0.12))
GOALS = {
    "came": {"when": "enters", "zone": "middle", "camera": "yard"},
    "stays": {"when": "dwells", "zone": "middle", "for": "2m", "unless": "ours", "camera": "yard"},
}
YARD = {"source": "-", "zones": {"middle": MIDDLE}}
FOREVER = {"keep_for": "36500d", "episode_budget": "60kB"}
LISTS = (
    ("incidents",),
    ("episodes",),
    ("questions",),
    ("claims",),
    ("mode",),
    ("counts", "--by", "day", "--since", "2026-03-01T00:00Z", "--until", "2026-03-02T00:00Z"),
    ("memory", "facts"),
    ("memory", "alias"),
    ("memory", "bundles"),
    ("memory", "calibration"),
)


def lines(actors, since, until):
    return "".join(map(as_line, observations(actors, until, since)))


def watch(work, state, trace):
    """A recording with pictures and a question, and a stream with a checkpoint. Nobody takes the webhook."""
    percept("demo", "--state", work / "demo")
    with FakeJudge(lambda call: "it is hard to say") as judge:
        config = {
            "cameras": {"garden": {"source": str(next((work / "demo/demo").glob("*.mp4")))}, "yard": YARD},
            "goals": GOALS
            | {"new": {"when": "appears", "camera": "garden", "unless": "ours"}}
            | {"gate": {"when": "ask", "question": "Is the gate open?", "camera": "garden"}},
            "evidence": FOREVER,
            "judge": {"url": judge.url, "model": "scripted"},
            "notify": [{"webhook": "http://127.0.0.1:9/hook"}],
        }
        (work / "watch.yaml").write_text(json.dumps(config))
        words = "watch", work / "watch.yaml", "--state", state, "--start", START, "--record", trace, "--json"
        return json_lines(percept(*words, input=lines([PARKED, actor((6, 0.05), (16, 0.98))], 0, 30)))


def fill_memory(state, incidents):
    def memory(*words):
        return json_lines(percept("memory", *words, "--state", state, "--json", cwd=FIXTURES / "memory"))

    alarm = next(each for each in incidents if each["camera"] == "garden")
    memory("assert", "car-1", "is", "ours", "--actor", "sam", "--camera", "yard")
    (owner,) = memory("assert", "van", "owner", "sam", "--actor", "sam", "--cite", alarm["id"])
    memory("assert", "van", "owner", "lee", "--actor", "agent:helper")
    memory("assert", "van", "colour", "white", "--actor", "sam")
    memory("promote", "x/colour")
    memory("alias", "the Transit", "van", "--actor", "sam")
    memory("bundle", "van", owner["id"], "--supports", alarm["id"], "--floor", "0.01")
    memory("mark", alarm["id"], "false-alarm", "--because", "the flag by the gate")
    memory("search", "car")
    memory("consolidate", "--calls", "0")
    memory("maintenance", "--derive")
    percept("evidence", alarm["id"], "--pin", "--state", state)
    percept("disarm", "--state", state)
    percept("mode", "home", "--state", state)
    claimed = [each for each in incidents if each["goal"] == "new"][-1]
    percept("claim", claimed["id"], "--name", "Sam", "--state", state)
    percept("find", "--like", claimed["id"], "--state", state)


def contents(state):
    """All that a user can list, by command."""
    env = os.environ | {"TZ": "UTC"}  # Days are counted in the machine's time zone.
    found = {
        " ".join(words): json_lines(percept(*words, "--state", state, "--json", env=env)) for words in LISTS
    }
    handles = [handle for episode in found["episodes"] for handle in episode["evidence"].values()]
    return found | {"handles": handles}


def main():
    target = FIXTURES / "release" / version("percept-watch")
    if target.exists():
        sys.exit(f"{target} exists, and what a release stored must stay as it is")
    work = Path(tempfile.gettempdir(), "percept-release")
    work.mkdir()
    os.environ["LOGNAME"] = "sam"  # The actor of a command that takes none.
    try:
        (made := work / "made").mkdir()
        fill_memory(work / "state", watch(work, work / "state", made / "watch.trace"))
        percept("memory", "dump", made / "memory.jsonl", "--state", work / "state")
        percept("backup", made / "state", "--state", work / "state")
        for private in *made.glob("state/*.key"), made / "state/previews/config":
            private.unlink()
        for database in made.rglob("*.db"):
            with closing(sqlite3.connect(database)) as db:
                db.execute("VACUUM")
        shutil.copytree(made / "state", work / "copy")
        (made / "expected.json").write_text(json.dumps(contents(work / "copy"), indent=1) + "\n")
        shutil.copytree(made, target)
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    main()
