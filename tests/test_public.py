"""What docs/api.md promises. A later release may add to these lists, and may not take from them.

In a list of parameters, `?` marks one that may be left out, and `*` comes before those given by name.
"""

import asyncio
import inspect
import re
from pathlib import Path

import pytest
from fastapi import FastAPI

import percept
from percept import plugins
from percept.delivery.channels.mqtt_topics import Topics
from percept.find.queries import Suggestion, Suggestions
from percept.mcp.server import make_server
from percept.store.state import State
from visualizer.routes import ROUTERS

NAMES = {
    percept: "Detection Incident InputError PerceptError RecallGuard Receiver Watch assertions_in"
    " find_incidents read_evidence watch",
    plugins: "Channel DeliveryError DetectorError Extractor Found IterableSource Known Message Model"
    " ModelOptions RejectedError Sentence Statement UnreachableError",
}
WATCH = "assert_attribute close entities problems relations reload stop"
PARAMETERS = {
    percept.watch: "config? * source? detector? fps? live? start? state? record? with_media? cluster? join?",
    percept.read_evidence: "handle * state?",
    percept.find_incidents: "description? * like? camera? since? until? limit? wait? state?",
    percept.Detection: "label score box embedding?",
    percept.InputError: "message * file? line? hint?",
    percept.Watch.entities: "camera?",
    percept.Watch.relations: "subject camera?",
    percept.Watch.assert_attribute: "subject attribute value? * floor? camera?",
    percept.assertions_in: "text",
    percept.RecallGuard.review: "draft",
    percept.Receiver: "secret file?",
    percept.Receiver.handle: "body headers act",
    plugins.Model.detect: "image * pixels?",
    plugins.Found: "detections pixels",
    plugins.IterableSource: "items * name live? fps?",
    plugins.Channel: "settings config",
    plugins.Channel.send: "message picture",
    plugins.DeliveryError: "reason * retry_after?",
    plugins.Extractor.extract: "sentences known",
    plugins.Statement: "subject predicate object sentence confidence? negated? since?",
    plugins.Known.name_of: "words",
}
MEMBERS = {
    percept.Receiver: "close",
    Suggestions: "matches searched without_picture not_indexed caveats",
    Suggestion: "incident score poor picture to_json",
    plugins.Model: "name labels provider fingerprint",
    plugins.ModelOptions: "labels threads provider precision",
    plugins.Channel: "close",
    plugins.Message: "id type timestamp data body",
    plugins.Sentence: "text line speaker written",
    plugins.Known: "entities places",
}
INCIDENT = (
    "id camera goal subject label t at box episode verdict evidence appearance appearance_confidence resumes"
    " unconfirmed zone surprise recording recording_t visit visit_confidence looks_like headline"
)
ENTITY = "symbol label score box seen attributes appearance appearance_confidence resumes"
TOOLS = {
    "recall": "question limit?",
    "query": "query limit?",
    "search": "text since? until? camera? zone? meaning? limit?",
    "facts": "subject? predicate? as_of? camera? zone? limit?",
    "history": "subject predicate? since? until? limit?",
    "neighbours": "name depth? past? limit?",
    "conflicts": "limit?",
    "coach": "intent limit?",
    "check": "text",
    "incidents": "since? until? camera? goal? subject? label? limit?",
    "why": "incident? at? camera? goal?",
    "evidence": "handle",
    "find": "description? like? camera? since? until? limit?",
    "assert": "subject predicate object confidence? citations? since? until? camera? contradicts? dry_run?",
    "outcome": "outcome note?",
}
ROUTES = {
    "get /funnel": "since until",
    "get /incidents": "camera goal label mark pinned since until limit before after",
    "put /incidents/{incident_id}/mark": "",
    "put /incidents/{incident_id}/pin": "",
    "get /evidence/{handle}": "",
    "get /find": "text like camera since until limit",
    "get /mode": "",
    "put /mode": "",
    "get /counts": "by camera goal label since until",
    "get /counts.csv": "by camera goal label since until",
    "get /summary": "camera goal label since until",
}
CONFIG = {
    "cameras": {"yard": {"source": "-", "zones": {"lawn": [[0, 0], [1, 0], [1, 1], [0, 1]]}}},
    "goals": {"seen": {"when": "appears"}},
}
FOX = [(t / 5, [percept.Detection("fox", 0.9, (0.1, 0.5, 0.2, 0.6))]) for t in range(20)]


def lacking(thing, names):
    return set(names.split()) - {*dir(thing), *getattr(thing, "__annotations__", ())}


