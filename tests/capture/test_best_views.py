"""The best view of a subject, and how it joins the episode."""

import json

import av
import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from evidence import LossReason, handle_for
from percept.capture import Annotation, Capture
from percept.config import EvidenceConfig
from percept.core.entities import Entity
from percept.sources.iterable import ArrayFrame
from tests.support import percept

FAR, NEAR, CUT = (0.4, 0.4, 0.45, 0.5), (0.3, 0.3, 0.5, 0.8), (0.0, 0.2, 0.3, 1.0)
PERSON = Entity(1, "person-1", "person", 0.9, FAR, True, 0.0, FAR, 0.0, None, {})


class Grey(ArrayFrame):
    """A frame whose shade tells its time. Its main stream is four times as large."""

    def __init__(self, t, *, main=False):
        super().__init__(t, 0, np.full((480, 640, 3), 20 * t, np.uint8))
        self.has_main = main

    def for_evidence(self, t):
        return ArrayFrame(t, 0, np.full((1920, 2560, 3), 20 * t, np.uint8)) if self.has_main else self


def visit(store, *, main=False, meanwhile=lambda: None):
    """Someone comes near, is overlapped, is missed, and leaves past the camera. Only second 2 is clear."""
    capture, larger = Capture(store, EvidenceConfig(), live=True), (0.2, 0.2, 0.5, 0.9)
    other = replace(PERSON, symbol="person-2", box=larger)
    seen = [
        [PERSON],
        [PERSON],
        [replace(PERSON, box=NEAR)],
        [replace(PERSON, box=larger), other],
        [replace(PERSON, box=larger, seen=False)],
        [replace(PERSON, box=CUT)],
        [],
    ]
    capture.incident("ep", 0.0, Grey(0), Annotation("visitor", FAR), 0.0, PERSON.symbol)
    for t, entities in enumerate(seen):
        capture.observe(t, Grey(t, main=main), entities)
        capture.advance(t)
    meanwhile()
    capture.episode_ended("ep", 5.0)
    capture.advance(10.0)
    return store.get(handle_for("ep", "best_view"))


@pytest.mark.parametrize(("main", "height"), [(False, 312), (True, 640)])
def test_the_largest_clear_view_is_kept(store, main, height):
    view = cv2.imdecode(np.frombuffer(visit(store, main=main).data, np.uint8), cv2.IMREAD_COLOR)
    assert (view.mean() / 20, len(view)) == pytest.approx((2, height), abs=0.1)


def test_nothing_joins_an_episode_that_was_erased_while_it_went_on(store):
    view = visit(store, meanwhile=lambda: [store.erase(each) for each in store.of_episode("ep").values()])
    assert view.reason is store.get(handle_for("ep", "clip")).reason is LossReason.ERASED
    assert store.usage().items == 0


def test_a_view_that_is_still_to_come_is_pending(store):
    seen = []
    visit(store, meanwhile=lambda: seen.append(store.get(handle_for("ep", "best_view")).reason))
    assert seen == [LossReason.PENDING]


def test_a_watch_follows_the_visit_and_its_best_view_is_fetched_and_erased(film, tmp_path):
    video, state = film(20, lambda t: (t - 2) / 15 if 4 <= t < 14 else None), tmp_path / "state"
    incident = json.loads(percept("watch", video, "--state", state, "--json").stdout)
    assert incident["evidence"] == [handle_for(incident["episode"], kind) for kind in ("picture", "crop")]
    percept("evidence", incident["id"], "--clip", "--state", state, "--out", tmp_path / "clip.mp4")
    with av.open(tmp_path / "clip.mp4") as clip:
        lit = [frame.to_ndarray(format="gray")[160].max() > 230 for frame in clip.decode()]
    assert (lit.index(True), sum(lit), lit[::-1].index(True)) == pytest.approx((30, 100, 30), abs=6)
    fetch = ("evidence", incident["id"], "--best-view", "--state", state, "--json")
    assert json.loads(percept(*fetch).stdout)["media_type"] == "image/jpeg"
    percept("evidence", incident["id"], "--erase", "--state", state)
    assert not list(state.glob("evidence/*/ev_*"))
