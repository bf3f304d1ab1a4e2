import json
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from percept.common.errors import InputError
from percept.runtime.monitoring import serve_metrics
from percept.runtime.monitoring.server import parse_listen
from percept.store.state import State
from tests.support import actor, as_line, funnel_of, observations, percept, write_watch


def get(url, path):
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", path)
    with connection.getresponse() as answer:
        return answer.status, answer.read().decode()


def scrape(url):
    status, text = get(url, "/metrics")
    assert status == 200
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_metrics_agree_with_the_doctor(tmp_path):
    goal = 'Tür "\\ 1'
    goals = {goal: {"when": "enters", "zone": "middle"}, "slow": {"when": "dwells", "for": "1m"}}
    with serve_metrics("0", State(tmp_path), list) as url:
        assert scrape(url)["percept_evidence_items",] == 0
        percept("watch", write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 30, goals), "--state", tmp_path)
        samples = scrape(url)
    row = funnel_of(tmp_path)[goal]
    assert samples["percept_frames_seen_total", "cam", goal] == row["seen"] == 150
    assert samples["percept_incidents_total", "cam", goal] == row["fired"] == 1
    assert samples["percept_refusals_total", "cam", "slow", "too_brief"] == 1
    assert samples["percept_evidence_bytes",] > 0
    assert (samples["percept_armed",], samples["percept_camera_fault", "cam", "camera_lost"]) == (1, 0)


def test_health_follows_the_problems(tmp_path):
    problems = []
    with serve_metrics("127.0.0.1:0", State(tmp_path), problems.copy) as url:
        assert get(url, "/healthz")[0] == 200
        problems.append("yard: camera_lost")
        status, body = get(url, "/healthz?verbose")
        assert (status, json.loads(body)["problems"]) == (503, problems)
        assert scrape(url)["percept_problems",] == 1
        assert get(url, "/other")[0] == 404


def test_a_damaged_database_is_a_metric(tmp_path):
    State(tmp_path).database.write_bytes(b"not a database" * 100)
    with serve_metrics("0", State(tmp_path), list) as url:
        samples = scrape(url)
    assert samples["percept_state_readable", "database"] == 0
    assert samples["percept_state_readable", "evidence"] == 1


def test_blind_time_adds_up(tmp_path):
    config, someone = write_watch(tmp_path, [], 1), [actor((0, 0.1), (99, 0.9))]
    with_gaps = [
        observation for start in (0, 30, 60) for observation in observations(someone, start + 10, start)
    ]
    (tmp_path / "boxes.jsonl").write_text("".join(map(as_line, with_gaps)))
    percept("watch", config, "--state", tmp_path)
    with serve_metrics("0", State(tmp_path), list) as url:
        assert scrape(url)["percept_blind_seconds_total", "cam", "no_input"] == pytest.approx(40, abs=1)


def test_a_busy_port_is_refused(tmp_path):
    with (
        serve_metrics("0", State(tmp_path), list) as url,
        pytest.raises(InputError, match="in use"),
        serve_metrics(url.rpartition(":")[2], State(tmp_path), list),
    ):
        pass


@pytest.mark.parametrize(
    ("listen", "address"),
    [("9464", ("127.0.0.1", 9464)), (":80", ("0.0.0.0", 80)), ("[::1]:1", ("::1", 1)), ("a.b:2", ("a.b", 2))],
)
def test_addresses(listen, address):
    assert parse_listen(listen) == address


@pytest.mark.parametrize("listen", ["", "host", "70000", "-1", "host:", "http://host:80", "::1:80"])
def test_bad_addresses(listen):
    with pytest.raises(InputError, match="not an address"):
        parse_listen(listen)
