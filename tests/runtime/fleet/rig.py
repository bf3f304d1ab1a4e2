"""A real Ray cluster of several nodes on loopback, and watches that run on it.

with Cluster() as cluster:
    cluster.add("north", cores=1)
    percept("watch", config, "--cluster", cluster.address, env=cluster.environment)
    cluster.kill("north")
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

from percept.runtime.fleet.ray.startup import private_settings, short_folder
from tests.sources.live.rig import until
from tests.support import PERCEPT

ROOT = Path(__file__).parents[3]
RUN_NODE = """
import json, pathlib, sys
from percept.runtime.fleet.ray.head import run_node
run_node(pathlib.Path(sys.argv[1]), **json.loads(sys.argv[2]))
"""


def _stat(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def alive(pid):
    return bool(stat := _stat(pid)) and stat[0] != "Z"


def descendants(pid):
    parents = {int(p.name): stat[1] for p in Path("/proc").glob("[0-9]*") if (stat := _stat(p.name))}
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if int(parent) == each]
    return [each for each in found[1:] if alive(each)]


def title(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    return ""


class Cluster:
    """A cluster whose head has no cores, so it runs no cameras."""

    def __enter__(self):
        self.folder, self._nodes, self.address = short_folder(), {}, None
        # Task events are on, as on a cluster that `ray start` made, so that a leak into them would show.
        self.environment = os.environ | private_settings(self.folder) | {"RAY_USAGE_STATS_ENABLED": "0"}
        del self.environment["RAY_task_events_report_interval_ms"]
        health = {"initial_delay_ms": 0, "period_ms": 1000, "timeout_ms": 5000, "failure_threshold": 3}
        self.environment |= {f"RAY_health_check_{key}": str(value) for key, value in health.items()}
        self.address = self.add("head", cores=0)
        return self

    def __exit__(self, *_):
        for name in list(self._nodes):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name, cores=1, environment=None, **options):
        options |= {"node_name": name, "num_cpus": cores, "gcs_address": self.address}
        # Nodes that start at the same moment would choose the same sockets.
        for part in ("raylet", "plasma_store"):
            options[f"{part}_socket_name"] = str(self.folder / f"{part}-{uuid.uuid4().hex[:8]}")
        with (self.folder / f"{name}.log").open("wb") as log:
            self._nodes[name] = subprocess.Popen(
                [sys.executable, "-c", RUN_NODE, self.folder, json.dumps(options)],
                env=self.environment | (environment or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def wait_for(self, name):
        address = self._nodes[name].stdout.readline().strip()
        assert address, (self.folder / f"{name}.log").read_text()
        return address

    def add(self, name, **options):
        self.start(name, **options)
        return self.wait_for(name)

    def kill(self, name):
        """Kills a node as a power cut would. It does nothing if the node is gone already."""
        if node := self._nodes.pop(name, None):
            for pid in [*descendants(node.pid), node.pid]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            node.communicate()

    def actors(self, kind):
        """Returns the process ids of that class's actors, each with its node's name."""
        return {
            pid: name
            for name, node in self._nodes.items()
            for pid in descendants(node.pid)
            if title(pid).startswith(f"ray::{kind}")
        }

    def script(self, code, *words):
        """Runs Python with the address and the words as its arguments. Returns the JSON that it prints."""
        command = [sys.executable, "-c", code, self.address, *map(str, words)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, cwd=ROOT)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


class WatchProcess:
    """`percept watch --cluster` in a process group of its own, as a terminal would start it."""

    def __init__(self, config, state, address, environment=None):
        self._out, self._log = state.with_suffix(".out"), state.with_suffix(".log")
        with self._out.open("wb") as out, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*PERCEPT, "watch", config, "--state", state, "--json", "--cluster", address],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            print(self.log())

    def log(self):
        return self._log.read_text()

    def incidents(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def until(self, condition, seconds=60):
        def holds():
            ended, result = self.process.poll() is not None, condition()
            assert result or not ended, "the watch ended"
            return result

        return until(holds, seconds)
