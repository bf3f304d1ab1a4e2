import pytest

from percept.memory.language.lexicon import meaning
from percept.memory.language.words import split_sentences, stem


@pytest.mark.parametrize(
    "forms",
    ["delivery deliveries", "meet meeting meetings", "add added", "stop stopped", "close closed closes"],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_an_abbreviation_ends_no_sentence():
    text = "Ms. Lee left at 5 p.m. today.  The van is at No. 4"
    assert list(split_sentences(text)) == [(0, text[:29]), (31, text[31:])]


def test_numbers_mean_the_same_in_words_and_digits():
    assert meaning("count", "twenty-five crates") == meaning("count", "25 crates")
