import stat

import pytest

from percept.common.files import replacing, write_atomically


def test_the_old_content_stays_until_the_new_is_whole(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new" and list(tmp_path.iterdir()) == [path]


def test_a_failed_write_changes_nothing_and_leaves_nothing(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as temporary:
        temporary.write_text("ne")
        raise OSError("the disk is full")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_two_writers_do_not_mix_their_content(tmp_path):
    path = tmp_path / "a.txt"
    with replacing(path) as first:
        first.write_text("first")
        write_atomically(path, b"second")
    assert path.read_text() == "first"


def test_a_private_file_is_never_readable_by_others(tmp_path):
    with replacing(tmp_path / "key", private=True) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600


def test_a_sole_writer_clears_what_a_crash_left(tmp_path):
    path = tmp_path / "a.txt"
    with replacing(path, sole_writer=True) as temporary:
        pass
    temporary.write_text("half")
    write_atomically(path, b"whole", sole_writer=True)
    assert path.read_text() == "whole" and list(tmp_path.iterdir()) == [path]
