"""No failure to print or log stops a watch."""

import os
import subprocess
import threading
from pathlib import Path

import httpx
import pytest

from percept.cli import background
from percept.doctor.examination import examine
from percept.store import status
from percept.store.history import History
from percept.store.state import State
from tests.runtime.piped import receiver, write_config
from tests.sources.live.rig import free_port, until
from tests.support import PERCEPT, actor, as_line, observations

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 30, 10)]
LINES = "".join(map(as_line, observations(WALKERS, 30))).encode()


def watch(folder, *flags, **streams):
    command = [*PERCEPT, "watch", folder / "watch.yaml", "--state", folder, *flags]
    return subprocess.Popen(command, stdin=subprocess.PIPE, **streams)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_with_output_and_log_on_a_full_disk_all_alarms_go_out_and_it_says_so(tmp_path, monkeypatch):
    port, state = free_port(), State(tmp_path)
    with receiver() as (url, bodies), Path("/dev/full").open("w") as full:
        write_config(tmp_path, notify=[{"webhook": url}])
        with watch(tmp_path, "--metrics", str(port), stdout=full, stderr=full) as process:
            process.stdin.write(LINES)
            process.stdin.flush()
            assert len({bodies.get(timeout=30)["data"]["id"] for _ in WALKERS}) == 3
            until(lambda: len(status.read_status(state, watched=True).problems) == 2)
            health = httpx.get(f"http://127.0.0.1:{port}/healthz")
            assert health.status_code == 503
            assert "the output cannot be written: No space left" in health.text
            faults = [each.message for each in examine(state).findings if each.level == "fault"]
            assert [each.split(" cannot")[0] for each in faults] == ["the output", "the log"]
            monkeypatch.setattr(status, "SILENT_AFTER", -1.0)
            assert "no word from the watch" in status.read_status(state, watched=True).problems[0]
    assert process.returncode == 1
    assert not status.read_status(state, watched=state.is_watched()).problems


def test_a_reader_that_has_gone_stops_nothing(tmp_path):
    write_config(tmp_path)
    reading, writing = os.pipe()
    os.close(reading)
    with watch(tmp_path, stdout=writing, stderr=subprocess.PIPE) as process:
        os.close(writing)
        _, errors = process.communicate(LINES)
    assert (process.returncode, errors.count(b"Broken pipe")) == (141, 1)
    with History(State(tmp_path)) as history:
        assert len(list(history.incidents())) == 3


def test_lines_that_nobody_reads_are_dropped_and_counted_until_the_reader_is_back(monkeypatch):
    monkeypatch.setattr(background, "MAX_WAITING", 2)
    output, printed = background.BackgroundOutput("the output"), []
    blocked, reader_is_back = threading.Event(), threading.Event()
    output.put(lambda: (blocked.set(), reader_is_back.wait()))
    blocked.wait()
    for number in range(5):
        output.put(lambda number=number: printed.append(number), 0.01)
    assert output.problems() == ["the output cannot be written: nothing reads it (3 lines)"]
    reader_is_back.set()
    output.close()
    assert (printed, output.lost, output.problems()) == ([0, 1], 3, [])
