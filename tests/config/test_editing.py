import codecs
import json

import pytest

from percept.common.errors import InputError
from percept.config import load_config
from percept.config.editing import save_shapes, with_shapes

PORCH = ((0.1, 0.5), (0.5, 0.5), (0.5, 1.0))
WIDER = ((0.1, 0.5), (0.75, 0.5), (0.5, 1.0))
SQUARE = ((0.0, 0.0), (0.2, 0.0), (0.2, 0.2), (0.0, 0.2))
GATE = ((0.6, 0.2), (0.6, 1.0))
P = "[[0.1, 0.5], [0.5, 0.5], [0.5, 1]]"
BEFORE = """\
# Café
cameras:
  yard:   # the back
    source: 'rtsp://me:${SECRET}@yard/1'
    zones:
      # by the door
      porch: [[0.10, .5], [0.5, 0.5], [0.5, 1.0]]  # steps
      old: [[0, 0], [1, 0], [1, 1]]
    fps: 5
  door: b.mp4  # short
goals:
  visitor: {when: enters, zone: porch}
notify:
  - webhook: ${HOOK}
"""
AFTER = BEFORE.replace("[0.5, 0.5]", "[0.75, 0.5]").replace(
    "old: [[0, 0], [1, 0], [1, 1]]\n    fps: 5\n",
    "shed: [[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]\n    fps: 5\n"
    "    lines:\n      gate: [[0.6, 0.2], [0.6, 1]]\n",
)
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: text.encode("utf-16-be"),
    "ansi": lambda text: text.encode("cp1252"),
    "utf-32": lambda text: text.encode("utf-32"),
    "marked big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "ansi behind a utf-8 mark": lambda text: codecs.BOM_UTF8 + text.encode("cp1252"),
    "dos": lambda text: text.replace("Café", "Tür").encode("cp850"),
    "shift-jis": lambda text: text.replace("Café", "玄関、カメラ。").encode("cp932"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "fenced": lambda text: f"```yaml\n{text}```".encode(),
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    for name in "SECRET", "HOOK", "WAIT":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "watch.yaml"


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_no_other_byte_changes(file, saved):
    file.write_bytes(saved(BEFORE))
    save_shapes(file, "yard", {"porch": WIDER, "shed": SQUARE}, {"gate": GATE})
    assert file.read_bytes() == saved(AFTER)


@pytest.mark.parametrize(
    "comment", ["Café".encode("cp1252"), "Źródło".encode("cp1250"), "”".encode() + b"\xe9"]
)
def test_a_new_name_is_escaped_in_a_file_that_is_not_unicode(file, comment):
    before = b"# %s\n" % comment * 10 + b"cameras:\n  yard:\n    source: a.mp4\n"
    file.write_bytes(before)
    save_shapes(file, "yard", {"tür": PORCH}, {})
    assert file.read_bytes() == before + f'    zones:\n      "t\\u00fcr": {P}\n'.encode()


LAYOUTS = [
    "cameras:\n  yard: a.mp4  # keep\n  door: b.mp4",
    "cameras:\n  door: b.mp4  # keep\n  yard:\n    a.mp4",
    "cameras: {yard: a.mp4, door: b.mp4}  # keep",
    "Cameras:\n  yard: {Source: a.mp4, Zones: {}, lines: }  # keep\n  door: b.mp4\n",
    "cameras:\n  yard:\n    zones:  # keep\n    lines: []\n    source: >-\n      a.mp4\n\n  door: b.mp4\n",
    "cameras:\n  door: b.mp4\n  yard:\n    source: a.mp4\n    zones:  # keep\n      porch:\n"
    "      - [0.1, 0.5]\n      - - 0.5\n        - 0.5\n      - [0.5, 1]\n",
    f"cameras:\n  yard: &base  # keep\n    source: a.mp4\n    zones:\n      porch: {P}\n  door: *base\n",
    f"cameras:\n  door: &base {{source: a.mp4, zones: {{porch: {P}}}}}\n  yard: *base  # keep\n",
    f"x-a: &a {{zones: {{porch: {P}}}}}  # keep\ncameras:\n  yard: {{<<: *a, source: a.mp4}}\n"
    "  door: {<<: *a, source: b.mp4}\n",
    f"cameras:\n  yard:\n    source: a.mp4\n    zones: &z  # keep\n      porch: &p {P}\n    ignore: [*p]\n"
    "  door: {source: b.mp4, zones: *z}\n",
    f"cameras:\n  door: {{source: b.mp4, zones: &z {{porch: {P}}}}}\n  yard:\n    source: a.mp4\n"
    "    zones:  # keep\n      <<: *z\n",
    *(
        json.dumps({"cameras": {"yard": yard, "door": "b.mp4"}}, indent=indent)
        for yard in ("a.mp4", {"source": "a.mp4", "zones": {"old": SQUARE, "porch": PORCH, "last": SQUARE}})
        for indent in (None, 2, "\t")
    ),
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_any_layout_takes_any_change(file, text):
    file.write_text(text)
    before = load_config(file)
    for zones, lines in [
        ({"porch": WIDER}, {}),
        ({"porch": SQUARE, 'a: "b" #é': PORCH, "null": PORCH}, {"gate": GATE}),
        ({"null": PORCH}, {}),
        ({}, {}),
        ({"12": PORCH}, {"gate": GATE}),
    ]:
        tried = with_shapes(file, "YARD", zones, lines)
        save_shapes(file, "yard", zones, lines)
        after = load_config(file)
        expected = before.cameras["yard"].model_copy(update={"zones": zones, "lines": lines})
        assert after.cameras == tried.cameras == before.cameras | {"yard": expected}
        assert json.loads(file.read_text()) if text.startswith("{") else "# keep" in file.read_text()


@pytest.mark.parametrize(
    ("camera", "zones", "problem"),
    [
        ("yard", {}, "zone 'porch'"),
        ("yard", {"porch": PORCH[:2]}, "at least 3"),
        ("yard", {"porch": [(10, 20), (30, 20), (30, 90)]}, "pixels"),
        ("yard", {"porch": [None]}, "list of"),
        ("yard", {"porch": PORCH, "": PORCH}, "a name takes"),
        ("yrad", {}, "Did you mean 'yard'"),
    ],
)
def test_what_would_not_load_is_not_saved(file, camera, zones, problem):
    file.write_bytes(BEFORE.encode())
    with pytest.raises(InputError, match=problem):
        save_shapes(file, camera, zones, {})
    assert file.read_bytes() == BEFORE.encode()


def test_a_goal_with_an_unset_variable_still_needs_its_zone(file):
    file.write_text("cameras: {yard: '${SECRET}'}\ngoals: {a: {when: dwells, zone: porch, for: '${WAIT}'}}")
    with pytest.raises(InputError, match="zone 'porch'"):
        save_shapes(file, "yard", {"shed": SQUARE}, {})
    assert with_shapes(file, "yard", {"porch": PORCH}, {}).plan("yard").goals == ()


def test_the_sites_modes_and_location_are_known_without_the_cameras_variables(file):
    goal = "{when: appears, modes: closed, schedule: sunset-sunrise}"
    site = "timezone: UTC\nlocation: [50, 0]\nmodes: [closed, open]"
    file.write_text(f"cameras: {{yard: '${{SECRET}}'}}\ngoals: {{a: {goal}}}\n{site}")
    assert with_shapes(file, "yard", {"porch": PORCH}, {}).plan("yard").goals[0].modes == ("closed",)


def test_mode_and_link_stay(file, tmp_path):
    real = tmp_path / "real.yaml"
    real.write_bytes(BEFORE.encode())
    real.chmod(0o640)
    file.symlink_to(real)
    save_shapes(file, "door", {"porch": PORCH}, {})
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert (
        f"  door:\n    source: b.mp4  # short\n    zones:\n      porch: {P}\n".encode() in real.read_bytes()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["real.yaml", "watch.yaml"]
