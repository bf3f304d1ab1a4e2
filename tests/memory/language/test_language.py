"""Tests the shared tokeniser, stemmer, negations and lexicon."""

import pytest

from percept.memory.language.lexicon import meaning, opposed
from percept.memory.language.mood import is_negated, is_report
from percept.memory.language.sentences import split_sentences
from percept.memory.language.stems import singulars, stem, stem_keeping_tense, topic_terms
from percept.memory.language.tokens import expand_contractions, plain_text, tokenise, word_parts


@pytest.mark.parametrize(
    "forms",
    [
        *("delivery deliveries", "meet meeting meetings", "add added", "stop stopped", "close closed closes"),
        *("tie tied tying", "child children", "bus buses", "grey gray", "business businesses"),
    ],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


@pytest.mark.parametrize(
    "pair",
    [
        *("care car", "caring cars", "plane plan", "taped tapped", "cane can", "hoping hopping", "site sit"),
        *("news new", "evening even", "bare bar", "business busy", "operator operational", "saw seeing"),
    ],
)
def test_unrelated_words_share_no_term(pair):
    one, other = pair.split()
    assert stem(one) != stem(other)
    assert topic_terms(one).isdisjoint(topic_terms(other))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Sam brought the keys", "Sam brings a key"),
        ("the smoke-free CAF\u00c9", "smoke free cafe"),
        ("Don\u2019t park in bay 07", "do not park in bay 7"),
        ("closed at 06:00", "shut at 6"),
    ],
)
def test_topics_ignore_tense_and_spelling(one, other):
    assert topic_terms(one) == topic_terms(other) != set()


def test_a_value_keeps_its_tense_but_not_its_number():
    assert stem_keeping_tense("batteries") == stem_keeping_tense("battery")
    assert len(set(map(stem_keeping_tense, ["charge", "charges", "charged", "charging"]))) == 3


@pytest.mark.parametrize(
    ("word", "noun"), [("lorries", "lorry"), ("foxes", "fox"), ("buses", "bus"), ("tomatoes", "tomato")]
)
def test_a_plural_gives_its_noun(word, noun):
    assert noun in singulars(word)


def test_names_numbers_and_times_are_single_tokens():
    text = "Sam\u2019s cup\u20113 wasn't at \u221218, (5 P.M.) or 14:05 on 20/03/2026\u2014no one/thing came!"
    assert tokenise(text) == [
        *("sam's", "cup-3", "was", "not", "at", "-18", "5", "pm", "or", "14:05", "on", "20/03/2026"),
        *("nobody", "thing", "came"),
    ]
    assert word_parts("Sam's bay-2, 14:05") == ["sam", "bay", "2", "14:05"]
    assert plain_text("Half a dozen since two P.M.") == "6 since 2 pm"


def test_contractions_are_written_out_in_their_own_case():
    assert expand_contractions("It's Jo's, and We\u2019ve got it") == "It is Jo's, and We have got it"


@pytest.mark.parametrize(
    "text",
    ["isn't open", "isn\u2019t open", "isnt open", "cannot open", "never open", "neither open nor shut"],
)
def test_every_spelling_of_a_negation_is_one(text):
    assert is_negated(text) and meaning("state", text)[1]


@pytest.mark.parametrize("text", ["a note on the knot", "nothingness", "north door"])
def test_a_word_that_contains_a_negation_is_none(text):
    assert not is_negated(text) and not meaning("state", text)[1]


def test_a_curly_apostrophe_hides_no_plan():
    assert not is_report("We\u2019ll put the van in the yard")


def test_an_abbreviation_ends_no_sentence():
    text = "Ms. Lee left at 5 p.m. today.  The van is at No. 4"
    assert list(split_sentences(text)) == [(0, text[:29]), (31, text[31:])]


def test_numbers_mean_the_same_in_words_and_digits():
    assert meaning("count", "twenty-five crates") == meaning("count", "25 crates")


def test_a_time_of_day_means_the_same_in_any_spelling():
    assert meaning("", "9 a.m. to noon, Mon \u2013 Fri") == meaning("", "weekdays 09:00 to 12pm")


def test_only_the_words_of_a_scale_are_opposed():
    def are_opposed(one, other):
        return opposed(meaning("", one)[0], meaning("", other)[0])

    assert are_opposed("operational", "offline") and are_opposed("shut", "ajar")
    assert not are_opposed("operator", "offline") and not are_opposed("care", "dog")
