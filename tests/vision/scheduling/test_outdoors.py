"""The real model on footage of night and wind. The shared data's scorer runs the slower cases too."""

import pytest

from tests.vision.footage import case_config, incidents, mirror, problems


@pytest.mark.parametrize("case", ["night-deer", "parked-cars"])
def test_the_case_holds(shared, tmp_path, case):
    assert problems(shared, case, incidents(case_config(shared, case, tmp_path), tmp_path / "state")) == []


def test_the_person_at_the_gate_is_found_in_a_mirrored_copy_too(shared, tmp_path):
    copy = mirror(shared / "data/clips/night-drive.mp4", tmp_path / "mirrored.mp4", longest=None, until=62)
    found = incidents(case_config(shared, "night-drive", tmp_path), tmp_path / "state", "--source", copy)
    assert problems(shared, "night-drive", found) == []
