"""How a database of one format meets a Percept of another."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from percept.common.errors import InputError
from percept.store.database import StoreError, open_for_reading, open_for_writing

FIRST = ("CREATE TABLE notes (n); INSERT INTO notes VALUES (1)",)
SECOND = (*FIRST, "UPDATE notes SET n = n + 1")


def contents(opener, path, migrations):
    with closing(opener(path, migrations)) as db:
        return db.execute("SELECT n, user_version FROM notes, pragma_user_version").fetchall()


def test_a_reader_sees_an_older_format_as_the_newest_and_leaves_it_to_its_writer(tmp_path):
    path = tmp_path / "a.db"
    with closing(open_for_writing(path, FIRST)) as older:
        with older:
            older.execute("UPDATE notes SET n = 10")
        assert contents(open_for_reading, path, SECOND) == [(11, 2)]
        assert contents(open_for_reading, path, FIRST) == [(10, 1)]


@pytest.mark.parametrize("opener", [open_for_reading, open_for_writing])
def test_a_newer_format_is_refused(tmp_path, opener):
    open_for_writing(tmp_path / "a.db", SECOND).close()
    with pytest.raises(InputError, match="a newer Percept"):
        opener(tmp_path / "a.db", FIRST)


def test_a_step_is_taken_once_by_writers_that_start_together(tmp_path):
    path = tmp_path / "a.db"
    with closing(open_for_writing(path, FIRST)), ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: contents(open_for_writing, path, SECOND), range(8)))
    assert found == [[(2, 2)]] * 8


def test_a_step_that_fails_changes_nothing(tmp_path):
    path = tmp_path / "a.db"
    with pytest.raises(StoreError) as failure:
        open_for_writing(path, (*FIRST, "UPDATE notes SET n = 5; DROP TABLE missing"))
    assert isinstance(failure.value.__cause__, sqlite3.OperationalError)
    assert contents(open_for_writing, path, FIRST) == [(1, 1)]
