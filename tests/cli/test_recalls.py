import json
import sqlite3
from contextlib import closing

import pytest

from percept.doctor.evidence_checks import check_policy
from percept.memory.memory import Memory
from percept.memory.search.read_log import episodes_of, reads_since
from percept.store.state import State
from tests.support import actor, json_lines, percept, write_watch


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    state = State.at(folder / "state")
    percept("watch", write_watch(folder, [actor((0, 0.1), (8, 0.9))], 20), "--state", state.folder)
    (incident,) = json_lines(percept("incidents", "--json", "--state", state.folder))
    return state, incident


def test_lookups_of_one_incident_are_one_query_and_a_plain_listing_is_none(site):
    state, incident = site
    for words in (
        ("incidents", "--since", "100d"),
        ("why", incident["id"]),
        ("evidence", incident["evidence"][0]),
        ("incidents", "--subject", incident["subject"]),
        ("memory", "search", incident["subject"], "xylophone"),
        ("memory", "search", incident["subject"], "xylophone", "--camera", incident["camera"]),
    ):
        percept(*words, "--state", state.folder)
    percept("evidence", "ep_xylophone", "--state", state.folder, status=1)
    with Memory(state) as memory:
        reads = reads_since(memory)
    assert [incident["episode"] in episodes_of(read) for read in reads] == [True] * 5 + [False]
    assert reads[0].query == reads[1].query and len({read.query for read in reads}) == 5
    with closing(sqlite3.connect(state.evidence / "index.db")) as index:
        counted = index.execute("SELECT DISTINCT recalls FROM items WHERE episode = ?", [incident["episode"]])
        assert counted.fetchall() == [(5,)]
    assert not any(b"xylophone" in file.read_bytes() for file in state.folder.rglob("*") if file.is_file())


def test_pinning(site):
    state, incident = site
    flags = "--state", state.folder
    percept("evidence", incident["id"], "--pin", *flags)
    assert incident["id"] in percept("evidence", "--pinned", *flags).stdout
    percept("evidence", incident["evidence"][0], "--unpin", *flags)
    assert percept("evidence", "--pinned", "--json", *flags).stdout == ""
    refused = percept("evidence", "inc_0", "--pin", "--json", *flags, status=1)
    assert json.loads(refused.stdout)["refusal"] == "nothing_stored"


@pytest.mark.parametrize("verdict", [None, "kept", "declined", "declined_for_now", "void"])
@pytest.mark.parametrize("weighed", [False, True])
def test_the_doctor_recommends_surprise_only_after_kept(tmp_path, verdict, weighed):
    if verdict:
        (tmp_path / "experiments").mkdir()
        (tmp_path / "experiments/retention.json").write_text(json.dumps({"format": 1, "verdict": verdict}))
    (finding,) = check_policy(State(tmp_path), weighed)
    assert ("policy: surprise" in (finding.advice or "")) == (verdict == "kept" and not weighed)
    assert (finding.level == "warning") == (verdict == "declined" and weighed)
