"""A state in which drawn things pass two cameras, one after another."""

from datetime import UTC, datetime
from types import SimpleNamespace

import cv2
import numpy as np

import percept
from percept.appearance import sightings
from percept.appearance.metric import pack
from percept.store.history import History
from percept.store.state import State
from percept.vision.embedding import dino

RED, BLUE, GREEN = (30, 30, 220), (220, 80, 20), (40, 180, 40)
PASSES = {"gate": ("ball", "box", "tree"), "<b>Yard": ("box", "ball")}
BOX = 0.3, 0.25, 0.6, 0.85


def picture_of(thing, ground=120):
    image = np.full((180, 320, 3), ground, np.uint8)
    image[:36, ::4] = image[-20::4] = image[:, :70:6] = image[:, 230::6] = (
        30  # A blank view counts as covered.
    )
    if thing == "ball":
        cv2.circle(image, (144, 99), 45, RED, -1, cv2.LINE_AA)
    elif thing == "box":
        cv2.rectangle(image, (102, 55), (186, 143), BLUE, -1)
    elif thing == "tree":
        cv2.fillPoly(image, [np.array([(144, 48), (100, 150), (188, 150)])], GREEN, cv2.LINE_AA)
    return image


def watch_passes(folder, camera, things, hour, **config):
    shown = [thing if step < 6 else None for thing in things for step in range(60)]
    frames = [(step / 2, picture_of(thing, 100 + 2 * hour)) for step, thing in enumerate(shown)]
    found = percept.watch(
        {"cameras": {camera: {"source": "-"}}, "goals": {"seen": {"when": "appears"}}} | config,
        source=frames[:-50],
        detector=lambda image: [percept.Detection("toy", 0.9, BOX)] if np.ptp(image[99, 144]) else [],
        start=datetime(2026, 3, 1, hour, tzinfo=UTC),
        state=folder,
    )
    return list(found)


def make_site(folder):
    ball, box, tree = watch_passes(folder, "gate", PASSES["gate"], 10)
    box_again, ball_again = watch_passes(folder, "<b>Yard", PASSES["<b>Yard"], 12)
    names = {"ball": ball, "box": box, "tree": tree, "box_again": box_again, "ball_again": ball_again}
    return SimpleNamespace(folder=folder, state=State(folder), **names)


def add_sighting(site, incident, thing, *, ended=True):
    """Stores a view of the thing as the only one of the incident's subject, and returns its bytes."""
    views = pack(dino.shared_model().embed(picture_of(thing)[45:153, 96:192], dino.Kind.THING))
    fields = {"camera": incident.camera, "subject": incident.subject, "label": "toy", "link": None}
    fields |= {"since": incident.epoch, "until": incident.epoch + 5, "ended": ended, "views": views}
    with sightings.writing(site.state) as stored, History(site.state) as history:
        fields["run"] = history.run_of(incident.id)
        stored.delete("camera = ? AND subject = ?", incident.camera, incident.subject)
        stored.put(sightings.Sighting(**dict.fromkeys(sightings.Sighting._fields, 0) | fields))
    return views


def ids(found):
    return [match.incident.id for match in found.matches]
