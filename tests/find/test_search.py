import shutil
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from percept import InputError, find_incidents, read_evidence, watch
from percept.find.search import likely_matches
from tests.find.site import ids, picture_of
from tests.release.make import FIXTURES
from tests.support import actor, json_lines, percept, write_watch


def test_a_description_ranks_what_it_describes_first(site):
    found = find_incidents("a red ball", state=site.folder)
    assert set(ids(found)[:2]) == {site.ball.id, site.ball_again.id}
    assert [match.poor for match in found.matches] == [False, False, True, True, True]
    assert (found.searched, found.caveats()) == (5, [])
    assert read_evidence(found.matches[0].picture, state=site.folder).media_type == "image/jpeg"


def test_a_poor_best_match_is_said_to_be_poor(site):
    found = find_incidents("a horse", state=site.folder)
    assert found.matches[0].poor and "best match is poor" in found.caveats()[0]


def test_likely_matches_are_good_ones_among_those_given(site):
    among = site.ball_again.id, site.box.id, "inc_unknown"
    found = likely_matches(site.state, "a red ball", among)
    assert (ids(found), found.searched) == ([site.ball_again.id], 2)


def test_the_red_car_in_a_folder_of_recordings(shared, tmp_path):
    (tmp_path / "films").mkdir()
    shutil.copy(shared / "data/clips/cars.mp4", tmp_path / "films")
    assert len(list(watch(tmp_path / "films", fps=3, state=tmp_path))) == 4
    best, second, *_ = find_incidents("the red car", state=tmp_path).matches
    crop = cv2.imdecode(np.frombuffer(read_evidence(best.picture, state=tmp_path).data, np.uint8), 1)
    assert (crop[..., 2] > 1.6 * crop[..., 1]).mean() > 0.15
    assert (best.poor, second.poor, best.incident.recording) == (False, True, "cars.mp4")


def test_like_an_incident_with_scores_that_no_filter_changes(site):
    found = find_incidents(like=site.box, state=site.folder)
    assert ids(found)[0] == site.box_again.id and site.box.id not in ids(found)
    assert not found.matches[0].poor and found.matches[0].score > found.matches[1].score + 0.2
    noon = datetime(2026, 3, 1, 11, tzinfo=UTC)
    for filters in {"camera": "<B>yard"}, {"since": noon}:
        fewer = find_incidents(like=site.box.id, state=site.folder, **filters)
        assert fewer.matches == tuple(m for m in found.matches if m.incident.camera == "<b>Yard")
    (back,) = find_incidents(like=site.box_again, until=noon, limit=1, state=site.folder).matches
    assert (back.incident, back.score) == (site.box, pytest.approx(found.matches[0].score, abs=0.001))


def test_the_command_with_an_image(site, tmp_path):
    cv2.imwrite(str(tmp_path / "tree.png"), picture_of("tree")[30:170, 80:210])
    words = "--like", tmp_path / "tree.png", "--limit", 2, "--out", tmp_path / "found.jpg"
    best, second = json_lines(percept("find", *words, "--state", site.folder, "--json"))
    assert site.tree.to_json().items() <= best.items() and best["score"] > second["score"]
    assert cv2.imread(str(tmp_path / "found.jpg")).shape[1] > 2 * 224


def test_the_command_prints_a_table_of_suggestions(site):
    done = percept("find", "--like", site.ball.id.upper(), "--state", site.folder)
    assert site.ball_again.id in done.stdout.splitlines()[1] and "suggestions" in done.stderr


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({}, "either"),
        ({"description": "a car", "like": "inc_1"}, "either"),
        ({"description": " "}, "empty"),
        ({"description": "?!"}, "no words"),
        ({"description": "car " * 100}, "longer"),
        ({"description": 7}, "must be a str"),
        ({"description": "a car", "camera": "gat"}, "Did you mean 'gate'"),
        ({"description": "a car", "limit": 0}, "1 or more"),
        ({"like": "inc_123"}, "no incident"),
        ({"like": "nothing.jpg"}, "no such image"),
        ({"like": __file__}, "is no image"),
        ({"like": b"\xff\xd8 cut short"}, "is no image"),
        ({"like": np.zeros((4, 4, 3), np.uint8)}, "too small"),
        ({"like": np.zeros((40, 40))}, "BGR"),
    ],
)
def test_a_wrong_query_is_refused_before_anything_is_stored(unindexed, wrong, cause):
    with pytest.raises(InputError, match=cause):
        find_incidents(**wrong, state=unindexed.folder)
    assert not unindexed.state.search.exists()


def test_incidents_without_pixels_are_counted(tmp_path):
    assert not find_incidents("a car", state=tmp_path / "none").matches and not (tmp_path / "none").exists()
    (incident,) = watch(write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 9), state=tmp_path)
    found = find_incidents("a car", state=tmp_path)
    assert (found.matches, found.without_picture) == ((), 1)
    with pytest.raises(InputError, match="no picture"):
        find_incidents(like=incident, state=tmp_path)


def test_a_state_of_the_first_release(tmp_path):
    state = shutil.copytree(FIXTURES / "release/0.1.0/state", tmp_path / "state")
    before = (state / "watch.db").read_bytes()
    found = find_incidents(like=picture_of("box"), state=state)
    assert found.matches and not found.not_indexed and (state / "watch.db").read_bytes() == before
