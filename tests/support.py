"""Scripted detections, and ways to run them through the core and the command."""

import json
import subprocess
from itertools import cycle, pairwise

from percept.common.threads import thread_limits
from percept.core.core import Core
from percept.core.inputs import Detection, Observation
from percept.core.plan import CameraPlan, GoalPlan
from percept.core.records import Fired, Refused
from tests.launcher import PERCEPT, Launcher

MIDDLE = ((0.4, 0.0), (0.6, 0.0), (0.6, 1.0), (0.4, 1.0))
# Two, so that one command and the next have different hash seeds, as they do in real life.
_launchers = cycle([Launcher(thread_limits), Launcher(thread_limits)])


def actor(*waypoints, label="person", y=0.7, size=(0.05, 0.2), score=0.9, embedding=None, hidden=()):
    """A function from t to a detection or None, for something that moves through (t, x) waypoints."""

    def at(t):
        if any(start <= t < end for start, end in hidden):
            return None
        for (t0, x0), (t1, x1) in pairwise(waypoints):
            if t0 <= t <= t1:
                x = x0 + (x1 - x0) * (t - t0) / (t1 - t0)
                return Detection(label, score, (x - size[0] / 2, y - size[1], x + size[0] / 2, y), embedding)
        return None

    return at


def observations(actors, until, start=0, fps=5):
    for frame in range(round(start * fps), round(until * fps)):
        t = frame / fps
        yield Observation(t, tuple(found for at in actors if (found := at(t))))


def core_for(when, zones=None, **keys):
    return Core("run", CameraPlan("cam", (GoalPlan("goal", when, **keys),), zones or {}))


def run(core, inputs):
    return [record for given in inputs for record in core.step(given)]


def fired(records):
    return [record.incident for record in records if isinstance(record, Fired)]


def refusals(records):
    return [record.reason for record in records if isinstance(record, Refused)]


def as_line(observation):
    found = [{"label": d.label, "score": d.score, "box": d.box} for d in observation.detections]
    return json.dumps({"t": observation.t, "detections": found}) + "\n"


def write_watch(folder, actors, until, goals=None, **more):
    """A detections file and a config for it, with a zone `middle`. Returns the config's path."""
    (folder / "boxes.jsonl").write_text("".join(map(as_line, observations(actors, until))))
    config = {
        "cameras": {"cam": {"source": "boxes.jsonl", "zones": {"middle": MIDDLE}}},
        "goals": goals or {"came": {"when": "enters", "zone": "middle"}},
    }
    (folder / "watch.yaml").write_text(json.dumps(config | more))
    return folder / "watch.yaml"


def percept(*words, status=0, command=PERCEPT, **options):
    if command is PERCEPT and options.keys() <= {"cwd", "env"}:
        done = next(_launchers).run(words, **options)
    else:
        done = subprocess.run([*command, *map(str, words)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def funnel_of(state):
    done = next(_launchers).run(["doctor", "--state", state, "--json"])
    return {row["goal"]: row for row in json.loads(done.stdout)["funnel"]}
