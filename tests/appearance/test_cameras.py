"""Claims on a live camera, a fleet and a folder of recordings, with real footage and the real model."""

import json
import os
from itertools import islice

import cv2
import pytest

from percept.appearance.sightings import reading
from percept.store.history import History
from percept.store.state import State
from tests.sources.live.rig import MISSING, Publisher, Server, Watcher, encode, pictures_of, until
from tests.support import json_lines, percept

GOALS = {"car": {"when": "appears", "unless": "ours", "min_size": 0.3}}
SIZE = 480, 270


@pytest.fixture(scope="module")
def passes(shared):
    """The frames in which a sports car passes, and as many in which a stranger's car does."""
    pictures = [
        each.reformat(*SIZE) for each in islice(pictures_of(shared / "data/clips/cars.mp4", step=2), 185)
    ]
    return {"ours": pictures[15:60], "stranger": pictures[140:185]}


def record(path, pictures, modified):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 6, SIZE)
    for picture in pictures:
        writer.write(picture.to_ndarray(format="bgr24"))
    writer.release()
    os.utime(path, (modified, modified))


def silenced(state):
    with History(State.at(state)) as history:
        return history.refused(["silenced_lookalike"], 100)


def test_recordings_of_one_time_are_claimed_and_erased_apart_and_a_fleet_heeds_the_claim(passes, tmp_path):
    films, state, config = tmp_path / "films", tmp_path / "state", tmp_path / "percept.yaml"
    films.mkdir()
    config.write_text(
        json.dumps({"cameras": {"drive": {"source": "films", "detector": "motion"}}, "goals": GOALS})
    )

    def watch(day, *flags):
        for name, pictures in passes.items():  # Copying a folder gives all of its files one time.
            record(films / f"{name}{'-again' * day}.avi", pictures[day:], 1_780_000_000 + day * 86400)
        found = json_lines(percept("watch", config, "--state", state, "--json", *flags))
        return sorted(found, key=lambda incident: incident["recording"])

    ours, stranger = watch(0)
    assert ours["subject"] == stranger["subject"]
    for incident in stranger, ours:
        percept("claims", "--remove", "mine", "--state", state, status=0 if incident is ours else 2)
        claimed = json_lines(percept("claim", incident["id"], "--name", "mine", "--state", state, "--json"))
        assert claimed[0]["look"] == incident["appearance"]

    percept("evidence", stranger["id"], "--erase", "--state", state)
    with reading(State.at(state)) as sightings:
        assert [each.visit for each in sightings.where("true")] == [ours["visit"]]

    assert [each["recording"] for each in watch(1, "--cluster", "local")] == ["stranger-again.avi"]
    assert len(silenced(state)) == 1


@pytest.mark.skipif(bool(MISSING), reason=str(MISSING))
def test_a_claim_reaches_a_live_camera_which_still_alerts_for_a_stranger(passes, tmp_path):
    both = encode(passes["ours"] + passes["stranger"], frames=90, size=SIZE, rate=10, gop=5)
    state = tmp_path / "state"
    with Server(tmp_path) as server:
        config = {"cameras": {"drive": {"source": server.url("drive"), "detector": "motion"}}, "goals": GOALS}
        with Watcher(tmp_path, config) as watcher, Publisher(server.url("drive"), both):
            # The first may be seen before the empty road is.
            other, claimed = until(lambda: watcher.incidents()[2:] and watcher.incidents(), 60)[1:3]
            percept("claim", claimed["id"], "--state", state)
            first = until(lambda: silenced(state), 60)[-1]
            after = until(lambda: [each for each in watcher.incidents() if each["t"] > first.t], 60)[0]

    def laps(since, t):
        return (t - since["t"]) / 9

    assert laps(claimed, first.t) == pytest.approx(round(laps(claimed, first.t)), abs=0.25)
    assert laps(other, after["t"]) == pytest.approx(round(laps(other, after["t"])), abs=0.25)
