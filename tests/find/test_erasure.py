"""An incident's vectors leave the files with its evidence, byte for byte."""

import sqlite3
from contextlib import closing

import pytest

from percept import InputError, find_incidents
from percept.find.index import Space, delete_index, index_path, open_index
from percept.find.queries import FindQuery, FindStage
from percept.find.search import find
from percept.store.backup import back_up
from percept.store.numbered import NumberedHistory
from tests.find.site import add_sighting, ids, watch_passes
from tests.support import percept


def stored_bytes(site, incident):
    """Pieces of its vector in each space. A whole one may lie across two pages."""
    with NumberedHistory(site.state) as history, open_index(site.state) as index:
        (seq,) = history.numbers(among=[incident.id])
        blocks = [b for space in Space for group in index.groups(space) for b in index.blocks(space, group)]
    vectors = [codes.tobytes() for block in blocks for codes in block.codes[block.headers["seq"] == seq]]
    assert len(vectors) == 2
    pieces = [vector[start : start + 64] for vector in vectors for start in range(0, 768, 64)]
    assert left_of(pieces, site) >= len(pieces) - 2
    return pieces


def left_of(pieces, site):
    files = b"".join(
        path.read_bytes() for path in (*site.state.search.iterdir(), *site.folder.glob("appearances*"))
    )
    return sum(piece in files for piece in pieces)


def test_erasing_an_incident(site):
    erased, kept = stored_bytes(site, site.tree), stored_bytes(site, site.box)
    erased.append(add_sighting(site, site.tree, "tree")[:64])
    assert left_of(erased[-1:], site)
    percept("evidence", site.tree.id, "--erase", "--state", site.folder)
    assert left_of(erased, site) == 0 and left_of(kept, site) >= len(kept) - 2
    found = find_incidents(like=site.ball, state=site.folder)
    assert site.tree.id not in ids(found) and (found.searched, found.without_picture) == (3, 1)


def test_a_forgotten_subject_stays_out_of_an_index_that_is_made_again(site):
    pieces = stored_bytes(site, site.tree)
    pieces.append(add_sighting(site, site.tree, "tree")[:64])
    percept("memory", "forget", site.tree.subject, "--dry-run", "--state", site.folder)
    assert left_of(pieces, site) >= len(pieces) - 2
    percept("memory", "forget", site.tree.subject, "--state", site.folder)
    assert left_of(pieces, site) == 0
    delete_index(site.state)
    found = find_incidents(like=site.ball, state=site.folder)
    assert site.tree.id not in ids(found) and found.searched == 3
    with pytest.raises(InputError, match="forgotten"):
        find_incidents(like=site.tree, state=site.folder)


def test_a_subject_without_facts_can_be_forgotten(site):
    percept("memory", "forget", site.tree.subject, "--state", site.folder)
    piece = add_sighting(site, site.tree, "tree")[:64]
    percept("memory", "forget", site.tree.subject, "--state", site.folder)
    assert left_of([piece], site) == 0


def age(site, incident):
    with closing(sqlite3.connect(site.state.evidence / "index.db")) as db, db:
        db.execute("UPDATE items SET written = 0 WHERE episode = ?", (incident.episode,))


def test_a_watch_removes_what_has_expired_or_been_pruned(site):
    pieces = stored_bytes(site, site.tree) + stored_bytes(site, site.box)
    age(site, site.tree)
    with closing(sqlite3.connect(site.state.database)) as db, db:
        db.execute("DELETE FROM incidents WHERE id = ?", (site.box.id,))
    watch_passes(site.folder, "door", [None], 14)
    assert left_of(pieces, site) == 0


def test_a_search_neither_shows_nor_keeps_what_has_expired(site):
    pieces = stored_bytes(site, site.ball_again)
    age(site, site.ball_again)
    found = find_incidents(like=site.ball, limit=1, state=site.folder)
    assert len(found.matches) == 1 and site.ball_again.id not in ids(found) and left_of(pieces, site) == 0


def test_what_is_erased_while_it_is_being_indexed_is_not_stored(site):
    pieces = stored_bytes(site, site.ball_again)
    delete_index(site.state)

    def erase(progress):
        if progress.stage is FindStage.INDEXING:
            with site.state.read_evidence() as evidence:
                evidence.erase(site.ball_again.evidence[1])

    find(site.state, FindQuery(like=site.box.id, limit=1), on_progress=erase)
    assert left_of(pieces, site) == 0


def test_an_index_that_cannot_be_read_is_deleted_by_an_erasure(site):
    index_path(site.state).write_bytes(b"damaged" + index_path(site.state).read_bytes())
    percept("evidence", site.tree.evidence[1], "--erase", "--state", site.folder)
    assert not index_path(site.state).exists()


def test_a_backup_has_the_index_only_with_the_pictures(site, tmp_path):
    assert not back_up(site.state, tmp_path / "all") and not back_up(
        site.state, tmp_path / "less", evidence=False
    )
    assert find_incidents(like=site.ball, wait=0, state=tmp_path / "all").searched == 4
    assert not (tmp_path / "less" / site.state.search.name).exists()
