import sqlite3
from contextlib import closing

import pytest

from evidence import sqlite


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a name with ? and #.db"


@pytest.fixture
def db(path):
    with closing(sqlite.connect(path)) as db:
        sqlite.configure(db, journal_mode="WAL", synchronous="FULL")
        sqlite.migrate(db, ["CREATE TABLE numbers (n)"])
        yield db


def stored(path):
    with closing(sqlite.connect(path, "read")) as other:
        return [n for (n,) in other.execute("SELECT n FROM numbers")]


def test_a_transaction_shows_only_once_it_has_ended(db, path):
    with sqlite.transaction(db):
        db.execute("INSERT INTO numbers VALUES (1)")
        assert stored(path) == []
    assert stored(path) == [1]


def test_an_error_or_a_dry_run_writes_nothing(db, path):
    with pytest.raises(KeyError), sqlite.transaction(db):
        db.execute("INSERT INTO numbers VALUES (1)")
        raise KeyError
    with sqlite.transaction(db, dry_run=True):
        db.execute("INSERT INTO numbers VALUES (2)")
    assert stored(path) == [] and not db.in_transaction


def test_an_inner_transaction_is_undone_alone_and_commits_with_the_outer(db, path):
    with sqlite.transaction(db):
        with sqlite.transaction(db, durable=False):
            db.execute("INSERT INTO numbers VALUES (1)")
        with pytest.raises(KeyError), sqlite.transaction(db):
            db.execute("INSERT INTO numbers VALUES (2)")
            raise KeyError
        assert stored(path) == []
    assert stored(path) == [1]


def test_options_last_for_one_transaction_even_if_it_cannot_begin(db, path):
    def settings():
        return [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("synchronous", "busy_timeout")]

    with sqlite.transaction(db, durable=False, timeout=0.01):
        assert settings() == [1, 10]
    with (
        closing(sqlite.connect(path)) as other,
        sqlite.transaction(other),
        pytest.raises(sqlite3.OperationalError, match="locked"),
        sqlite.transaction(db, durable=False, timeout=0.01),
    ):
        pass
    assert settings() == [2, 30_000]


def test_a_read_transaction_sees_nothing_of_later_writes(db, path):
    with closing(sqlite.connect(path, timeout=0)) as other, sqlite.read_transaction(db):
        before = db.execute("SELECT n FROM numbers").fetchall()
        other.execute("INSERT INTO numbers VALUES (1)")
        assert db.execute("SELECT n FROM numbers").fetchall() == before == []
    assert stored(path) == [1]


@pytest.mark.parametrize("mode", ["read", "write"])
def test_only_create_makes_a_file(path, mode):
    with pytest.raises(sqlite3.OperationalError):
        sqlite.connect(path, mode)
    assert not path.exists()
