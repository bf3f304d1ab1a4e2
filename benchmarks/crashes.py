"""Kills the watch at random moments, beside a flaky webhook receiver, and counts what is lost or repeated.

    python benchmarks/crashes.py [--kills N]

Half of the kills hit a recording, which is run again. The others hit a stream on stdin, whose sender starts
again a little before the watch's last heartbeat. Both are compared with a run that nothing disturbed.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import street

from percept.store.history import History
from percept.store.state import State

LINES = list(street.lines(4000, every=14, rate=5))


class Flaky(BaseHTTPRequestHandler):
    """Refuses a fifth of all requests, and acts on another fifth without answering."""

    rng, ids, alarms, requests = random.Random(1), set(), Counter(), Counter()

    def do_POST(self) -> None:
        length, draw = int(self.headers.get("content-length", 0)), self.rng.random()
        body = self.rfile.read(length)
        if len(body) < length or not length:
            return
        self.requests["all"] += 1
        if draw >= 0.2:
            # As any receiver should, it raises one alarm for each webhook-id.
            key = self.path, self.headers["webhook-id"]
            if key in self.ids:
                self.requests["repeated"] += 1
            else:
                self.ids.add(key)
                self.alarms[self.path, *event_key(json.loads(body)["data"])] += 1
        if not 0.2 <= draw < 0.4:
            with suppress(OSError):
                self.send_response(503 if draw < 0.2 else 204)
                self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def event_key(incident: dict) -> tuple[str, int]:
    """What happened, whatever its id: the goal, and which walker it was."""
    return incident["goal"], int((incident["t"] - street.EPOCH) // 14)


def send(process: subprocess.Popen, after: float) -> None:
    with suppress(OSError), process.stdin:
        process.stdin.writelines(line.encode() for t, line in LINES if t > after)


def watch(folder: Path, kill_after: float | None) -> bool:
    """Returns whether it was killed before its end."""
    with History(State(folder / "state")) as history:
        after = max((camera.t for camera in history.cameras()), default=0) - 20
    command = [sys.executable, "-m", "percept", "watch", folder / "watch.yaml", "--state", folder / "state"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log)
    threading.Thread(target=send, args=(process, after), daemon=True).start()
    try:
        if process.wait(kill_after):
            sys.exit(f"the watch failed with status {process.returncode}: {(folder / 'log').read_text()}")
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return True
    return False


def prepare(folder: Path, piped: bool, notify: list) -> Path:
    folder.mkdir()
    (folder / "detections.jsonl").write_text("".join(line for _, line in LINES))
    camera = street.CAMERA | {"source": "-" if piped else "detections.jsonl"}
    (folder / "watch.yaml").write_text(
        json.dumps({"cameras": {"cam": camera}, "goals": street.GOALS, "notify": notify})
    )
    return folder


def stored(folder: Path) -> Counter:
    with History(State(folder / "state")) as history:
        return Counter(event_key(incident.to_json()) for incident in history.incidents())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    wanted, rng, tally = parser.parse_args().kills, random.Random(2), Counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        began = time.monotonic()
        watch(undisturbed := prepare(Path(scratch, "undisturbed"), False, []), None)
        expected, longest = stored(undisturbed), min((time.monotonic() - began) / 2, 3.0)
        while tally["kills"] < wanted:
            tally["runs"] += 1
            path, kills = f"/{tally['runs']}", min(wanted - tally["kills"], 10)
            hook = {"webhook": f"http://127.0.0.1:{server.server_port}{path}"}
            folder = prepare(Path(scratch + path), tally["runs"] % 2 == 0, [hook])
            tally["kills"] += sum(watch(folder, rng.uniform(0.2, max(longest, 1.5))) for _ in range(kills))
            for _ in range(10):
                watch(folder, None)
                alarms = Counter({key[1:]: n for key, n in Flaky.alarms.items() if key[0] == path})
                if not expected - alarms:
                    break
            tally["incidents"] += expected.total()
            tally["lost from the store"] += (expected - stored(folder)).total()
            tally["stored twice"] += (stored(folder) - expected).total()
            tally["never delivered"] += (expected - alarms).total()
            tally["second alarms"] += (alarms - expected).total()
        server.shutdown()
    print(", ".join(f"{name}: {number}" for name, number in tally.items()))
    print(f"requests: {Flaky.requests['all']}, of which repeated a known id: {Flaky.requests['repeated']}")


if __name__ == "__main__":
    main()
