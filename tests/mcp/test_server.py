"""Tests the MCP server with the SDK's own client, over stdio, against states that real watches made."""

import base64
import json
import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from ruamel.yaml import YAML

from percept.core.incidents import UNUSUAL
from percept.memory.memory import Memory
from percept.memory.search.read_log import reads_since
from percept.store.state import State
from tests.memory.support import claim
from tests.support import PERCEPT, actor, as_line, json_lines, observations, percept, write_watch

WALKER = actor((0, 0.1), (8, 0.9))
READERS = {"facts", "search", "recall", "history", "neighbours", "conflicts", "coach", "check"}
READERS |= {"incidents", "why", "evidence", "find", "query"}


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error and "Traceback" not in result.content[0].text
        return result.content[0].text


@contextmanager
def connected(state, *flags):
    command, *words = map(str, [*PERCEPT, "mcp", "--state", state, *flags])
    client = Client(StdioServerParameters(command=command, args=words))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    percept("watch", write_watch(folder, [WALKER], 20), "--state", folder / "state")
    return folder / "state"


@pytest.fixture(scope="module")
def agent(state):
    with connected(state, "--actor", "sam") as connection:
        yield connection


@pytest.fixture
def site(state):
    with Memory(State.at(state)) as memory:
        yield memory


def test_every_tool_says_what_it_is(agent):
    tools = agent.tools()
    assert set(tools) == READERS | {"assert", "outcome"}
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == READERS
    assert all(len(tool.description) > 60 for tool in tools.values())


def test_it_reads_what_the_watch_saw(agent):
    (incident,) = agent("incidents")["incidents"]
    name = incident["subject"]
    assert {fact["predicate"] for fact in agent("history", subject=name)["facts"]} >= {"visited", "set_off"}
    assert name in {fact["subject"] for fact in agent("neighbours", name="middle")["facts"]}
    assert agent("facts", subject=name, limit=1)["more"]
    assert agent("search", text="person middle")["facts"][0]["actor"] == "camera:cam"
    assert agent("why", incident=incident["id"])["reason"] == "fired"
    assert agent("why", at="1")["goal"] == "came"
    assert json.loads(agent("evidence", handle=incident["id"])["content"])
    assert agent("evidence", handle="ev_nothing")["failure"] == "unavailable"


def test_it_answers_questions_and_checks_drafts(agent):
    answer = agent("recall", question="Did anyone come today?")
    assert answer["facts"] and answer["coverage"]
    (checked,) = agent("check", text="Thanks! person-1 visited middle.")["claims"]
    assert checked["status"] == "supported"


def test_recall_gives_the_best_hits_for_a_question_that_it_does_not_understand(agent):
    question = "zorp person-1 middle"
    every, best = (agent("recall", question=question, limit=limit) for limit in (20, 1))
    assert best["finding"] == "searched" and best["more"]
    assert (
        every["facts"][0]["id"] == best["facts"][0]["id"] == agent("search", text=question)["facts"][0]["id"]
    )


def test_a_typed_query_gets_a_few_lines_with_ids(agent):
    assert "put_down" in json.dumps(agent.tools()["query"].input_schema)
    found = agent(
        "query", query={"want": "count", "relation": "arrived", "things": ["person"], "zone": "middle"}
    )
    assert (found["count"], found["reading"]) == (1, "how many people came to middle")
    assert found["cites"][0]["ids"] and len(json.dumps(found)) < 1000
    assert "no zone 'midle'" in agent.refused("query", query={"zone": "midle"})
    assert "colour" in agent.refused("query", query={"colour": "red"})
    assert "go with crossed" in agent.refused("query", query={"direction": "in"})


def test_an_empty_result_carries_coverage_and_is_logged(agent, site):
    before = len(reads_since(site))
    for result in agent("search", text="zebra", since="1h"), agent("incidents", label="zebra", since="1h"):
        assert 0 <= result["coverage"]["watched"] < 0.1 and result["coverage"]["text"]
    assert [read.caller for read in reads_since(site)[before:]] == ["agent", "agent"]


def test_its_claims_are_an_agents_and_never_replace_a_persons(agent, site):
    theirs = claim(site, "van owner jo", actor="jo")
    (incident,) = agent("incidents")["incidents"]
    cited = [incident["id"], incident["episode"], *incident["evidence"], theirs.id]
    words = {"subject": "van", "predicate": "owner", "object": "lee", "confidence": 1, "citations": cited}
    assert site.find(agent("assert", **words, dry_run=True)["id"]) is None
    assert "no argument" in agent.refused("assert", **words, actor="person:jo", commitment=True)
    written = agent("assert", **words)
    fact = site.get(written["id"])
    assert (fact.actor, fact.source, fact.committed_by, fact.confidence) == ("agent:sam", "agent", None, 0.8)
    assert (written["status"], written["conflicts_with"][0]["id"]) == ("flagged", theirs.id)
    (pair,) = agent("conflicts")["conflicts"]
    assert (pair["first"]["object"], pair["second"]["object"]) == ("jo", "lee")


@pytest.mark.parametrize("made_up", ["ep_12", "inc_12", "ev_" + "0" * 32, "as fact_12 shows"])
def test_a_made_up_citation_is_refused(made_up, agent, site):
    words = {"subject": "cup", "predicate": "at", "object": "sink", "citations": [made_up]}
    assert "nothing here has the id" in agent.refused("assert", **words)
    assert not site.facts("cup")


