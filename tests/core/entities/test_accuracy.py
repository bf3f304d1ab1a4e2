"""Holds the tracker to its accuracy on real, labelled sequences."""

import runpy
from collections import Counter

import msgspec
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from percept.common.geometry import iou
from percept.config import parse_config
from percept.core.core import Core
from percept.core.inputs import Detection, Observation
from tests.support import fired


@pytest.fixture(scope="module")
def bench(shared):
    return runpy.run_path(str(shared / "bench" / "incidents.py"))


def frames(sequence, name, fps):
    """For each frame taken: its time, its rows of that MOTChallenge file, and their boxes."""
    rows = np.loadtxt(sequence.folder / name / f"{name}.txt", delimiter=",")
    for frame in range(1, sequence.frames + 1, int(np.ceil(sequence.rate / fps))):
        own = rows[rows[:, 0] == frame]
        boxes = np.c_[own[:, 2:4], own[:, 2:4] + own[:, 4:6]] / sequence.size
        yield (frame - 1) / sequence.rate, own.tolist(), list(map(tuple, boxes.tolist()))


def watch(bench, sequence, fps):
    """The incidents, and the entities after each frame."""
    core = Core("run", parse_config(bench["config"](sequence.folder)).plan("cam"))
    incidents, shown, aspect = [], [], float(sequence.size[0] / sequence.size[1])
    for t, rows, boxes in frames(sequence, "det", fps):
        found = tuple(Detection("person", row[6], box) for row, box in zip(rows, boxes, strict=True))
        incidents += fired(core.step(Observation(t, found, aspect)))
        shown.append([entity for entity in core.graph.entities if entity.reported])
    return msgspec.to_builtins(incidents), shown


def identity_recall(sequence, shown, fps):
    """The share of labelled boxes that the one entity best matched to each person covers: IDF1's recall."""
    together, labelled = np.zeros((1000, 1000)), 0
    for (_, rows, boxes), entities in zip(frames(sequence, "gt", fps), shown, strict=True):
        for row, box in zip(rows, boxes, strict=True):
            if row[6]:
                labelled += 1
                together[int(row[1]), [e.number for e in entities if iou(e.box, box) >= 0.5]] += 1
    return together[linear_sum_assignment(together, maximize=True)].sum() / labelled


@pytest.mark.parametrize(("fps", "most_errors", "least_recall"), [(5, 145, 0.66), (60, 145, 0.675)])
def test_accuracy_does_not_fall(bench, shared, fps, most_errors, least_recall):
    tally, delays, recalls = Counter(), [], []
    for folder in sorted((shared / "data" / "mot").iterdir()):
        sequence = bench["load"](folder)
        incidents, shown = watch(bench, sequence, fps)
        counts, late = bench["score"](sequence, incidents)
        tally, delays = tally + counts, delays + late
        recalls.append(identity_recall(sequence, shown, fps))
    assert tally["missed"] + tally["duplicate"] + tally["false"] <= most_errors
    assert np.median(delays) <= 0.5
    assert np.mean(recalls) >= least_recall
