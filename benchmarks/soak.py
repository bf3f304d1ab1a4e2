"""Memory, threads and file handles of `percept watch` over real minutes of RTSP with outages.

Run `python benchmarks/soak.py VIDEO`. It needs Linux, and `mediamtx` on the PATH. Four cameras are watched:
H.264 over TCP, H.265 over UDP, a sub-stream with a main stream, and a path that never exists. In each round
the server is away for a while: in turn killed, and suspended so that its sockets stay open but silent.
"""

from __future__ import annotations

import argparse
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.sources.live.rig import MISSING, Publisher, Server, Watcher, encode

MOST_GROWTH = 1.1


def config_for(server: Server) -> dict[str, object]:
    cameras = {
        "tcp": {"source": server.url("small")},
        "udp": {"source": server.url("hevc"), "transport": "udp"},
        "both": {"source": server.url("small"), "main_stream": server.url("large")},
        "absent": {"source": server.url("absent")},
    }
    return {"cameras": cameras, "goals": {"thing": {"when": "appears"}}, "evidence": {"max_size": "20MB"}}


def outage(server: Server, seconds: float, *, killed: bool) -> None:
    if killed:
        server.kill()
        time.sleep(seconds)
        server.start()
    else:
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        server.process.send_signal(signal.SIGCONT)


def steady_usage(watcher: Watcher, seconds: float) -> tuple[float, ...]:
    """The median usage over the second half of this time, when the cameras are back."""
    time.sleep(seconds / 2)
    samples = []
    for _ in range(20):
        time.sleep(seconds / 40)
        samples.append(watcher.usage())
    return tuple(map(median, zip(*samples, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="footage to play in a loop")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    if MISSING:
        sys.exit(MISSING)
    length, rounds = options.minutes * 60 / options.rounds, []
    streams = {
        "small": encode(options.video, frames=200, rate=10, gop=20),
        "hevc": encode(options.video, frames=200, rate=10, gop=20, codec="hevc"),
        "large": encode(options.video, frames=200, rate=10, gop=20, size=(768, 576)),
    }
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server(folder))
        for path, footage in streams.items():
            stack.enter_context(Publisher(server.url(path), footage))
        with Watcher(folder, config_for(server)) as watcher:
            print("minute  outage     RSS MB  threads  handles  incidents  connections", flush=True)
            for number in range(options.rounds):
                time.sleep(length / 4)
                outage(server, length / 4, killed=number % 2 == 0)
                _, megabytes, threads, handles = steady_usage(watcher, length / 2)
                rounds.append((megabytes, threads, handles))
                print(
                    f"{(number + 1) * length / 60:6.1f}  {('killed', 'suspended')[number % 2]:9}"
                    f"  {megabytes:6.1f}  {threads:7.0f}  {handles:7.0f}  {len(watcher.incidents()):9}"
                    f"  {watcher.log().count(': connected,'):11}",
                    flush=True,
                )
        print("incidents:", dict(Counter(f"{one['camera']}/{one['goal']}" for one in watcher.incidents())))
        for row in watcher.funnel("thing"):
            print(f"{row['camera']}: seen {row['seen']}, dropped {row['dropped']}")
        print("exit status:", watcher.process.returncode)
    early, last = rounds[min(1, len(rounds) - 1)], rounds[-1]
    if last[0] > MOST_GROWTH * early[0] or last[1] > early[1] + 2 or last[2] > early[2] + 3:
        sys.exit("usage grew between the second round and the last")


if __name__ == "__main__":
    main()
