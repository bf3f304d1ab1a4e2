"""Runs `percept watch` on a real RTSP server, through a crash, an outage and a reload."""

import json
import signal

import av
import cv2
import numpy as np
import pytest

from percept.store.history import History
from percept.store.state import State
from tests.sources.live.rig import MISSING, Publisher, Server, Watcher, encode, until
from tests.support import MIDDLE

pytestmark = pytest.mark.skipif(bool(MISSING), reason=str(MISSING))

RATE = 10
GOALS = {when: {"when": when, "zone": "drive"} for when in ("enters", "leaves")}


def drive(arrives):
    """Yields frames of a textured yard. With `arrives`, a car drives into its middle after 5 s, and stays."""
    ground = cv2.resize(np.random.default_rng(0).integers(90, 160, (18, 32, 3), np.uint8), (320, 180))
    for number in range(10**6):
        image = ground.copy()
        x = round(np.interp(number / RATE, (5, 7), (-70, 130)))
        if arrives:
            cv2.rectangle(image, (x, 90), (x + 60, 130), (200, 40, 30), -1)
            cv2.rectangle(image, (x + 12, 96), (x + 48, 108), (240, 230, 220), -1)
        yield av.VideoFrame.from_ndarray(image, "bgr24")


def footage(seconds, *, arrives):
    return encode(drive(arrives), frames=seconds * RATE, size=(320, 180), rate=RATE, gop=RATE)


def frames_seen(folder, camera):
    with History(State(folder / "state")) as history:
        return max((row.seen for row in history.funnel().rows() if row.camera == camera), default=0)


def test_a_parked_car_outlasts_a_kill_and_an_outage_and_a_reload_adds_a_camera(tmp_path):
    parking, empty = footage(200, arrives=True), footage(2, arrives=False)
    with Server(tmp_path) as server, Publisher(server.url("lawn"), empty):
        config = {
            "cameras": {"yard": {"source": server.url("yard"), "zones": {"drive": MIDDLE}}},
            "goals": GOALS,
        }
        with Watcher(tmp_path, config) as watcher:
            until(lambda: "no such" in watcher.log())
            with Publisher(server.url("yard"), parking):
                until(lambda: any(i["goal"] == "enters" for i in watcher.incidents()))
                parked = frames_seen(tmp_path, "yard") + 35
                until(lambda: frames_seen(tmp_path, "yard") > parked)
                watcher.process.kill()
                watcher.process.wait()

                with Watcher(tmp_path, config) as again:
                    until(lambda: frames_seen(tmp_path, "yard") > parked + 10)
                    server.kill()
                    until(again.incidents)
                    server.start()
                    until(lambda: "recovered from camera_lost" in again.log())
                    back = frames_seen(tmp_path, "yard")

                    config["cameras"]["lawn"] = config["cameras"]["yard"] | {"source": server.url("lawn")}
                    (tmp_path / "percept.yaml").write_text(json.dumps(config))
                    again.process.send_signal(signal.SIGHUP)
                    until(lambda: frames_seen(tmp_path, "lawn") and frames_seen(tmp_path, "yard") > back + 50)

    assert [incident["goal"] for incident in again.incidents()] == ["camera_lost"]
    assert again.process.returncode == 0
    with History(State(tmp_path / "state")) as history:
        assert {blind.cause for blind in history.blind()} >= {"watch_down", "link_lost"}
        assert [episode.ending for episode in history.episodes() if episode.goal in GOALS] == [None, None]
