"""Starts, asks and stops the real Home Assistant of `scripts/home-assistant`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.delivery.broker import until

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("PERCEPT_HOME_ASSISTANT") or CACHE / "percept/home-assistant")
needs_home_assistant = pytest.mark.skipif(
    not (HOME / "installed").exists(), reason="needs Home Assistant: run scripts/home-assistant --install"
)


class HomeAssistant:
    def __init__(self, folder, broker, automations=()):
        self.folder, self.broker, self.process = folder, broker, None
        (folder / "media").mkdir()
        shutil.copytree(ROOT / "deploy/home-assistant", folder / "blueprints/automation/percept")
        (folder / "configuration.yaml").write_text(json.dumps({"automation": list(automations)}))

    def start(self):
        """Returns once it has sent its birth message."""
        listener = self.broker.listen()
        words = [ROOT / "scripts/home-assistant", self.folder, str(self.broker.port)]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.ask()
        listener.until("homeassistant/status", b"online")

    def stop(self):
        process, self.process = self.process, None
        if process:
            process.communicate(timeout=60)

    def ask(self, action=None, **data):
        print(json.dumps(action and {"action": action, "data": data}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def until(self, states):
        """Waits until the entities have these states. None means that there is no such entity."""

        def now():
            found = self.ask()["states"]
            return {entity: found.get(entity) for entity in states}

        try:
            until(lambda: now() == states)
        except AssertionError:
            assert now() == states

    def events(self, camera, count=0):
        """Waits for so many of the camera's events, and returns the id and the picture of each."""

        def now():
            found = [each for each in self.ask()["events"] if each["entity"] == f"event.{camera}_incident"]
            return [(each["id"], bytes.fromhex(each["shown"])) for each in found]

        until(lambda: len(now()) >= count)
        return now()
