"""Measures how well things beyond COCO are named, and what a second opinion changes.

    python -m benchmarks.labels names SHARED     # real footage, with motion and with DETR
    python -m benchmarks.labels parcels SHARED   # drawn parcels, put down in real footage and taken away
    python -m benchmarks.labels opinion SHARED   # alerts for people, with and without a second opinion
    python -m benchmarks.labels vectors          # writes the vectors of the built-in descriptions

Everything runs at 5 frames a second. The times and places of the things are model-labelled. Captions, crops
and thresholds were chosen on the cases marked as tuning, before the model had seen any of the others.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.drawn_parcel import draw_parcel
from percept.common.geometry import WHOLE_PICTURE, Box, overlap
from percept.config import parse_config
from percept.core.core import Core
from percept.core.gate import Refusal
from percept.core.incidents import Incident
from percept.core.inputs import Input, Naming, NamingDoubt, SourceEnded
from percept.core.plan import CameraPlan
from percept.core.records import Fired, Record, Refused
from percept.runtime.loop import process_item
from percept.runtime.processors import ProcessorFactory
from percept.sources import open_source
from percept.sources.base import Frame, Image, SourceInfo
from percept.sources.iterable import ArrayFrame
from percept.vision.embedding.siglip import TextEncoder
from percept.vision.naming import descriptions

FPS = 5
SITE_LABELS = "parcel", "deer", "fox", "briefcase", "tarpaulin"
TUNING, SET_ASIDE = "tuning", "set aside"


class Thing(NamedTuple):
    label: str
    since: float
    until: float
    place: Box = WHOLE_PICTURE

    def is_subject_of(self, incident: Incident) -> bool:
        here = incident.box is not None and overlap(incident.box, self.place) > 0
        return incident.label == self.label and self.since <= incident.t <= self.until and here


class Case(NamedTuple):
    video: str
    since: float = 0.0
    until: float = 60.0
    things: tuple[Thing, ...] = ()


_DEER = (
    Thing("deer", 0, 9),
    Thing("deer", 11, 30, (0.7, 0.4, 1, 0.9)),
    Thing("deer", 11, 30, (0, 0.1, 0.3, 0.4)),
)
CASES = {
    TUNING: [
        Case("clips/night-deer.mp4", 0, 30, _DEER),
        Case("clips/left-briefcase.avi", things=(Thing("briefcase", 10, 39, (0.55, 0.4, 0.8, 0.8)),)),
        Case("clips/cars.mp4"),
        Case("clips/parked-cars.mp4", 0, 30),
        Case("clips/night-drive.mp4", 0, 90),
        Case("vtest/vtest.avi", 0, 25),
    ],
    SET_ASIDE: [
        Case("clips/night-deer.mp4", 30, 60, (Thing("deer", 30, 49),)),
        Case("clips/flapping-tarpaulin.mp4", things=(Thing("tarpaulin", 0, 35, (0, 0.25, 0.45, 1)),)),
        Case("clips/shop-door.mp4"),
        Case("clips/corridor.mp4"),
        Case("clips/highway.mp4", 0, 30),
        Case("clips/shaking-road.mp4", 0, 30),
        Case("clips/standing-reader.mp4"),
        Case("video/MOT17-09/video.mp4"),
        Case("video/TUD-Stadtmitte/video.mp4"),
    ],
}
PARCEL_PLACES = {
    "clips/corridor.mp4": (0.5, 0.93),
    "clips/shop-door.mp4": (0.55, 0.5),
    "clips/standing-reader.mp4": (0.25, 0.9),
    "clips/flapping-tarpaulin.mp4": (0.75, 0.85),
}
PUT_DOWN, TAKEN, PARCEL_SECONDS = 5.0, 16.0, 23.0


class Watched(NamedTuple):
    records: list[Record]
    inputs: list[Input]
    plan: CameraPlan

    @property
    def namings(self) -> list[Naming]:
        return [given for given in self.inputs if isinstance(given, Naming)]

    def without_namings(self) -> Watched:
        """Namings change neither the tracking nor the detector's calls, so they can just be left out."""
        core, inputs = Core("run", self.plan), [each for each in self.inputs if not isinstance(each, Naming)]
        return Watched([record for given in inputs for record in core.step(given)], inputs, self.plan)

    @property
    def incidents(self) -> list[Incident]:
        return [record.incident for record in self.records if isinstance(record, Fired)]

    @property
    def unknown(self) -> set[str | None]:
        refused = (record for record in self.records if isinstance(record, Refused))
        return {record.subject for record in refused if record.reason is Refusal.UNNAMED}


def frames(shared: Path, case: Case) -> Iterator[Frame]:
    for item in open_source(str(shared / "data" / case.video), fps=FPS):
        if isinstance(item, Frame) and item.t > case.until:
            return
        if isinstance(item, Frame) and item.t >= case.since:
            yield item


def watch(factory: ProcessorFactory, pictures: Iterator[Frame], goals: object, **camera: object) -> Watched:
    config = parse_config({"cameras": {"cam": {"source": "-", **camera}}, "goals": goals})
    processor = factory.build(config, "cam", SourceInfo("cam", pixels=True)).processor
    core, records, inputs = Core("run", config.plan("cam")), [], []
    for frame in pictures:
        step = process_item(frame, processor, core)
        records, inputs = records + step.records, inputs + step.inputs
    end = SourceEnded(core.t or 0.0)
    return Watched(records + core.step(end), [*inputs, end], core.plan)


