"""The site's gallery and its database, on vectors whose distances are known."""

import sqlite3
import time
from itertools import count

import numpy as np
import pytest

from percept.appearance.erasure import erase_subjects
from percept.appearance.gallery import Sighted, SiteGallery
from percept.appearance.metric import Strangers, pack, usual_vector
from percept.appearance.sightings import Sighting, reading, writing
from percept.common.errors import InputError
from percept.store.database import StoreError
from percept.store.state import State
from percept.vision.embedding.dino import LENGTH, Kind

NUMBERS = count(1)


def direction(*seed):
    vector = np.random.default_rng(seed).normal(size=LENGTH)
    return vector / np.linalg.norm(vector)


def views_of(who, camera, label, noise):
    """Strangers are about 0.3 apart. Another camera shifts everyone, and keeps part of how each looks."""
    place = ord(camera[0])
    own = 0.4 * direction(0, who) + 0.3 * direction(1, who, place) + 0.4 * direction(2, place)
    base = usual_vector(Kind.of(label)) + own
    return pack(np.stack([base + noise * direction(3, next(NUMBERS)) for _ in range(3)]))


class Site:
    def __init__(self, folder, names=()):
        self.state = State(folder)
        self.gallery = SiteGallery(self.state, lambda: names)

    def sees(self, who, camera="gate", at=0.0, label="person", noise=0.25, subject=None, **more):
        subject = subject or f"{label}-{next(NUMBERS)}"
        fields = {"moved": True, "poor": False, "ended": True, "link": None, "link_confidence": 1.0}
        sighting = Sighting(
            *(0, camera, "run", subject, at, label, at, at + 5),
            **fields,
            visit=f"visit_{subject}",
            visit_confidence=None,
            written=0.0,
            views=views_of(who, camera, label, noise),
        )
        usual = {"clear_views": 3, "trusted": True, "is_announced": False}
        return self.gallery.identify(Sighted(sighting, **usual | more))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_someone_who_returns_has_the_same_appearance_and_strangers_have_their_own(site):
    first = [site.sees(who, at=who * 1000.0) for who in range(6)]
    assert [each.appearance for each in first] == [f"look-{n}" for n in range(1, 7)]
    again = site.sees(2, at=9000.0)
    assert (again.appearance, again.own) == ("look-3", "look-7")
    assert 0.9 < again.confidence <= 1
    assert again.visit != first[2].visit


def test_two_people_who_swap_their_order_between_cameras_keep_their_visits(site):
    ann, bob = site.sees(1, "gate", 0), site.sees(2, "gate", 8)
    later = [site.sees(who, "porch", at) for who, at in ((2, 25), (1, 33), (3, 41))]
    assert [each.visit for each in later[:2]] == [bob.visit, ann.visit]
    assert all(0.7 <= each.visit_confidence <= 1 for each in later[:2])
    assert later[2].visit not in (ann.visit, bob.visit)
    assert later[2].visit_confidence is None


def test_recordings_that_are_read_out_of_order_make_one_visit(site):
    porch = site.sees(1, "porch", 30)
    assert site.sees(1, "gate", 0).visit == porch.visit


def test_twins_in_view_together_share_an_appearance_and_no_visit(site):
    one, other = site.sees(1, at=0), site.sees(1, at=2)
    assert one.appearance == other.appearance
    assert one.visit != other.visit


def test_identical_bottles_share_an_appearance_where_two_cars_as_far_apart_would_not(site):
    for label, shared in ("bottle", True), ("car", False):
        one, other = (site.sees(len(label), label=label, at=at, noise=0.35) for at in (0, 1))
        assert (one.appearance == other.appearance) == shared


def test_the_usual_order_of_the_cameras_is_learnt(site):
    for who in range(5):
        site.sees(who, "gate", who * 1000.0)
        site.sees(who, "porch", who * 1000.0 + 65)
    with reading(site.state) as sightings:
        ((origin, destination, times, gap),) = sightings.db.execute("SELECT * FROM routes")
    assert (origin, destination, times) == ("gate", "porch", 5)
    assert 50 < gap < 60


