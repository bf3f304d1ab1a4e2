"""Watches on a real Ray cluster, whose nodes are processes on this machine."""

import json
import os
import signal
import sqlite3
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from itertools import pairwise

import av
import numpy as np
import pytest

from tests.runtime.fleet.rig import Cluster, WatchProcess, alive, title
from tests.sources.live.rig import MISSING, Publisher, Server, encode, until
from tests.sources.live.test_watching import RATE, drive
from tests.support import MIDDLE, actor, json_lines, percept, write_watch
from tests.vision.detectors.conftest import FAMILIES, RED, Finder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the rig reads /proc")
needs_cameras = pytest.mark.skipif(bool(MISSING), reason=str(MISSING))

POOL_USER = "from tests.runtime.fleet.pool_user import main; main()"
GOALS = "enters", "leaves"
PASSWORD = "s3cret-Pa55-of-the-yard"
RAYS_RECORDS = """
import json, sys, ray
from ray._private import state
from ray.experimental import internal_kv
ray.init(sys.argv[1], logging_level="CRITICAL")
tables = state.state._connect_and_get_accessor()
rows = [*tables.get_job_table(), *tables.get_worker_table(), *tables.get_task_events()]
rows += tables.get_actor_table(None, None)
for space in (None, "fun", "job", "cluster", "session", "dashboard", "usage_stats"):
    keys = internal_kv._internal_kv_list("", namespace=space)
    rows += [internal_kv._internal_kv_get(key, namespace=space) for key in keys]
print(json.dumps(repr(rows)))
"""


@pytest.fixture(scope="module")
def cluster():
    """`north` runs cameras. `rack` has no cores for them, and claims a GPU."""
    with Cluster() as cluster:
        cluster.start("north", labels={"site": "Gate"}, resources={"vlan7": 1})
        cluster.start("rack", cores=0, num_gpus=1)
        cluster.wait_for("north")
        cluster.wait_for("rack")
        yield cluster


@pytest.fixture
def south(cluster):
    """One more node for cameras, which a test may kill."""
    cluster.add("south")
    yield
    cluster.kill("south")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A model that labels the red object as a car."""
    name, colour, padding, outputs = FAMILIES["yolo"]
    finder = Finder(name, (320, 256), colour, padding)
    return finder.save(tmp_path_factory.mktemp("model") / "red.onnx", outputs(finder, 80, 2), {})


def write_config(folder, cameras, goals, **more):
    (folder / "fleet.yaml").write_text(json.dumps({"cameras": cameras, "goals": goals} | more))
    return folder / "fleet.yaml"


def query(state, sql):
    try:
        with closing(sqlite3.connect(f"file:{state}/watch.db?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()
    except sqlite3.OperationalError as error:
        if "unable to open" in str(error) or "no such table" in str(error):
            return []
        raise


def ids(incidents):
    return sorted(incident["id"] for incident in incidents)


def watch_on(cluster, config, state, **options):
    words = "watch", config, "--state", state, "--json", "--cluster", cluster.address
    return percept(*words, env=cluster.environment, **options)


def watch_alone(config, state):
    return json_lines(percept("watch", config, "--state", state, "--json"))


def red_cars(path, seconds):
    """Writes a lossless video, since the model wants its exact colour; a car crosses every 10 s."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream("ffv1", rate=5, width=480, height=360, pix_fmt="bgr0")
        for number in range(seconds * 5):
            image = np.full((360, 480, 3), (40, 160, 30), np.uint8)
            if 0 <= (x := (number % 50 - 15) * 14) < 400:
                image[180:240, x : x + 80] = RED
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        output.mux(stream.encode(None))
    return str(path)


def test_the_pool_sits_on_the_gpu_node_answers_as_a_local_one_and_outlives_a_writer(cluster, model):
    seen = cluster.script(POOL_USER, model, "first")
    assert list(seen["nodes"]) == ["north"]
    assert {"north", "127.0.0.1", "vlan7", "site=gate", "gate"} <= set(seen["nodes"]["north"])
    assert seen["at_first"] == []
    assert seen["same"] and seen["live_same"] and seen["same_after_death"]
    assert seen["refusal"] == "there is no such model"
    assert seen["seconds_for_five"] >= 0.4
    assert seen["answered"] <= 3
    assert list(cluster.actors("Replica").values()) == ["rack"]

    assert cluster.script(POOL_USER, model, "again") == {"found": 1, "reused": True}
    until(lambda: not cluster.actors("Replica"))


def test_detections_video_and_a_neural_detector_give_the_same_incidents(cluster, model, shared, tmp_path):
    write_watch(tmp_path, [actor((1, 0.1), (9, 0.9))], 12)
    cameras = {
        "lines": {"source": "boxes.jsonl"},
        "motion": {"source": str(shared / "data/clips/left-briefcase.avi"), "detector": "motion", "fps": 5},
        "neural": {"source": red_cars(tmp_path / "cars.mkv", 20), "detector": str(model)},
    }
    config = write_config(tmp_path, cameras, {"came": {"when": "appears"}})
    expected = watch_alone(config, tmp_path / "alone")
    assert {incident["camera"] for incident in expected} == set(cameras)
    with WatchProcess(config, tmp_path / "state", cluster.address, cluster.environment) as writer:
        assert list(writer.until(lambda: cluster.actors("Replica"), 150).values()) == ["rack"]
        assert writer.process.wait(120) == 0
    assert ids(writer.incidents()) == ids(expected)
    until(lambda: not cluster.actors("Replica") and not cluster.actors("CameraWorker"))


