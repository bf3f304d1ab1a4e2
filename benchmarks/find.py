"""How well and how quickly `percept find` answers. It needs the extra `neural`.

Run: python benchmarks/find.py speed      exits with 1 if a search among 100,000 incidents misses its target
     python benchmarks/find.py accuracy   needs the shared data, in ../shared or $PERCEPT_SHARED
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count, groupby
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import numpy as np
from msgspec.structs import replace

import percept
from evidence import handle_for
from evidence.index import EvidenceIndex, IndexRow
from percept.capture.stills import StillTaker
from percept.common.times import rfc3339
from percept.find import descriptions
from percept.find.erasure import drop_lost
from percept.find.index import IndexEntry, Space, VectorGroup, index_path, open_index
from percept.find.indexing import needed_handles
from percept.sources import Frame, Image, open_source
from percept.store.ledger import Ledger
from percept.store.state import State
from percept.vision.annotation import Annotation
from percept.vision.embedding import dino, siglip

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
INCIDENTS, CAMERAS, REPEATS = 100_000, 8, 7
LIKE_TARGET, DESCRIPTION_TARGET = 0.3, 1.0


def fill(state: State) -> percept.Incident:
    """Watches and indexes one person, and adds copies with random vectors and without their files."""
    chance = np.random.default_rng(0)
    image = cv2.resize(chance.integers(0, 255, (36, 64, 3), np.uint8), (640, 360))
    (real,) = percept.watch(
        source=[(step / 5, image) for step in range(10)],
        detector=lambda _: [percept.Detection("person", 0.9, (0.4, 0.2, 0.5, 0.8))],
        state=state.folder,
    )
    percept.find_incidents(like=real, state=state.folder)
    percept.find_incidents("a person", state=state.folder)
    made = [
        replace(
            real,
            id=f"inc_{chance.bytes(12).hex()}",
            episode=f"ep_{number:024x}",
            camera=f"camera_{number % CAMERAS}",
            at=rfc3339(real.epoch + number),
        )
        for number in range(INCIDENTS - 1)
    ]
    with closing(Ledger(state.database)) as ledger, ledger.database.transaction() as db:
        ledger.write_incidents(db, made)
    with closing(EvidenceIndex(state.evidence, create=True)) as items, items.transaction():
        for each, kind in ((each, kind) for each in made for kind in ("picture", "crop")):
            handle = handle_for(each.episode, kind)
            items.add(IndexRow(handle, each.episode, kind, "image/jpeg", 1, "", True, time.time()))
    with open_index(state) as index, index.writing():
        for space, kind, length in (
            (Space.LOOKS, "person", dino.LENGTH),
            (Space.DESCRIPTIONS, "", siglip.LENGTH),
        ):
            for first in range(0, len(made), 5000):
                vectors = chance.standard_normal((5000, length), np.float32) / np.float32(length**0.5)
                rows = zip(count(first + 2), made[first : first + 5000], vectors)
                index.put(
                    space,
                    [
                        (IndexEntry(seq, i.id, needed_handles(i)), VectorGroup(i.camera, kind), v)
                        for seq, i, v in rows
                    ],
                )
            index.set_complete_to(space, INCIDENTS)
    return real


def timed(name: str, job: Callable[[], object]) -> float:
    """Prints the medians, and returns that of the CPU time, which other work on the machine leaves alone."""
    walls, cpus = [], []
    for _ in range(REPEATS):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        job()
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    print(f"{name:44}{statistics.median(cpus):6.2f} s of CPU {statistics.median(walls):6.2f} s in all")
    return statistics.median(cpus)


def speed() -> int:
    with tempfile.TemporaryDirectory() as folder:
        state, texts = State(Path(folder)), (f"a van with the number {number}" for number in count())
        example = fill(state)
        found = percept.find_incidents(like=example, state=folder)
        print(
            f"{found.searched + 1:,} incidents, an index of {index_path(state).stat().st_size / 1e6:.0f} MB"
        )
        like = timed("like an incident", lambda: percept.find_incidents(like=example, state=folder))
        timed(
            "  on one camera", lambda: percept.find_incidents(like=example, camera="camera_1", state=folder)
        )
        words = timed(
            "by a new description, once loaded", lambda: percept.find_incidents(next(texts), state=folder)
        )
        command = [sys.executable, "-m", "percept", "find", "--json", "--state", folder]
        for name, more in (
            ("the command, like", ["--like", example.id]),
            ("the command, by description", ["a van"]),
        ):
            timed(name, lambda more=more: subprocess.run([*command, *more], check=True, capture_output=True))
        timed("a sweep for lost evidence", lambda: drop_lost(state))
    return int(like > LIKE_TARGET or words > DESCRIPTION_TARGET)


def crops(labelled: list[tuple[str, float, list[float]]]) -> Iterator[Image]:
    """Yields each crop as a watch stores it."""
    for clip, rows in groupby(labelled, key=lambda row: row[0]):
        with closing(open_source(SHARED / "data" / clip)) as source:
            frames, frame = (item for item in source if isinstance(item, Frame)), None
            for _, t, box in rows:
                while frame is None or frame.t < t - 0.01:
                    frame = next(frames)
                stored = StillTaker().take(frame, Annotation("", box=tuple(box))).crop(25_600)
                yield cv2.imdecode(np.frombuffer(stored, np.uint8), cv2.IMREAD_COLOR)


def accuracy() -> int:
    """The prompt and the threshold were chosen on every other description, from the first."""
    labels = json.loads(Path(__file__).with_name("find_labels.json").read_bytes())
    encoder = siglip.PictureEncoder()
    images = list(crops(labels["crops"]))
    began = time.process_time()
    pictures = np.stack([encoder.embed(image) for image in images])
    print(f"{len(pictures)} crops, {(time.process_time() - began) / len(pictures):.2f} s of CPU each")
    texts, labelled = siglip.TextEncoder(), list(labels["descriptions"].items())
    for name, half in ("tuning", labelled[::2]), ("set aside", labelled[1::2]):
        first, confident, absent_poor, removed_poor = [], [], [], []
        for description, label in half:
            scores = pictures @ descriptions.description_vector(texts, description)
            best_other = np.delete(scores, label["fit"] + label["unsure"]).max()
            (removed_poor if label["fit"] else absent_poor).append(best_other < descriptions.POOR_BELOW)
            if label["fit"]:
                first.append((best := scores[label["fit"]].max()) > best_other)
                confident += [best >= descriptions.POOR_BELOW] if first[-1] else []
        print(name)
        for what, results in (
            ("the best match fits", first),
            ("  and is not called poor", confident),
            ("nothing fits, and the best is called poor", absent_poor),
            ("the same, with the fitting crops taken out", removed_poor),
        ):
            print(f"  {what:46}{sum(results):3} of {len(results)}")
    return 0


if __name__ == "__main__":
    parts = {"speed": speed, "accuracy": accuracy}
    sys.exit(parts[sys.argv[1]]() if sys.argv[1:] and sys.argv[1] in parts else __doc__)