def test_a_claim_matches_its_own_car_only_and_only_from_trusted_views(site):
    ours = site.sees(1, label="car").own
    assert site.sees(1, at=100, label="car", claimed=(ours,)).matches[ours] >= 0.95
    assert site.sees(2, at=200, label="car", claimed=(ours,)).matches == {}
    assert site.sees(1, at=300, label="car", claimed=(ours,), trusted=False).matches[ours] < 0.95
    assert site.sees(1, at=400, claimed=(ours,)).matches == {}


def test_a_camera_whose_strangers_look_alike_asks_for_more_and_no_camera_asks_for_much_less():
    alike, unlike = Strangers(), Strangers()
    for step in range(200):
        alike, unlike = alike.with_pair(0.08 + 0.04 * (step % 2)), unlike.with_pair(0.9 + 0.1 * (step % 2))
    usual = Strangers().score(0.07, Kind.THING)
    assert alike.score(0.07, Kind.THING) < 2 < 3 < usual
    assert unlike.score(0.07 * 1.3, Kind.THING) == pytest.approx(usual)


def test_things_in_view_together_are_measured_once(site):
    site.sees(1, subject="person-a")
    for _ in range(2):
        site.sees(2, subject="person-b", beside=(("person-a", 0.0),))
    with reading(site.state) as sightings:
        assert sightings.db.execute("SELECT camera, pairs FROM strangers").fetchall() == [("gate", 1)]
        assert len(list(sightings.where("true"))) == 2


def test_limits_spare_what_is_claimed(site):
    ours = site.sees(0).own
    for who in range(1, 6):
        site.sees(who, at=who * 1000.0, claimed=(ours,))
    with writing(site.state) as sightings:
        assert sightings.prune(0.0, most=2) == {"gate": 3}
        assert [each.number for each in sightings.where("true ORDER BY number")] == [1, 5, 6]
        assert sightings.prune(time.time() + 1) == {}
        assert [each.number for each in sightings.where("true")] == [1]
    assert site.sees(9, at=9000).own == "look-7"


def test_someone_who_is_erased_leaves_no_bytes_and_is_not_known_again(site):
    site.sees(2, at=-1000)
    site.sees(1, subject="person-x")
    with reading(site.state) as sightings:
        (stored,) = sightings.where("subject = 'person-x'")
        assert erase_subjects(site.state, ["person-x"]) == 1
        files = b"".join(path.read_bytes() for path in site.state.folder.iterdir())
    assert not any(stored.views[start : start + 64] in files for start in range(0, 3400, 200))
    assert site.sees(1, at=100).appearance == "look-3"


def test_a_new_database_never_gives_a_name_that_the_state_has_used(tmp_path):
    site = Site(tmp_path, names=["look-9", "look-3-1", "car-7"])
    assert site.sees(1).own == "look-4-1"
    assert [site.gallery.series(owner) for owner in ("a", "b", "a")] == [5, 6, 5]
    assert site.sees(1, at=100, claimed=("look-1",)).matches == {}


def test_an_older_copy_of_the_database_gives_no_stranger_a_claimed_name(site):
    site.sees(1)
    older = site.state.appearances.read_bytes()
    ours = site.sees(2, at=1000).own
    site.state.appearances.write_bytes(older)
    stranger = Site(site.state.folder).sees(3, at=2000, claimed=(ours,))
    assert (stranger.own, stranger.matches) == ("look-3", {})


def test_a_damaged_database_is_named_with_the_remedy(site):
    site.state.appearances.write_bytes(b"junk" * 1000)
    with pytest.raises(StoreError, match=r"appearances.db.*Delete it"):
        site.sees(1)


def test_a_newer_database_is_refused(site):
    site.sees(1)
    sqlite3.connect(site.state.appearances).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(InputError, match="newer Percept"):
        site.sees(1)