def measure_names(factory: ProcessorFactory, shared: Path) -> None:
    goals = {label: {"when": "appears", "label": label} for label in SITE_LABELS}
    for detector, (part, cases) in product(("motion", "detr"), CASES.items()):
        total: Counter[str] = Counter()
        for case in cases:
            watched = watch(factory, frames(shared, case), goals, detector=detector)
            right = [each for each in watched.incidents if any(it.is_subject_of(each) for it in case.things)]
            found = sum(any(map(thing.is_subject_of, right)) for thing in case.things)
            wrong = [(each.label, each.subject, each.t) for each in watched.incidents if each not in right]
            counts = {
                "things": len(case.things),
                "found": found,
                "again": len(right) - found,
                "wrong": len(wrong),
                "asked": len({naming.subject for naming in watched.namings}),
                "unknown": len(watched.unknown),
                "calls": sum(naming.doubt is not NamingDoubt.TOO_SMALL for naming in watched.namings),
            }
            total.update(counts)
            print(" ", case.video, counts, *wrong, flush=True)
        print(detector, part, dict(total))


def with_parcel(pictures: Iterator[Frame], draw: Callable[[Image], Image], light: float) -> Iterator[Frame]:
    for frame in pictures:
        image = draw(frame.bgr()) if PUT_DOWN <= frame.t < TAKEN else frame.bgr()
        jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(image, alpha=light), [cv2.IMWRITE_JPEG_QUALITY, 60])[
            1
        ]
        yield ArrayFrame(frame.t, frame.index, cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def measure_parcels(factory: ProcessorFactory, shared: Path) -> None:
    kinds = {"left": {"when": "left_behind", "for": 3}, "taken": {"when": "removed"}}
    goals = {name: goal | {"label": "parcel"} for name, goal in kinds.items()}
    goals |= {f"any_{name}": goal for name, goal in kinds.items()}
    trials = [("motion", pixels, 1.0) for pixels in (20, 32, 64)]
    for detector, pixels, light in [*trials, ("motion", 64, 0.4), ("motion", 64, 0.15), ("detr", 64, 1.0)]:
        total: Counter[str] = Counter()
        for seed, (video, (x, y)) in enumerate(PARCEL_PLACES.items()):

            def draw(image: Image, x: float = x, y: float = y, size: int = pixels, seed: int = seed) -> Image:
                return draw_parcel(image, x, y, size / image.shape[1], 1000 + size + seed)

            pictures = with_parcel(frames(shared, Case(video, 0, PARCEL_SECONDS)), draw, light)
            watched, place = (
                watch(factory, pictures, goals, detector=detector),
                (x - 0.01, y - 0.05, x + 0.01, y),
            )
            there = [each for each in watched.incidents if each.box and overlap(each.box, place)]
            total.update({each.goal for each in there})
            total["wrong"] += sum(each.goal in kinds and each not in there for each in watched.incidents)
        print(
            f"{detector}, {pixels} pixels, light {light:g}, of {len(PARCEL_PLACES)}:", dict(total), flush=True
        )


def measure_opinion(factory: ProcessorFactory, shared: Path) -> None:
    goals = {"person": {"when": "appears", "label": "person"}}
    for part, cases in CASES.items():
        total: Counter[str] = Counter()
        for case in cases:
            checked = watch(factory, frames(shared, case), goals, second_opinion=True)
            before, after = (
                {it.subject: it for it in each.incidents} for each in (checked.without_namings(), checked)
            )
            sooner = [before[subject].t - after[subject].t for subject in before.keys() & after.keys()]
            lost, added = (
                [a[key] for key in a.keys() - b.keys()] for a, b in ((before, after), (after, before))
            )
            counts = {
                "alerts": len(before),
                "sooner": sum(seconds > 0 for seconds in sooner),
                "seconds": round(sum(sooner), 1),
                "later": sum(seconds < 0 for seconds in sooner),
                "lost": len(lost),
                "added": len(added),
                "calls": len(checked.namings),
                "refuted": len({naming.subject for naming in checked.namings if naming.refutes}),
            }
            total.update(counts)
            print(" ", case.video, counts, *((it.t, it.box) for it in lost + added), flush=True)
        print(part, dict(total))


def write_vectors() -> None:
    vectors = descriptions.embed_descriptions(TextEncoder(exact=True), descriptions.BUILT_IN)
    np.savez(descriptions.STORED, texts=descriptions.BUILT_IN, vectors=vectors.astype(np.float16))


def main() -> None:
    measures = {"names": measure_names, "parcels": measure_parcels, "opinion": measure_opinion}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=[*measures, "vectors"])
    parser.add_argument("shared", type=Path, nargs="?", default=Path("../shared"))
    arguments = parser.parse_args()
    if arguments.what == "vectors":
        write_vectors()
    else:
        measures[arguments.what](ProcessorFactory(), arguments.shared)


if __name__ == "__main__":
    main()
