import gc
import itertools
import json
import threading
import time
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from percept.common.times import rfc3339
from percept.config import load_config
from percept.core.inputs import SkipReason
from percept.doctor.advice import DROPS, REFUSALS
from percept.trace import RollingTrace, Trace
from percept.trace.reader import dereference
from tests.support import percept
from visualizer import report
from visualizer.funnel_view import REASON_TEXT

PORCH = [[0.4, 0.5], [0.6, 0.5], [0.6, 0.9], [0.4, 0.9]]
SKY = [[0.4, 0.0], [0.6, 0.0], [0.6, 0.2], [0.4, 0.2]]


def feed(client, **query):
    return client.get("api/incidents", params=query).json()


def ids(page):
    return [incident["id"] for incident in page["incidents"]]


def test_doctor_eval_and_the_visualizer_give_one_funnel(yard, serve, tmp_path):
    trace, labels, state = tmp_path / "run.trace", tmp_path / "labels.jsonl", tmp_path / "again"
    labels.write_text(json.dumps({"goal": yard.goal, "t": 4.4}))
    percept("watch", yard.config, "--state", state, "--record", trace)
    funnel = serve(state).get("api/funnel").json()["funnel"]
    assert {(row["fired"], row["refused"]) for row in funnel} >= {(3, 0), (0, 3)}
    assert json.loads(percept("doctor", "--state", state, "--json").stdout)["funnel"] == funnel
    assert json.loads(percept("eval", trace, "--labels", labels, "--json").stdout)["funnel"] == funnel
    assert serve(tmp_path / "none", trace).get("api/funnel").json() == {"funnel": funnel}


def test_the_funnel_takes_a_range(yard, serve):
    client = serve(yard.state)
    assert client.get("api/funnel", params={"until": "2020-01-01"}).json() == {"funnel": []}
    assert client.get("api/funnel", params={"since": "1h"}).json() == client.get("api/funnel").json()


def test_every_reason_has_words():
    assert set(REASON_TEXT) >= {*SkipReason, *DROPS, *REFUSALS}


def test_pages_give_each_incident_once(long_yard, serve):
    client, found = serve(long_yard.state), []
    page = feed(client, limit=30)
    while found.extend(ids(page)) or page["next"]:
        page = feed(client, limit=30, before=page["next"])
    assert found == [incident.id for incident in reversed(long_yard.incidents)]
    assert page["total"] == 90


def test_filters_and_marks(yard, serve):
    client, (first, second, third) = serve(yard.state), yard.incidents
    client.put(f"api/incidents/{first.id}/mark", json={"mark": "useful"})
    client.put(f"api/incidents/{second.id}/mark", json={"mark": "false_alarm"})
    assert [ids(feed(client, mark=mark)) for mark in ("useful", "false_alarm", "none")] == [
        [first.id],
        [second.id],
        [third.id],
    ]
    assert ids(feed(client, camera=yard.camera, label=yard.label, since=second.at, until=third.at)) == [
        second.id
    ]
    assert feed(client, goal="waits")["total"] == 0


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "api/incidents?since=soon", None, 400, "not a time"),
        ("GET", "api/incidents?limit=0", None, 400, "limit"),
        ("GET", "api/funnel?since=1h&until=2h", None, 400, "begin before"),
        ("GET", "api/incidents/inc_0", None, 404, "no such incident"),
        ("GET", "api/timeline?camera=attic", None, 404, "no camera 'attic'"),
        ("GET", "api/timeline?camera=attic&span=nan", None, 400, "span"),
        ("PUT", "api/incidents/inc_0/mark", {"mark": "meh"}, 400, "meh"),
        ("PUT", "api/incidents/inc_0/mark", {"mark": "x" * 1_000_001}, 413, "1,000,000"),
    ],
)
def test_a_wrong_request_is_explained(serve, tmp_path, method, path, body, status, words):
    answer = serve(tmp_path / "none").request(method, path, json=body)
    assert answer.status_code == status
    assert words in answer.json()["error"]
    assert not (tmp_path / "none").exists()


