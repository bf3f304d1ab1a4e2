"""Tests search by words and by meaning."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from percept.common.errors import InputError
from percept.memory import predicates
from percept.memory.aliases import add_alias
from percept.memory.facts import Claim, FactSource
from percept.memory.memory import FactFilter
from percept.memory.search import semantic
from percept.memory.search.read_log import reads_since
from percept.memory.search.search import search
from percept.memory.writes import write_all
from tests.memory.support import START, claim
from tests.support import json_lines, percept


def found(memory, text, **options):
    return [hit.fact.statement for hit in search(memory, text, **options)]


def visits(memory, number, **more):
    seen = "visited", "porch", "camera:yard", FactSource.CAMERA
    write_all(memory, [Claim(f"person-{n}", *seen, since=START + n, **more) for n in range(number)])


def test_a_symbol_is_not_the_start_of_another_and_a_subject_outranks_a_mention(memory):
    for words in "cup-3 at counter", "cup-30 at counter", "sam has cup-3", "cup-7 at shelf 3":
        claim(memory, words)
    assert found(memory, "Where's cup-3?") == ["cup-3 at counter", "sam has cup-3"]


@pytest.mark.parametrize(
    "text",
    ['"van', "van*", "-van", "NEAR(van, 2)", "van AND OR NOT", "“van\u2019s”", "van\0", "van \udcff", "VÁN"],
)
def test_syntax_is_only_text(memory, text):
    claim(memory, "van at drive")
    assert found(memory, text) == ["van at drive"]


@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.text(max_size=20))
def test_no_text_hides_a_word_that_matches(memory, text):
    claim(memory, "zebra at drive")
    assert found(memory, f"zebra {text}") == ["zebra at drive"]


def test_emoji_and_parts_of_unspaced_text_are_found(memory):
    claim(memory, "van note 白い車が玄関に来た")
    claim(memory, "parcel note 📦 on the step")
    assert found(memory, "玄関") == ["van note 白い車が玄関に来た"]
    assert found(memory, "📦") == found(memory, "📦 step") == ["parcel note 📦 on the step"]


def test_all_words_first_and_else_the_most(memory):
    for words in "van at drive", "car at drive", "dog at porch":
        claim(memory, words)
    assert found(memory, "is the van on the drive?") == ["van at drive"]
    assert found(memory, "van drive porch")[0] == "van at drive"
    assert found(memory, "when did the purple van leave?") == ["van at drive"]
    assert found(memory, "porc") == ["dog at porch"]
    assert found(memory, "where is the giraffe?") == found(memory, "?") == []


def test_aliases_expand_both_ways(memory):
    claim(memory, "truck-3 at drive")
    claim(memory, "baker is late")
    add_alias(memory, "the bread van", "truck-3", "sam")
    add_alias(memory, "baker", "truck-3", "sam")
    for text in "Where is the Bread Van?", "truck-3":
        assert set(found(memory, text)) == {"truck-3 at drive", "baker is late"}


def test_what_stands_comes_before_the_past(memory, clock):
    claim(memory, "van at drive")
    claim(memory, "car at drive", since=START + 5, until=START + 6)
    clock.now += 10
    claim(memory, "car at road")
    memory.db.execute("UPDATE facts SET status = 'ended' WHERE subject = 'car' AND object = 'drive'")
    assert found(memory, "drive") == ["van at drive", "car at drive"]


def test_visits_bury_neither_what_was_told_nor_an_earlier_time(memory):
    claim(memory, "parcels note go behind the porch bench", "sam", since=START + 5000)
    claim(memory, "bike-1 at porch", since=START + 5000)
    visits(memory, 2500)
    assert found(memory, "porch")[:2] == ["parcels note go behind the porch bench", "bike-1 at porch"]
    for n in 3, 1021, 2498:
        expected = [f"person-{each} visited porch" for each in (n + 1, n)]
        assert found(memory, "porch", within=FactFilter(START + n, START + n + 2)) == expected


def test_a_batch_leaves_the_index_whole_even_when_it_is_refused(memory):
    visits(memory, 20)
    with pytest.raises(InputError, match="ends before"):
        visits(memory, 50, until=START + 30)
    claim(memory, "dog visited porch")
    assert len(found(memory, "porch", limit=99)) == 21
    memory.db.execute("INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_camera_and_zone_are_whole_names_in_any_case(memory):
    claim(memory, "cat at step", camera="yard", zone="Tür")
    claim(memory, "cat at wall", camera="back yard")
    assert found(memory, "cat", within=FactFilter(camera="YARD")) == ["cat at step"]
    assert found(memory, "cat", within=FactFilter(zone="TÜR")) == ["cat at step"]
    assert found(memory, "cat", within=FactFilter(camera='"*')) == []
    with pytest.raises(InputError, match="longer"):
        search(memory, "a" * 5000)


def test_the_indexes_follow_promotion_and_forgetting(memory):
    claim(memory, "van parks drive", "sam")
    predicates.promote(memory, "parks", "waits")
    assert (found(memory, "parks"), found(memory, "waits")) == ([], ["van waits drive"])
    memory.db.execute("DELETE FROM facts")
    claim(memory, "dog at porch", "sam")
    assert memory.rows("SELECT rowid FROM notable WHERE notable MATCH 'van'") == []


def test_meaning_finds_other_wordings_and_encodes_each_once(memory, monkeypatch):
    for words in "dog-1 visited garden", "dog-2 visited garden", "truck-1 at drive", "boiler state broken":
        claim(memory, words, camera=words[:3])
    assert found(memory, "puppy") == []
    assert set(found(memory, "puppy", meaning=True)) == {"dog-1 visited garden", "dog-2 visited garden"}
    assert found(memory, "the heating has failed", meaning=True)[0] == "boiler state broken"
    assert found(memory, "dog-2", meaning=True)[0] == "dog-2 visited garden"
    assert found(memory, "puppy", meaning=True, within=FactFilter(camera="boi")) == []
    encoded, encode = [], semantic.SentenceEncoder.encode
    monkeypatch.setattr(
        semantic.SentenceEncoder, "encode", lambda me, text: encoded.append(text) or encode(me, text)
    )
    claim(memory, "dog-3 visited garden")
    assert len(found(memory, "puppy", meaning=True)) == 3
    assert encoded == ["puppy"]
    memory.db.execute("DELETE FROM facts WHERE subject IN ('dog-1', 'boiler')")
    assert memory.rows("SELECT count(*) FROM vectors") == [(2,)]


def test_the_command_prints_scores_logs_the_read_and_qualifies_nothing(memory, tmp_path):
    written = claim(memory, "van at drive")
    (line,) = json_lines(percept("memory", "search", "van", "--state", memory.state.folder, "--json"))
    assert (line["id"], line["object"]) == (written.id, "drive")
    assert [(read.facts, read.scores) for read in reads_since(memory)] == [((written.id,), (line["score"],))]
    done = percept("memory", "search", "van", "--state", tmp_path / "none", "--json")
    assert done.stdout == "" and "no camera watched" in done.stderr
    assert not (tmp_path / "none").exists()