def assert_accepts(offered, promised):
    """Every call that was right stays right, so what is added is optional."""
    assert set(promised) <= set(offered)
    assert all(name.endswith("?") for name in set(offered) - set(promised))


@pytest.mark.parametrize("module", NAMES, ids=lambda module: module.__name__)
def test_the_names_are_these_and_each_is_documented(module):
    assert sorted(module.__all__) == NAMES[module].split()
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    for name in module.__all__:
        assert callable(getattr(module, name)) and re.search(rf"`(percept\.)?{name}\b", page), name


@pytest.mark.parametrize("function", PARAMETERS, ids=lambda function: function.__qualname__)
def test_parameters(function):
    offered = {
        each.name + ("" if each.default is each.empty else "?"): each.kind
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    }
    by_place, _, by_name = (part.split() for part in PARAMETERS[function].partition("*"))
    assert_accepts(offered, by_place + by_name)
    placed = [name for name, kind in offered.items() if kind is inspect.Parameter.POSITIONAL_OR_KEYWORD]
    assert placed[: len(by_place)] == by_place


@pytest.mark.parametrize("kind", MEMBERS, ids=lambda kind: kind.__name__)
def test_members(kind):
    assert not lacking(kind, MEMBERS[kind])


def test_a_watch_and_what_it_gives(tmp_path):
    with percept.watch(CONFIG, source=FOX, state=tmp_path) as watch:
        assert [name for name in dir(watch) if not name.startswith("_")] == WATCH.split()
        incidents = iter(watch)
        incident = next(incidents)
        assert not lacking(watch.entities()["fox-1"], ENTITY)
        assert [(each.kind, each.other) for each in watch.relations("fox-1")] == [("in", "lawn")]
    assert not lacking(incident, INCIDENT) and set(INCIDENT.split()) <= set(incident.to_json())
    assert {"answer", "confidence", "reason"} <= set(incident.to_json()["verdict"])
    path = percept.read_evidence(incident.evidence[0], state=tmp_path)
    assert path.media_type == "application/json" and path.data
    with pytest.raises(percept.PerceptError, match=r"^unavailable"):
        percept.read_evidence("ev_" + "0" * 32, state=tmp_path)


@pytest.mark.parametrize("wrong", [{"detector": "detr"}, {"start": "yesterday"}])
def test_an_argument_of_the_wrong_kind_is_named_before_anything_is_stored(wrong, tmp_path):
    with pytest.raises(percept.InputError, match=f"{next(iter(wrong))} must be"):
        percept.watch(source=FOX, state=tmp_path, **wrong)
    assert not list(tmp_path.iterdir())


def test_errors():
    assert issubclass(percept.InputError, percept.PerceptError)
    assert not lacking(percept.PerceptError("no"), "message file line hint")


def test_the_recall_guard():
    guard, draft = percept.RecallGuard(), "The van is in the yard."
    stopped = guard.review(draft)
    assert (stopped.allowed, stopped.reason) == (False, "must_search") and draft in stopped.instruction
    assert list(stopped.assertions) == percept.assertions_in(draft) == [draft]
    guard.note_read()
    assert guard.review(draft).allowed


def test_mcp_tools(tmp_path):
    server = make_server(State.at(tmp_path), "tester", allow_pixels=False, read_only=False)
    schemas = {tool.name: tool.input_schema for tool in asyncio.run(server.list_tools())}
    for name, promised in TOOLS.items():
        required = schemas[name].get("required", ())
        offered = [key + ("" if key in required else "?") for key in schemas[name]["properties"]]
        assert_accepts(offered, promised.split())


@pytest.mark.filterwarnings("ignore:Duplicate Operation ID")
def test_visualizer_routes():
    app = FastAPI()
    for router in ROUTERS:
        app.include_router(router)
    paths = app.openapi()["paths"]
    for route, promised in ROUTES.items():
        method, path = route.split()
        assert set(promised.split()) <= {each["name"] for each in paths[path][method].get("parameters", ())}


def test_mqtt_topics():
    topics = Topics("percept")
    promised = {
        "available": topics.available,
        "mode": topics.mode,
        "site_mode": topics.site_mode,
        "command": topics.command,
        "summary": topics.summary,
        "test": topics.test,
        "yard/available": topics.camera_available("yard"),
        "yard/events": topics.events("yard"),
        "yard/picture": topics.picture("yard"),
        "yard/porch/count": topics.count("yard", "porch"),
        "yard/porch/person/count": topics.count("yard", "porch", "person"),
        "yard/porch/occupied": topics.occupied("yard", "porch"),
    }
    assert list(promised.values()) == [f"percept/{name}" for name in promised]
