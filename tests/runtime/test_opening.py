from pathlib import Path

import percept
from tests.support import as_line, observations


def test_a_folder_of_recordings_is_walked_once(tmp_path, monkeypatch):
    (nested := tmp_path / "recordings" / "monday").mkdir(parents=True)
    for name in "ab":
        (nested / f"{name}.jsonl").write_text("".join(map(as_line, observations([], 1))))
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    percept.watch(nested.parent, state=tmp_path / "state").close()
    assert listed.count(nested) == 1
