import os
import re
import subprocess
import sys

import pytest

from percept.common import extras
from tests.sources.recorder import write
from tests.support import PERCEPT, json_lines, percept, write_watch


def plug_in(folder, module):
    """The environment in which a package offers the command `wave`."""
    (folder / "waving.py").write_text(module)
    (folder / "waving-1.dist-info").mkdir()
    (folder / "waving-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: waving\nVersion: 1\n")
    (folder / "waving-1.dist-info/entry_points.txt").write_text("[percept.commands]\nwave = waving:wave\n")
    return os.environ | {"PYTHONPATH": str(folder), "COLUMNS": "80"}


def test_help_fits_a_screen_and_names_every_command(tmp_path):
    env = plug_in(tmp_path, "def wave():\n    print('hello')\n")
    text = percept("--help", env=env).stdout
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80
    assert ["Plug-ins", "wave"] in [line.split() for line in text.splitlines()]
    assert percept("wave", env=env).stdout == "hello\n"
    assert percept(status=2, env=env).stderr == text


def test_help_imports_no_command():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    command = [sys.executable, "-c", code + "from percept.cli import main; main()", "--help"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert not loaded & {"replay", "visualizer", "evidence", "msgspec", "sqlite3", "rich", "numpy"}
    assert {name.split(".")[2] for name in loaded if name.startswith("percept.cli.")} == {
        "app",
        "logs",
        "output",
    }


def test_a_broken_plug_in_fails_alone(tmp_path):
    env = plug_in(tmp_path, "raise RuntimeError('broken')")
    assert "cannot be loaded" in percept("wave", status=1, env=env).stderr
    assert not percept("incidents", "--json", "--state", tmp_path, env=env).stderr


def test_the_memorys_help_is_grouped_and_whole():
    text = percept("memory", "--help").stdout
    everyday = text.partition("\nEveryday:\n")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^  (\w+)", everyday) == ["ask", "search", "facts", "assert", "mark"]
    assert "\nFor agents:\n" in text and "..." not in text.partition("\n")[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["wach"], "Did you mean 'watch'?"),
        (["watch"], "See: percept watch --help"),
        (["incidents", "--nope"], "--nope"),
        (["incidents", "--limit", "0"], "--limit"),
        (["incidents", "--since", "1h", "--until", "2h"], "later than"),
        (["memory", "facts", "--since", "1h", "--until", "2h"], "later than"),
        (["memory", "promote", "x/a", "--half-life", "soon"], "--half-life: 'soon' is not a duration"),
        (["incidents", "--state", f"{__file__}/below"], "this is a file"),
    ],
)
def test_a_wrong_call_is_one_line(words, cause, tmp_path):
    done = percept(*words, status=2, env=os.environ | {"PERCEPT_STATE": str(tmp_path)})
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1 and cause in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("words", [["incidents", "--csv"], ["memory", "dump", "-"], ["schema"]])
def test_a_closed_pipe_ends_it_quietly(words, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    env = os.environ | {"PERCEPT_STATE": str(tmp_path)}
    done = subprocess.run([*PERCEPT, *words], stdout=writing, stderr=subprocess.PIPE, text=True, env=env)
    os.close(writing)
    assert done.returncode == 141 and "error" not in done.stderr.casefold()


def test_ctrl_c_ends_a_short_command_quietly(tmp_path):
    env = plug_in(tmp_path, "def wave():\n    raise KeyboardInterrupt\n")
    assert not percept("wave", status=130, env=env).stderr


def test_the_install_command_suits_the_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert extras.install_command("view") == "'/my env/python' -m pip install 'percept-watch[view]'"
    monkeypatch.setitem(sys.modules, "pip", None)
    assert extras.install_command("view") == "uv pip install 'percept-watch[view]' --python '/my env/python'"
    (tmp_path / "pipx_metadata.json").touch()
    assert extras.install_command("view") == f"pipx runpip {tmp_path.name} install 'percept-watch[view]'"


def test_doctor_names_the_extra_that_a_channel_lacks(tmp_path):
    config = write_watch(tmp_path, [], 1, notify=[{"mqtt": "mqtt://127.0.0.1:1"}])
    (tmp_path / "paho.py").write_text("raise ImportError('absent')")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = percept("doctor", config, "--state", tmp_path / "state", status=1, env=env)
    assert "percept-watch[mqtt]" in done.stdout


def test_erasing_an_incident_erases_all_its_evidence(tmp_path):
    video = write(tmp_path / "yard.mp4", seconds=10, visits=[(3, 8)])
    incident = json_lines(percept("watch", video, "--state", tmp_path, "--json"))[0]
    erased = json_lines(percept("evidence", incident["id"], "--erase", "--state", tmp_path, "--json"))
    assert len(erased) > 1 and set(incident["evidence"]) <= {each["handle"] for each in erased}
    assert "erased" in percept("evidence", incident["evidence"][-1], "--state", tmp_path, status=1).stderr
    percept("evidence", "ep_unknown", "--erase", "--state", tmp_path, status=1)