def test_a_clip_is_served_in_ranges(demo, serve):
    client = serve(demo)
    pieces = client.get(f"api/incidents/{ids(feed(client))[0]}").json()["pieces"]
    path = next(f"api/evidence/{piece['handle']}" for piece in pieces if piece["kind"] == "clip")
    whole = client.get(path).content
    for asked, part in {
        "0-1": whole[:2],
        "100-": whole[100:],
        "-50": whole[-50:],
        "5-999999999": whole[5:],
    }.items():
        answer = client.get(path, headers={"Range": f"bytes={asked}"})
        assert (answer.status_code, answer.content) == (206, part)
    assert answer.headers["Content-Range"] == f"bytes 5-{len(whole) - 1}/{len(whole)}"
    assert client.get(path, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
    assert client.get(path, headers={"Range": "bytes=9-2"}).content == whole


@pytest.mark.parametrize("flags", [[], ["--with-media"]])
def test_a_trace_dereferences_as_the_evidence_command_does(demo, serve, tmp_path, flags):
    trace = tmp_path / "cut.trace"
    percept("export", "--state", demo, "--out", trace, *flags)
    client = serve(tmp_path / "none", trace)
    assert ids(feed(client)) == ids(feed(serve(demo)))
    for incident in feed(client)["incidents"]:
        expected = dereference(Trace(trace), incident["evidence"][0]).to_json()
        assert expected.items() <= incident["shown"].items()
        assert expected.get("failure") == (None if flags else "denied")
        assert client.get(f"api/evidence/{incident['evidence'][0]}").status_code == (200 if flags else 403)
    assert client.get("api/evidence/ev_0").json()["failure"] == "unavailable"


def test_any_moment_of_a_long_trace_is_reached(long_yard, serve, tmp_path):
    trace = tmp_path / "run.trace"
    percept("watch", long_yard.config, "--state", tmp_path / "again", "--record", trace)
    client = serve(tmp_path / "none", trace)
    for incident in feed(client, limit=90)["incidents"][::44]:
        asked = {"camera": long_yard.camera, "at": incident["at"], "span": 10}
        lanes = client.get("api/timeline", params=asked).json()["timeline"]["goals"]
        assert [mark["id"] for lane in lanes for mark in lane["incidents"]] == [incident["id"]]
        assert (
            client.get(f"api/incidents/{incident['id']}/why").json()["episode"]["id"] == incident["episode"]
        )


def test_a_replay_ends_when_nobody_waits_for_it(yard, serve, monkeypatch):
    began, ended, real = threading.Event(), threading.Event(), RollingTrace.chunks

    def endless(*arguments):
        first = next(real(*arguments))
        began.set()
        try:
            yield from itertools.repeat(first)
        finally:
            ended.set()

    monkeypatch.setattr(RollingTrace, "chunks", endless)
    asked = {"camera": yard.camera, "first": yard.incidents[0].epoch, "span": 600}
    connection = HTTPConnection("127.0.0.1", serve(yard.state).base_url.port)
    connection.request("GET", f"/api/timeline/boxes?{urlencode(asked)}")
    assert began.wait(60)
    connection.close()
    for _ in range(120):
        gc.collect()  # The generator ends when it is freed.
        if ended.wait(0.5):
            break
    assert ended.is_set()


def test_a_time_beyond_the_trace_still_has_its_lanes(yard, serve):
    asked = {"camera": yard.camera, "at": rfc3339(time.time() - 86400)}
    answer = serve(yard.state).get("api/timeline", params=asked).json()
    assert "holds nothing" in answer["notes"][0]
    assert answer["covered"] is None
    assert "waits" in [lane["goal"] for lane in answer["timeline"]["goals"]]


def test_a_trial_counts_saved_and_drawn_shapes(yard, serve):
    drawn = {"zones": {"porch": SKY, "step": PORCH}, "lines": {"gate": [[0.7, 0.2], [0.7, 1]]}}
    trial = serve(yard.state).post("api/drawing/trial", params={"camera": yard.camera}, json=drawn).json()
    assert [(each["goal"], each["shape"], each["before"], each["after"]) for each in trial["outcomes"]] == [
        (yard.goal, "porch", 3, 0),
        ("waits", "porch", 0, 0),
        ("", "step", None, 3),
        ("", "gate", None, 3),
    ]
    assert (len(trial["spots"]), len(trial["trails"])) == (6, 3)


def test_a_trial_follows_a_zone_that_a_relation_names(yard, serve):
    with yard.config.open("a", encoding="utf-8") as config:
        config.write("  on_porch: {when: appears, with: {in: porch}}\n")
    drawn = {"zones": {"porch": SKY}, "lines": {}}
    trial = serve(yard.state).post("api/drawing/trial", params={"camera": yard.camera}, json=drawn).json()
    assert trial["outcomes"][-1].items() >= {"goal": "on_porch", "before": 3, "after": 0}.items()


@pytest.mark.parametrize(
    ("zones", "words"),
    [({"porch": [PORCH[0], PORCH[2], PORCH[1], PORCH[3]]}, "crosses itself"), ({"step": PORCH}, "porch")],
)
def test_shapes_that_cannot_work_are_refused(yard, serve, zones, words):
    client, before = serve(yard.state), yard.config.read_bytes()
    for method, path in (("POST", "api/drawing/trial"), ("PUT", "api/drawing")):
        answer = client.request(
            method, path, params={"camera": yard.camera}, json={"zones": zones, "lines": {}}
        )
        assert answer.status_code == 400
        assert words in answer.json()["error"]
    assert yard.config.read_bytes() == before


def test_another_config_is_saved_to_without_its_variables(yard, serve, tmp_path, monkeypatch):
    other, before = tmp_path / "other.yaml", yard.config.read_bytes()
    other.write_bytes(before.replace(b"boxes.jsonl", b"${YARD_SOURCE}"))
    client, asked = serve(yard.state, config=other), {"camera": yard.camera}
    drawn = {"zones": {"porch": SKY}, "lines": {}, "replaces": {"zones": {"porch": PORCH}, "lines": {}}}
    assert client.put("api/drawing", params=asked, json=drawn).json()["shapes"]["zones"] == {"porch": SKY}
    assert client.put("api/drawing", params=asked, json=drawn).status_code == 409
    monkeypatch.setenv("YARD_SOURCE", "boxes.jsonl")
    assert load_config(other).cameras[yard.camera].zones["porch"] == tuple(map(tuple, SKY))
    assert yard.config.read_bytes() == before


def test_a_report_holds_media_only_on_request_and_says_what_it_leaves_out(demo, serve, monkeypatch):
    client = serve(demo)
    assert "base64" not in client.get("api/report").text
    full = client.get("api/report?media=true").text
    assert (full.count("data:image/jpeg"), full.count("data:video/mp4")) == (4, 4)
    assert client.get("api/report?goal=visitor").text.count("<article") == 1
    monkeypatch.setattr(report, "MAX_INCIDENTS", 2)
    monkeypatch.setattr(report, "MAX_MEDIA", 10)
    cut = client.get("api/report?media=true").text
    assert "Only the newest 2" in cut
    assert "2 pictures and clips are left out" in cut
