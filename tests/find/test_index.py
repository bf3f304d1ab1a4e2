import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from filelock import FileLock

from percept import InputError, find_incidents
from percept.find import looks
from percept.find.index import BLOCK_SIZE, IndexEntry, Space, VectorGroup, index_path, open_index
from percept.find.queries import FindQuery, FindStage
from percept.find.search import find, update_index
from percept.store.state import State
from tests.find.site import add_sighting, ids, watch_passes


def indexed_by_search(site, **options):
    told = []
    found = find(site.state, FindQuery(like=site.ball.id), on_progress=told.append, **options)
    return found, sum(each.stage is FindStage.INDEXING for each in told)


def test_blocks_give_back_what_was_put_and_not_what_was_removed(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2 * BLOCK_SIZE + 9, 40)).astype(np.float32)
    group, entries = (
        VectorGroup("yard", ""),
        [IndexEntry(seq, f"inc_{seq}", "") for seq in range(len(vectors))],
    )
    made = [(entry, group, vector) for entry, vector in zip(entries, vectors, strict=True)]
    with open_index(State(tmp_path)) as index, index.writing():
        index.put(Space.LOOKS, made[:100])
        index.put(Space.LOOKS, made[90:])
        index.remove_vectors(Space.LOOKS, index.entries(Space.LOOKS, range(0, len(vectors), 2)))
        blocks = list(index.blocks(Space.LOOKS, group))
        total, count = index.total(Space.LOOKS, group, 40)
    seqs = np.concatenate([block.headers["seq"] for block in blocks])
    assert sorted(seqs) == list(range(1, len(vectors), 2)) and (len(blocks), count) == (3, len(seqs))
    assert np.concatenate([block.vectors() for block in blocks]) == pytest.approx(vectors[seqs], abs=0.02)
    assert total == pytest.approx(vectors[seqs].sum(axis=0), abs=0.3)


def test_only_new_incidents_are_indexed(site):
    assert indexed_by_search(site)[1] == 0
    (third,) = watch_passes(site.folder, "door", ["ball"], 14)
    found, indexed = indexed_by_search(site)
    assert indexed == 1 and third.id in ids(found)[:2]


def test_an_interrupted_search_keeps_the_newest_that_it_indexed(unindexed):
    def interrupt(progress):
        if progress.stage is FindStage.INDEXING and progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find(unindexed.state, FindQuery(like=unindexed.ball.id), on_progress=interrupt)
    found, _ = indexed_by_search(unindexed, wait=0)
    assert (ids(found), found.not_indexed) == ([unindexed.ball_again.id, unindexed.box_again.id], 3)
    assert indexed_by_search(unindexed)[1] == 3


def test_a_second_search_waits_for_the_first_and_does_not_repeat_its_work(unindexed):
    unindexed.state.search.mkdir()
    first, told = FileLock(unindexed.state.search / "looks.lock"), []

    def let_the_first_finish(progress):
        told.append(progress.stage)
        first.release()
        update_index(unindexed.state, FindQuery(like=unindexed.box.id), lambda _: None, lambda: False)

    first.acquire()
    found = find(unindexed.state, FindQuery(like=unindexed.ball.id), on_progress=let_the_first_finish)
    assert (told, found.searched) == ([FindStage.WAITING], 4)


@pytest.mark.parametrize(
    "damage",
    [
        *(b"not a database" * 99, 40_000, "DROP TABLE entries", "UPDATE blocks SET codes = x'00'"),
        "UPDATE blocks SET headers = zeroblob(0)",
        "UPDATE spaces SET recipe = 'older'",
    ],
    ids=["overwritten", "cut short", "table", "codes", "headers", "recipe"],
)
def test_a_damaged_or_outdated_index_is_made_again(site, damage):
    before, path = find_incidents(like=site.ball, state=site.folder), index_path(site.state)
    if isinstance(damage, str):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(damage)
    else:
        path.write_bytes(damage if isinstance(damage, bytes) else path.read_bytes()[:damage])
    assert indexed_by_search(site) == (before, 5)
    assert not list(site.folder.rglob("*damaged*"))


def test_a_newer_index_is_refused(site):
    with closing(sqlite3.connect(index_path(site.state))) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer Percept"):
        find_incidents(like=site.ball, state=site.folder)


def test_the_index_of_another_history_is_not_believed(site, tmp_path):
    tree, box, tree_again = watch_passes(tmp_path / "other", "door", ["tree", "box", "tree"], 14)
    shutil.copytree(site.state.search, State(tmp_path / "other").search)
    assert ids(find_incidents(like=tree, state=tmp_path / "other")) == [tree_again.id, box.id]


def test_the_views_of_a_subject_still_in_sight_are_read_again(unindexed, monkeypatch):
    def looks_like_the_ball():
        found = find_incidents(like=unindexed.ball, state=unindexed.folder)
        return next(match.score for match in found.matches if match.incident == unindexed.tree) > 0.8

    monkeypatch.setattr(looks, "_REVISIT_AFTER", 0.0)
    with FileLock(unindexed.state.lock):
        add_sighting(unindexed, unindexed.tree, "box", ended=False)
        assert not looks_like_the_ball()
        add_sighting(unindexed, unindexed.tree, "ball", ended=True)
        assert looks_like_the_ball()
