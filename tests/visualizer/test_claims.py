"""Claims, false alarms and visits on the pages, over the demo's scene with the real model."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect

from percept import Detection, watch
from replay.scenes import load_scene
from replay.scenes.script import SceneActor, Waypoint
from replay.scenes.video import frames
from tests.support import percept

GARDEN = load_scene(Path(__file__).parents[2] / "fixtures/demo/scene.yaml")
NAME = '<img src=x onerror="alert(1)"> Sam\'s car'
BLUE, RED = "#245fa8", "#c02020"
LEFT = [[0, 0], [0.8, 0], [0.8, 1], [0, 1]]
TREE = (0.02, 0.2, 0.16, 0.62)


@cache
def filmed(actor):
    scene = msgspec.structs.replace(
        GARDEN, actors={"it": actor} if actor else {}, fps=5, duration=6 if actor else 2
    )
    return [(n / 5, image[..., ::-1].copy()) for n, image in enumerate(frames(scene))]


class Drive:
    """Watches one recording after another, an hour apart."""

    def __init__(self, folder):
        self.config, self.state, self.at = (
            folder / "watch.yaml",
            folder / "state",
            datetime(2026, 3, 1, tzinfo=UTC),
        )

    def watch(self, actor, appearance="auto", camera="drive", after=3600, detector=None):
        goals = {"strange": {"when": "appears", "unless": "ours", "zone": "left"}}
        self.config.write_text(
            json.dumps(
                {
                    "cameras": {camera: {"source": "-", "appearance": appearance, "zones": {"left": LEFT}}},
                    "goals": goals,
                }
            )
        )
        self.at += timedelta(seconds=after)
        return list(
            watch(self.config, source=filmed(actor), state=self.state, start=self.at, detector=detector)
        )


def car(colour):
    return SceneActor("car", 62, colour, (Waypoint(1, (720, 246)), Waypoint(6, (380, 246))))


@pytest.fixture
def drive(tmp_path):
    return Drive(tmp_path)


def test_a_name_gathers_examples_that_can_be_seen_and_removed(drive, serve, visit):
    incidents = [*drive.watch(car(BLUE)), *drive.watch(car(RED))]
    client = serve(drive.state)
    for incident, typed in zip(incidents, (NAME, NAME.upper()), strict=True):
        page = visit(client, f"incidents/{incident.id}")
        expect(page.get_by_label("also when it comes back")).to_be_checked()
        page.get_by_label("Name", exact=True).fill(typed)
        page.get_by_role("button", name="This object is ours").click()
        expect(page.locator(".assertion-form")).to_contain_text("Silences strange")
    assert drive.watch(car(RED)) == []

    page = visit(client, "memory/claims")
    expect(page.locator(".claimed h2")).to_have_text(NAME)
    expect(page.locator(".claimed")).to_contain_text("ours · 2 examples · silences strange")
    expect(page.locator(".silenced")).to_contain_text("taken for a claimed one")
    page.wait_for_function(
        "() => [...document.querySelectorAll('main img[src]')].filter((i) => i.naturalWidth).length == 3"
    )
    page.get_by_role("button", name=f"Remove {incidents[1].appearance}").click()
    expect(page.locator(".claim-tile")).to_have_count(1)
    assert len(drive.watch(car(RED))) == 1
    assert drive.watch(car(BLUE)) == []


def test_a_claim_by_colour_is_offered_for_renewal(drive, serve, visit):
    (incident,) = drive.watch(car(BLUE), appearance=False)
    assert "by its colours alone" in percept("claim", incident.id, "--state", drive.state).stderr
    marked = percept("memory", "mark", incident.id, "false-alarm", "--state", drive.state)
    assert "'appearance: off'" in marked.stderr
    assert "False alarms" not in percept("claims", "--state", drive.state).stdout
    percept("memory", "mark", incident.id, "none", "--state", drive.state)
    drive.watch(None)
    assert "go by colour" in percept("doctor", "--state", drive.state).stdout
    page = visit(serve(drive.state), "memory/claims")
    expect(page.locator(".claimed .notice").first).to_contain_text("colours alone")
    page.get_by_role("button", name="Renew look-1").click()
    expect(page.locator(".claim-tile")).to_contain_text("look-2-1")
    expect(page.locator(".claimed .notice")).to_have_count(0)
    assert drive.watch(car(BLUE)) == []
    assert len(drive.watch(car(RED))) == 1


def test_a_false_alarm_says_what_it_does_and_is_undone_on_the_page(drive, serve, visit):
    def tree():
        return drive.watch(None, detector=lambda _: [Detection("person", 0.9, TREE)])

    (moving,), (standing,), client = drive.watch(car(BLUE)), tree(), serve(drive.state)
    for incident, words in ((moving, "It was moving"), (standing, "won't alert again")):
        page = visit(client, f"incidents/{incident.id}")
        page.get_by_role("button", name="False alarm").click()
        expect(page.locator("#toast")).to_contain_text(words)
    assert tree() == []
    page = visit(client, "memory/claims")
    expect(page.locator(".silenced")).to_contain_text("marked as a false alarm")
    page.get_by_role("button", name="Remove the mark").click()
    expect(page.locator(".claim-tile")).to_have_count(0)
    assert len(tree()) == 1


def test_a_visit_is_told_as_one_story_with_its_confidence(drive, serve, visit):
    drive.watch(car(BLUE), camera="<b>gate")
    (second,) = drive.watch(car(BLUE), after=12)
    page = visit(client := serve(drive.state), "incidents")
    page.get_by_role("link", name="same visit").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>gate → drive")
    expect(page.locator(".stop .badge")).to_contain_text(f"{min(second.visit_confidence, 0.99):.0%} sure")
    assert client.get("/api/visits/visit_none").status_code == 404


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("claim", "inc_none"), "there is no incident 'inc_none'"),
        (("claim", "inc_none", "--as", "Label"), "'label' has a meaning of its own"),
        (("claim", "inc_none", "--name", "x" * 201), "the name is longer"),
        (("claims", "--remove", "Sam"), "nothing is claimed as 'Sam'"),
        (("claims", "--remove", ""), "nothing is claimed as ''"),
        (("visits", "visit_none"), "there is no visit or incident 'visit_none'"),
    ],
)
def test_a_wrong_command_names_the_cause_and_stores_nothing(tmp_path, words, cause):
    assert cause in percept(*words, "--state", tmp_path / "state", status=2).stderr
    assert not (tmp_path / "state").exists()
