import json
import subprocess
from contextlib import suppress

import pytest

from tests.runtime.piped import Piped, receiver, write_config
from tests.support import actor, funnel_of, json_lines, percept

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 60, 10)]


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("a small file system can only be mounted by root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_alarms_go_out_on_a_full_disk_and_are_stored_once_there_is_room(tmp_path, disk):
    state = disk / "state"
    with receiver() as (url, bodies):
        write_config(tmp_path, notify=[{"webhook": url}])
        with Piped(tmp_path, state) as watch:
            watch.feed(WALKERS, 0, 10)
            printed = [watch.incident()]
            delivered = [bodies.get(timeout=30)]
            fill(disk)
            watch.feed(WALKERS, 10, 40)
            printed += [watch.incident() for _ in range(3)]
            delivered += [bodies.get(timeout=30) for _ in range(3)]
            watch.logs("Alarms still go out")
            (disk / "filler").unlink()
            watch.logs("can be written again")
            watch.feed(WALKERS, 40, 50)
            printed += watch.finish()
        delivered += bodies.queue

    assert len(printed) == 5
    assert sorted(body["data"]["id"] for body in delivered) == sorted(i["id"] for i in printed)
    assert json_lines(percept("incidents", "--state", state, "--json")) == printed
    assert (funnel_of(state)["came"]["seen"], funnel_of(state)["came"]["fired"]) == (250, 5)
    lost = json.loads(
        percept("evidence", printed[2]["evidence"][0], "--state", state, "--json", status=1).stdout
    )
    assert lost["failure"] == "unavailable"
    assert "full" in lost["detail"]
    percept("evidence", printed[4]["evidence"][0], "--state", state)


def test_a_watch_starts_on_a_disk_that_filled_up_while_it_was_down(tmp_path, disk):
    write_config(tmp_path)
    for start in 0, 10:
        with Piped(tmp_path, disk / "state") as watch:
            watch.feed(WALKERS, start, start + 10)
            assert len(watch.finish()) == 1
        fill(disk)