def test_recordings_come_out_whole_when_a_node_dies_with_its_worker_and_detector(
    cluster, south, model, tmp_path
):
    cameras = {
        name: {"source": red_cars(tmp_path / f"{name}.mkv", seconds), "detector": str(model)}
        for name, seconds in (("a", 50), ("b", 60))
    }
    config = write_config(
        tmp_path, cameras, {"came": {"when": "appears"}}, inference={"nodes": ["north", "south"]}
    )
    expected = watch_alone(config, tmp_path / "alone")
    with WatchProcess(config, tmp_path / "state", cluster.address, cluster.environment) as writer:
        writer.until(writer.incidents)
        assert "south" in cluster.actors("CameraWorker").values()
        cluster.kill("south")
        assert len(writer.incidents()) < len(expected)
        assert writer.process.wait(90) == 0
    assert ids(writer.incidents()) == ids(expected)


def test_wrong_nodes_are_named(cluster, model, tmp_path):
    camera = {"source": red_cars(tmp_path / "a.mkv", 1), "detector": str(model)}
    config = write_config(tmp_path, {"a": camera}, {"came": {"when": "appears"}}, inference={"nodes": "rak"})
    other = tmp_path / "old/percept_watch-0.0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: percept-watch\nVersion: 0.0.1\n")
    cluster.add("stale", environment={"PYTHONPATH": str(other.parent)})
    try:
        stderr = watch_on(cluster, config, tmp_path / "state", status=2).stderr
    finally:
        cluster.kill("stale")
    assert f"stale has Percept 0.0.1, not {version('percept-watch')}" in stderr
    assert "Did you mean 'rack'?" in stderr


@pytest.fixture
def yard(tmp_path):
    """A server, and `arrive(path, on_sent)`, which starts a camera there in which a car parks after 5 s."""
    parking = encode(drive(True), frames=120 * RATE, size=(320, 180), rate=RATE, gop=RATE)
    with Server(tmp_path) as server, ExitStack() as stack:
        yield (
            server,
            lambda path, sent: stack.enter_context(Publisher(server.url(path), parking, on_sent=sent)),
        )


def live_config(folder, server, **camera):
    camera |= {"source": server.url("yard"), "zones": {"drive": MIDDLE}}
    return write_config(folder, {"yard": camera}, {when: {"when": when, "zone": "drive"} for when in GOALS})


def watched_until(state):
    return max((until for (until,) in query(state, "SELECT until FROM watched")), default=0)


def goes_on(writer, state, seconds, since):
    writer.until(lambda: watched_until(state) > since + seconds)


def parked_once(state):
    return query(state, f"SELECT goal FROM incidents WHERE goal IN {GOALS}") == [("enters",)]


def overlaps(state):
    spans = query(state, "SELECT since, until FROM watched ORDER BY since")
    return [(first, second) for first, second in pairwise(spans) if second[0] < first[1]]


def blind_seconds(state, after):
    spans = query(state, f"SELECT since, until FROM blind WHERE until > {after}")
    return sum(until - max(since, after) for since, until in spans)


@needs_cameras
def test_a_parked_car_is_reported_once_through_a_dead_writer_a_frozen_worker_and_a_dead_node(
    cluster, yard, tmp_path
):
    (server, arrive), state = yard, tmp_path / "state"
    for name in ("east", "west"):
        cluster.start(name, labels={"reaches": "yard"})
    for name in ("east", "west"):
        cluster.wait_for(name)
    config = live_config(tmp_path, server, nodes="Reaches=Yard")

    with WatchProcess(config, state, cluster.address, cluster.environment) as writer:
        writer.until(lambda: "no such" in writer.log())
        parked = threading.Event()
        arrive("yard", lambda number: number > 8 * RATE and parked.set())
        writer.until(lambda: watched_until(state))
        workers = cluster.actors("CameraWorker")
        writer.process.kill()
    killed = watched_until(state)
    assert not parked_once(state)
    assert set(workers.values()) < {"east", "west"}
    assert parked.wait(30)

    with WatchProcess(config, state, cluster.address, cluster.environment) as writer:
        writer.until(lambda: parked_once(state))
        goes_on(writer, state, 1, since=time.time())
        assert cluster.actors("CameraWorker") == workers
        assert query(state, f"SELECT 1 FROM watched WHERE since <= {killed} AND until > {killed + 5}")

        (frozen,) = workers
        os.kill(frozen, signal.SIGSTOP)
        goes_on(writer, state, 1, since=(began := time.time()))
        with suppress(ProcessLookupError):
            os.kill(frozen, signal.SIGCONT)
        writer.until(lambda: not alive(frozen))
        assert blind_seconds(state, began) > 5

        (node,) = cluster.actors("CameraWorker").values()
        cluster.kill(node)
        goes_on(writer, state, 3, since=(began := time.time()) + 1)
        assert list(cluster.actors("CameraWorker").values()) == list({"east", "west"} - {node})
        assert blind_seconds(state, began) > 0
    assert writer.process.returncode == 0
    assert parked_once(state)
    assert not overlaps(state)
    until(lambda: not cluster.actors("CameraWorker"))
    for name in ("east", "west"):
        cluster.kill(name)


@needs_cameras
def test_a_password_typed_on_the_command_line_stays_out_of_ray(cluster, tmp_path):
    with Server(tmp_path, {"admin": "right"}) as server:
        url, environment = server.url("locked", f"admin:{PASSWORD}"), cluster.environment | {"KEY": PASSWORD}
        with WatchProcess(url, tmp_path / "state", cluster.address, environment) as writer:
            writer.until(lambda: "password" in writer.log())
            assert PASSWORD not in title(writer.process.pid)
    records = cluster.script(RAYS_RECORDS)
    assert "watch URL" in records and "CameraWorker" in records
    assert PASSWORD not in records + writer.log()
    files = [path for path in cluster.folder.rglob("*") if path.is_file()]
    assert any(path.name.startswith("python-core-driver") for path in files)
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []
