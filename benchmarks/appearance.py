"""Measures how well appearance tells people and things apart, and what it costs.

    python benchmarks/appearance.py SHARED cars    # claims each car, and watches it return in other light
    python benchmarks/appearance.py SHARED marks   # marked places in other light, and with people there
    python benchmarks/appearance.py SHARED visits  # follows people from one camera to another
    python benchmarks/appearance.py SHARED cost    # CPU on vtest and memory of two cameras, on and off
    python benchmarks/appearance.py SHARED means   # writes percept/appearance/means.json

The people are scored by the shared folder's own `bench/looks.py`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

import percept.appearance
from percept.appearance.false_alarms import SAME_THING
from percept.appearance.gallery import Sighted, SiteGallery
from percept.appearance.metric import pack, shape_distance
from percept.appearance.sightings import Sighting
from percept.common.geometry import Box, clamp, overlap
from percept.sources import open_source
from percept.store.state import State
from percept.vision.embedding.dino import Kind, shared_model

PERCEPT = [os.environ["PERCEPT"]] if "PERCEPT" in os.environ else [sys.executable, "-m", "percept"]
LABELLED = ("vtest/vtest.avi", "video/MOT17-09/video.mp4", "video/TUD-Stadtmitte/video.mp4")
ROADS = ("clips/motorway.mp4", "clips/highway.mp4", "clips/night-drive.mp4", "clips/shaking-road.mp4")


CARS = "abcd"
# A gain, a gamma, and the gains of blue and red.
LIGHTS = {
    "the same": (1.0, 1.0, 1.0, 1.0),
    "dull": (0.75, 1.0, 1.0, 1.0),
    "bright": (1.25, 1.0, 1.0, 1.0),
    "evening": (0.85, 1.1, 0.88, 1.08),
    "overcast": (0.9, 0.85, 1.08, 0.95),
    "dusk": (0.5, 1.0, 1.05, 0.97),
}


def percept_json(*words: object) -> list[dict]:
    done = subprocess.run([*PERCEPT, *map(str, words), "--json"], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def lit(image: np.ndarray, light: tuple[float, ...], random: np.random.Generator) -> np.ndarray:
    gain, gamma, blue, red = light
    shown = 255 * (image / 255) ** gamma * gain * np.array([blue, 1.0, red])
    return np.clip(shown + random.normal(0, 2, (*image.shape[:2], 1)), 0, 255).astype(np.uint8)


def film_cars(source: Path, target: Path, lights: list[tuple[float, ...]]) -> float:
    """Writes the clip once in each light, each time from other frames. Returns the seconds of one pass."""
    frames, random = [frame.bgr() for frame in open_source(source)], np.random.default_rng(0)
    with av.open(str(target), "w") as container:
        stream = container.add_stream(
            "libx264", Fraction(25, 6), options={"preset": "veryfast", "threads": "1"}
        )
        stream.height, stream.width = frames[0].shape[:2]
        for number, light in enumerate(lights):
            before = np.array(lights[max(number - 1, 0)])
            for index, image in enumerate(frames[(number + 1) % 3 :: 3][:125]):
                now = before + (light - before) * min(index / 12, 1)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(lit(image, now, random), "bgr24")))
        container.mux(stream.encode())
    return 125 * 6 / 25


def which_car(incident: dict, seconds: float) -> str:
    """The second and the third car pass each other, on the left and in the middle."""
    t, (left, _, right, _) = incident["t"] % seconds, incident["box"]
    return "a" if t < 11 else "d" if t > 22 else "b" if left + right < 0.8 else "c"


def claim_cars(data: Path) -> None:
    clip = data / "clips/cars.mp4"
    with tempfile.TemporaryDirectory() as scratch:
        seconds = film_cars(clip, looped := Path(scratch, "looped.mp4"), list(LIGHTS.values()))
        for detector, label in (("detr", {"label": "car"}), ("detr", {}), ("motion", {})):
            # Each car has a goal that only its own claim can silence, so one watch tries all four claims.
            goal = {"when": "appears", **label}
            goals = {car: goal | {"unless": f"car_{car}"} for car in CARS} | {"any": goal}
            camera = {"source": str(clip), "fps": 5, "detector": detector}
            config, state = Path(scratch, "watch.yaml"), tempfile.mkdtemp(dir=scratch)
            config.write_text(json.dumps({"cameras": {"cam": camera}, "goals": goals}))
            for each in percept_json("watch", config, "--state", state):
                if each["goal"] == "any":
                    percept_json(
                        "claim", each["id"], "--as", f"car_{which_car(each, seconds)}", "--state", state
                    )
            incidents = percept_json("watch", config, "--source", looped, "--state", state)
            print(f"{detector}, {label or 'any label'}: {silences(incidents, seconds)}")


def silences(incidents: list[dict], seconds: float) -> str:
    returns, alerted, wrongly = [each for each in incidents if each["goal"] == "any"], [], 0
    for seen in returns:
        fired, car = (
            {each["goal"] for each in incidents if each["subject"] == seen["subject"]},
            which_car(seen, seconds),
        )
        alerted += [f"{car} in light '{list(LIGHTS)[int(seen['t'] // seconds)]}'"] * (car in fired)
        wrongly += len(set(CARS) - fired - {car})
    return (
        f"{len(returns) - len(alerted)} of {len(returns)} returns silenced, and other cars"
        f" {wrongly} of {len(returns) * (len(CARS) - 1)} times. Alerted: {', '.join(alerted) or 'none'}"
    )


def labelled_boxes(video: Path) -> dict[int, list[Box]]:
    """Returns every labelled box of each frame, in fractions."""
    boxes, size = defaultdict(list), np.tile(open_source(video).info.size, 2)
    for frame, _, x, y, width, height, *_ in np.loadtxt(video.parent / "gt/gt.txt", delimiter=","):
        boxes[int(frame) - 1].append(clamp(tuple(np.array([x, y, x + width, y + height]) / size)))
    return boxes


def check_marks(data: Path) -> None:
    """Marks places where labelled people come, while they are empty, and compares them with other moments."""
    lights = LIGHTS | {"grey": (0.8, 1.0, 1.0, 1.0), "dark grey": (0.3, 1.0, 1.0, 1.0)}
    random, same, tried = np.random.default_rng(0), Counter(), Counter()

    def view(image: np.ndarray, box: Box, light: str = "the same") -> np.ndarray:
        left, top, right, bottom = np.rint(np.array(box) * np.tile(image.shape[1::-1], 2)).astype(int)
        crop = image[top:bottom, left:right]
        if "grey" in light:
            crop = crop.mean(axis=2, keepdims=True).repeat(3, axis=2)
        stored = cv2.imdecode(cv2.imencode(".jpg", lit(crop, lights[light], random))[1], cv2.IMREAD_COLOR)
        return shared_model().embed(stored, Kind.PERSON)[None]

    for video in (data / each for each in LABELLED):
        boxes, images = (
            labelled_boxes(video),
            {frame.index: frame.bgr() for frame in open_source(video, fps=2)},
        )
        people = [
            (index, box)
            for index in images
            for box in boxes[index]
            if box[2] - box[0] > 0.02 < box[3] - box[1]
        ]
        for index, box in (people[each] for each in random.permutation(len(people))[:100]):
            empty = [each for each in images if not any(overlap(box, other) for other in boxes[each])]
            if len(empty) < 2:
                continue
            marked, light = view(images[empty[0]], box), random.choice(list(lights))
            for name, image in ((light, images[empty[-1]]), ("a person there", images[index])):
                tried[name] += 1
                same[name] += shape_distance(view(image, box, light), marked) <= SAME_THING
    for name in (*lights, "a person there"):
        print(f"{name:15} {same[name]} of {tried[name]} taken for the marked thing")


def follow_visits(data: Path) -> None:
    """Sends small groups of `people/` from a gate to a porch, with a stranger who comes only to the porch."""
    people, random = sorted((data / "people").iterdir()), np.random.default_rng(0)

    @cache
    def views(person: Path, camera: str) -> np.ndarray:
        files = sorted(person.glob(f"0{1 + (camera == 'porch')}_*.png"))
        return np.stack([shared_model().embed(cv2.imread(str(file)), Kind.PERSON) for file in files])

    def passes(gallery: SiteGallery, person: Path, camera: str, at: float) -> str | None:
        """Returns the visit that an alert would name after three views. Then the person walks on."""
        seen, visit, sure = np.roll(views(person, camera), random.integers(8), axis=0), f"{camera}{at}", None
        for count, ended in (3, False), (6, True):
            head = 0, camera, "run", str(at), at, "person", at, at + count, True, False, ended, None, 1.0
            found = gallery.identify(
                Sighted(Sighting(*head, visit, sure, 0.0, pack(seen[:count])), count, True, ended)
            )
            visit, sure = found.visit, found.visit_confidence
        return visit

    for half, folders in ("tuning half", people[::2]), ("set aside", people[1::2]):
        for site, rounds in ("a new site", 1), ("after 8 groups", 9):
            tally = Counter()
            for _ in range(60):
                with tempfile.TemporaryDirectory() as scratch:
                    gallery = SiteGallery(State(Path(scratch)), list)
                    for at in range(0, rounds * 3600, 3600):
                        stranger, *group = random.permutation(folders)[: random.integers(2, 5)]
                        gate = {
                            each: passes(gallery, each, "gate", at + 7 * n) for n, each in enumerate(group)
                        }
                        order = enumerate(random.permutation([stranger, *group]))
                        porch = {each: passes(gallery, each, "porch", at + 35 + 7 * n) for n, each in order}
                for person, visit in porch.items():
                    right = visit == gate.get(person)
                    tally.update(
                        came=person in gate, right=right, seen=1, wrong=not right and visit in gate.values()
                    )
            followed, wrongly = f"{tally['right']} of {tally['came']}", f"{tally['wrong']} of {tally['seen']}"
            print(f"{half}, {site}: {followed} followed, and {wrongly} put into another's visit")


def usage_of(config: dict) -> tuple[float, float]:
    """Returns a watch's CPU seconds and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "watch.yaml")).write_text(json.dumps(config))
        words = "watch", file, "--state", Path(scratch, "state"), "--json"
        usage = os.wait4(subprocess.Popen([*PERCEPT, *words], stdout=subprocess.DEVNULL).pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure_cost(data: Path) -> None:
    sets = {"vtest": ["vtest/vtest.avi"], "two cameras": ["clips/cars.mp4", "video/MOT17-09/video.mp4"]}
    for name, videos in sets.items():
        for appearance in False, True:
            settings = {"fps": 5, "appearance": appearance}
            cameras = {f"c{n}": {"source": str(data / each), **settings} for n, each in enumerate(videos)}
            goals = {"seen": {"when": "appears", "label": ["person", "car"]}}
            cpu, memory = usage_of({"cameras": cameras, "goals": goals})
            print(f"{name:12} appearance {'on ' if appearance else 'off'} {cpu:6.1f} CPU s {memory:5.0f} MB")


def mean_vector(video: Path, rows: Path, kind: Kind) -> np.ndarray:
    """Returns the mean over a frame a second of the boxes in a MOTChallenge file."""
    boxes, vectors = defaultdict(list), []
    for frame, _, x, y, width, height, counts, *_ in np.loadtxt(rows, delimiter=",", ndmin=2):
        if counts and min(x, y) >= 0 and max(width, height) >= 32:
            boxes[int(frame) - 1].append(np.s_[int(y) : int(y + height), int(x) : int(x + width)])
    last = -1.0
    for frame in open_source(video, fps=5):
        if boxes[frame.index] and frame.t - last >= 1:
            last = frame.t
            vectors += [shared_model().embed(frame.bgr()[box], kind) for box in boxes[frame.index][:4]]
    return np.mean(vectors, axis=0)


def write_means(data: Path) -> None:
    """None of this footage is in `people/` or `cars.mp4`, on which recognition is scored."""
    people = [mean_vector(data / each, (data / each).parent / "gt/gt.txt", Kind.PERSON) for each in LABELLED]
    things = []
    with tempfile.TemporaryDirectory() as scratch:
        for each in ROADS:
            rows = Path(scratch) / "tracks.txt"
            track = ["track", data / each, "--fps", "5", "--detector", "motion", "--out", rows]
            subprocess.run([*PERCEPT, *track], check=True)
            things.append(mean_vector(data / each, rows, Kind.THING))
    means = {Kind.PERSON: np.mean(people, axis=0), Kind.THING: np.mean(things, axis=0)}
    numbers = {kind: np.rint(mean * 10_000).astype(int).tolist() for kind, mean in means.items()}
    target = Path(percept.appearance.__file__).with_name("means.json")
    target.write_text(json.dumps(numbers, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parts = {
        "cars": claim_cars,
        "marks": check_marks,
        "visits": follow_visits,
        "cost": measure_cost,
        "means": write_means,
    }
    parser.add_argument("what", choices=list(parts))
    given = parser.parse_args()
    parts[given.what](given.shared.absolute() / "data")


if __name__ == "__main__":
    main()
