import json

import pytest
from ruamel.yaml import YAML

GOAL = "  café: {when: dwells, zone: porch, for: 30s}  # waits\n"
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tab indents": lambda text: text.replace("  ", "\t"),
    "tab after colons": lambda text: text.replace(": ", ":\t").replace("\n", "\t\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "curly quotes": lambda text: text.replace("yard.mp4", "\u201cyard.mp4\u201d"),
    "capitals": lambda text: text.replace("when: dwells, zone: porch", "When: DWELLS, Zone: Porch"),
    "code fence": lambda text: f"```yaml\n{text}```\n",
    "full-width letters": lambda text: text.replace("dwells", "\uff44wells"),
    "document marks": lambda text: f"---\n{text}---\n",
    "empty sections": lambda text: f"{text}evidence:\ntimezone:\n".replace(
        "    lines:", "    ignore:\n    lines:"
    ),
    "json": lambda text: json.dumps(YAML(typ="safe").load(text), separators=(",", ":")),
    "json with tabs": lambda text: json.dumps(YAML(typ="safe").load(text), indent="\t"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_way_it_was_saved_changes_nothing(load, yard, form):
    clean, other = load(yard + GOAL), load(SAVED_AS[form](yard + GOAL))
    assert (other.plan("yard"), other.cameras) == (clean.plan("yard"), clean.cameras)


def test_names_stay_text(load, yard):
    names = ["no", "1", "12:30", "007", "1.10", "null", "2026-01-01"]
    goals = "".join(f"  {name}: {{when: enters, zone: on}}\n" for name in names)
    plan = load(yard.replace("porch", "on") + goals).plan("yard")
    assert [(goal.name, goal.zone) for goal in plan.goals] == [(name, "on") for name in names]


def test_a_json_escape_for_an_emoji(load):
    assert list(load(json.dumps({"cameras": {"\U0001f697": "a.mp4"}})).cameras) == ["\U0001f697"]


def test_anchors_and_merges(load, yard):
    config = load(
        "x-slow: &slow {gap: 9, cooldown: 1m}\n" + yard + "  a: &a {when: enters, zone: porch, gap: 5}\n"
        "  b: {when: leaves, <<: [*a, *slow]}\n"
    )
    b = config.plan("yard").goals[1]
    assert (b.when, b.zone, b.gap, b.cooldown) == ("leaves", "porch", 5, 60)


def test_variables_fill_any_value_and_are_not_parsed(load, monkeypatch):
    monkeypatch.setenv("RATE", "2.5")
    monkeypatch.setenv("FILE", "a: {b} #${RATE}.mp4")
    monkeypatch.delenv("UNSET", raising=False)
    config = load(
        "# ${UNSET}\ncameras:\n  c: {source: ${FILE}, fps: ${RATE}, budget: ${UNSET:-3}}\n  d: $${UNSET}.mp4"
    )
    camera = config.cameras["c"]
    assert (camera.source.rsplit("/")[-1], camera.fps, camera.budget) == ("a: {b} #${RATE}.mp4", 2.5, 3)
    assert config.cameras["d"].source.endswith("/${UNSET}.mp4")


@pytest.mark.parametrize(
    ("template", "value", "url"),
    [
        ("rtsp://admin:${V}@h/s", "p@#%:/ ü", "rtsp://admin:p%40%23%25%3A%2F%20%C3%BC@h/s"),
        ("rtsp://${V}@h/s", "admin:p:@", "rtsp://admin:p%3A%40@h/s"),
        ("rtsp://u:p@${V}", "h:554/s?a=b", "rtsp://u:p@h:554/s?a=b"),
        ("${V}", "rtsp://u:p%40@h/s", "rtsp://u:p%40@h/s"),
    ],
)
def test_only_credentials_are_percent_encoded(load, monkeypatch, template, value, url):
    monkeypatch.setenv("V", value)
    assert load(f"cameras:\n  c:\n    source: {template}").cameras["c"].source == url