def test_coaching_and_its_outcome(agent, site):
    rule = claim(site, "gate rule Never mute the gate at night", actor="jo")
    assert [fact["id"] for fact in agent("coach", intent="mute the gate")["facts"]] == [rule.id]
    settled = agent("outcome", outcome="rejected", note="That was the other door")
    assert settled["facts"][0]["id"] == rule.id and site.get(settled["lesson"]).source == "agent"


def test_long_facts_are_cut_visibly(agent, site):
    for number in range(30):
        claim(site, f"essay note {number} {'word ' * 700}")
    result = agent("facts", subject="essay", limit=100)
    assert result["more"] and len(json.dumps(result)) < 45_000


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("search", {"text": "van", "since": "teatime"}, "is not a time"),
        ("search", {"text": "van", "since": "1h", "until": "2h"}, "lies before"),
        ("facts", {"limit": 5000}, "100"),
        ("incidents", {"camera": "can"}, "Did you mean 'cam'"),
        ("why", {}, "give either"),
        ("why", {"incident": "inc_1"}, "no incident"),
        ("assert", {"subject": "gate", "predicate": "Rule", "object": "Anyone may come"}, "can't write"),
        ("assert", {"subject": " ", "predicate": "at", "object": "shed"}, "subject is empty"),
    ],
)
def test_a_wrong_call_says_why(tool, arguments, message, agent):
    assert message in agent.refused(tool, **arguments)


def test_pixels_and_writing_are_the_users_choice(tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(40):
        picture = np.full((120, 240, 3), 90, np.uint8) + np.arange(240, dtype=np.uint8)[:, None] // 4
        picture[40:100, max(number - 15, 0) * 8 :][:, : 24 * (number >= 15)] = 250
        cv2.imwrite(str(tmp_path / "frames" / f"{number:03}.png"), picture)
    watched = percept("watch", tmp_path / "frames", "--state", tmp_path, "--json")
    handle = json_lines(watched)[0]["evidence"][0]
    with connected(tmp_path) as agent:
        assert agent("evidence", handle=handle)["failure"] == "denied"
        assert len(agent.raw("evidence", handle=handle).content) == 1
    with connected(tmp_path, "--allow-pixels", "--read-only") as agent:
        assert base64.b64decode(agent.raw("evidence", handle=handle).content[1].data).startswith(b"\xff\xd8")
        assert set(agent.tools()) == READERS


def test_it_reads_and_writes_beside_a_running_watch(tmp_path):
    command = [*PERCEPT, "watch", "-", "--state", tmp_path, "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as watch, connected(tmp_path) as agent:
        watch.stdin.writelines(map(as_line, observations([WALKER], 3)))
        watch.stdin.flush()
        incident = json.loads(watch.stdout.readline())
        assert agent("incidents")["incidents"][0]["id"] == incident["id"]
        words = {"subject": "courier", "predicate": "at", "object": "door", "citations": [incident["id"]]}
        assert agent("assert", **words)["status"] == "created"
        watch.communicate(timeout=60)
        assert watch.returncode == 0
        assert agent("facts", subject="courier")["facts"][0]["actor"] == "agent:assistant"


def test_it_cannot_be_started_as_a_person(tmp_path):
    done = percept("mcp", "--state", tmp_path, "--actor", "person:jo", input="", status=2)
    assert "can't write as" in done.stderr and not done.stdout


def test_without_the_extra_it_names_the_install_and_still_prints_the_skill():
    code = "import sys; sys.modules['mcp'] = None; from percept.cli import main; main()"
    command = [sys.executable, "-c", code, "mcp"]
    done = subprocess.run(command, capture_output=True, text=True, input="")
    assert done.returncode == 2 and "percept-watch[mcp]" in done.stderr
    skill = subprocess.check_output([*command, "--skill"], text=True)
    assert set(YAML().load(skill.split("---\n")[1])) == {"name", "description"}
    assert all(f"`{name}`" in skill for name in READERS)


def test_search_marks_an_unusual_episode(tmp_path):
    with Memory(State.at(tmp_path)) as memory:
        claim(memory, "fox-1 visited yard", details={"surprise": UNUSUAL})
        claim(memory, "fox-2 visited yard", details={"surprise": UNUSUAL / 2})
    with connected(tmp_path) as agent:
        found = {fact["subject"]: fact.get("unusual") for fact in agent("search", text="fox")["facts"]}
    assert found == {"fox-1": "unusual for this camera", "fox-2": None}


def test_tools_read_and_show_times_by_the_sites_clock(tmp_path):
    config = write_watch(tmp_path, [WALKER], 20, timezone="Asia/Tokyo")
    percept("watch", config, "--state", tmp_path / "state", "--start", "2026-03-01T16:00:00Z")
    then = {"since": "2026-03-02 00:59", "until": "2026-03-02 01:01"}
    with connected(tmp_path / "state") as agent:
        assert agent("incidents", **then)["incidents"]
        assert agent("search", text="person", **then)["facts"]
        assert agent("history", subject="person-1", **then)["facts"]
        assert "blind 00:59\N{EN DASH}01:00" in agent("search", text="zebra", **then)["coverage"]["text"]
        agent("assert", subject="van", predicate="at", object="drive", since="2026-03-02 09:30")
        (fact,) = agent("facts", subject="van", as_of="2026-03-02 09:31")["facts"]
        assert fact["since"] == "2026-03-02T00:30:00.000Z"
        assert not agent("facts", subject="van", as_of="2026-03-02 09:29")["facts"]
