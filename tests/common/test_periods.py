from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from percept.common.dates import AmbiguousDateError, day_comes_first, find_date, find_time_of_day
from percept.common.errors import InputError
from percept.common.periods import find_period, parse_offset, parse_range, parse_time, parse_timestamp

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or BERLIN).timestamp()


NOW = at("2026-06-10 15:00")
"""A Wednesday."""
SPELLINGS = {
    "2026-06-10 14:02": ["14:02", "2:02pm", "2:02 P.M.", "12:02 UTC", "today 14:02", "58m", "58 minutes ago"],
    "2026-06-09 16:00": ["16:00", "4 pm", "yesterday at 4pm", "16:00 yesterday", "Tuesday 16:00", "23h"],
    "2026-06-10 02:02": ["2:02"],
    "2026-06-10 12:00": ["noon"],
    "2026-06-10 14:00": ["an hour ago", "3600"],
    "2026-06-10 15:00": ["now", " NOW ", str(int(NOW))],
    "2026-06-10 00:00": ["today", "wednesday", "this morning", "midnight"],
    "2026-06-09 00:00": ["yesterday", "last tuesday", "the 9th"],
    "2026-06-08 15:00": ["2d", "2 days ago"],
    "2026-06-09 18:00": ["last night"],
    "2026-06-01 00:00": ["last week", "June"],
    "2026-03-20 00:00": [
        *("20 March", "March 20th", "Friday, 20 Mar 2026", "2026-03-20", "20260320", "2026/3/20"),
        *("20.3.2026", "20/03/2026", "3/20/2026"),
    ],
    "2026-03-20 14:02": [
        *("2026-03-20 14:02", "2026-03-20T13:02:00Z", "2026-03-20 2:02 pm", "20 March 14:02"),
        *("14:02 on 20 March", "20.03.2026, 15:02+02:00"),
    ],
}


@pytest.mark.parametrize(("typed", "meant"), [(one, key) for key, many in SPELLINGS.items() for one in many])
def test_every_spelling_of_an_instant(typed, meant):
    assert parse_time(typed, NOW, BERLIN) == at(meant)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        *(
            (text, "is not a time")
            for text in ("", "soon", "-3", "before 9", "last week 14:00", "0001-01-01")
        ),
        *((text, "not a time of day") for text in ("25:00", "14:61", "14:02 am")),
        ("31 February", "no such day"),
        ("01/02/2026 14:02", "two ways"),
    ],
)
def test_what_is_no_instant_is_refused_with_its_cause(typed, problem):
    with pytest.raises(InputError, match=problem):
        parse_time(typed, NOW, BERLIN)


_WORDS = "0 9 24 99 9999 : . / - + z t am pm noon at on to last night week ago march 31st friday yesterday"


@given(st.lists(st.sampled_from([" ", " ", *_WORDS.split()]), max_size=9).map("".join) | st.text())
def test_any_text_is_read_or_refused(text):
    for read in parse_time, find_period, lambda cell, _, tz: parse_timestamp(cell, tz):
        try:
            read(text, NOW, BERLIN)
        except InputError as error:
            assert error.message


@pytest.mark.parametrize(
    ("today", "year"),
    [("2026-02-19", 2025), ("2026-02-20", 2026), ("2026-03-01", 2026), ("2026-12-31", 2026)],
)
def test_a_date_has_one_year_in_flags_questions_and_notes(today, year):
    now, meant = at(f"{today} 12:00"), at(f"{year}-03-20")
    assert parse_time("20 March", now, BERLIN) == meant
    assert find_period("who came on 20 march", now, BERLIN)[0].spans[0][0] == meant
    assert find_date("Handover, 20 March", now, BERLIN) == (meant, "Handover, ")


def test_an_ambiguous_date_is_refused_everywhere():
    for read in parse_time, find_period, find_date, lambda text, _, tz: parse_timestamp(text, tz):
        with pytest.raises(AmbiguousDateError):
            read("01/02/2026 10:00", NOW, BERLIN)


def test_a_range_of_times_of_day_may_end_after_now():
    assert parse_range("14:00", "16:00", NOW, BERLIN) == (at("2026-06-10 14:00"), at("2026-06-10 16:00"))
    assert parse_range("22:00", "06:00", NOW, BERLIN) == (at("2026-06-09 22:00"), at("2026-06-10 06:00"))
    assert parse_range(None, "16:00", NOW, BERLIN) == (None, at("2026-06-09 16:00"))
    assert parse_range("1h", "2h", NOW, BERLIN) == (NOW - 3600, NOW - 7200)


@pytest.mark.parametrize(
    ("typed", "now", "meant"),
    [
        ("02:30", "2026-10-25 02:15+01:00", "2026-10-25 02:30+02:00"),
        ("02:30", "2026-10-25 09:00", "2026-10-25 02:30+01:00"),
        ("today 02:30", "2026-10-25 09:00", "2026-10-25 02:30+02:00"),
        ("02:30", "2026-03-29 09:00", "2026-03-28 02:30"),
        ("today 02:30", "2026-03-29 09:00", "2026-03-29 03:30"),
        ("10:00", "2026-03-29 09:00", "2026-03-28 10:00"),
        ("24h", "2026-03-29 09:00", "2026-03-28 08:00"),
        ("yesterday", "2026-03-30 00:30", "2026-03-29 00:00"),
    ],
)
def test_times_round_a_change_of_the_clocks(typed, now, meant):
    assert parse_time(typed, at(now), BERLIN) == at(meant)


def test_the_slack_of_a_time_survives_a_change_of_the_clocks():
    period, _ = find_period("around 3 am on 29 march", NOW, BERLIN)
    assert period.spans == ((at("2026-03-29 01:30"), at("2026-03-29 03:30")),)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("at 9:30 march 3rd", "2026-03-03 09:30"),
        ("at 09:30 pm yesterday", "2026-06-09 21:30"),
        ("on 20/03/2026 at 14:02", "2026-03-20 14:02"),
        ("at 2:02", "2026-06-10 14:02"),
    ],
)
def test_the_moment_that_a_sentence_names(words, meant):
    period, rest = find_period(words, NOW, BERLIN)
    assert (period.moment, rest.strip()) == (at(meant), "")


def test_a_time_in_a_note_is_on_the_notes_day():
    assert find_time_of_day("Locked at 9.30 p.m.", at("2026-03-29 01:00"), BERLIN) == at("2026-03-29 21:30")
    assert find_time_of_day("Gate 9 locked at 24:00", NOW, BERLIN) is None


def test_a_timestamp_in_a_file_needs_its_year_and_its_time():
    assert parse_timestamp("21-Mar-26 2:02 PM", BERLIN)[:2] == (at("2026-03-21 14:02"), 60)
    order = day_comes_first(["03/04/26 10:00", "4/13/26 10:00", "83.5"])
    assert parse_timestamp("03/04/26 10:00:05,5", BERLIN, order)[:2] == (at("2026-03-04 10:00:05.5"), 0)
    for cell in "14:02", "21 March 14:02", "2026-03-21", "2h":
        with pytest.raises(InputError, match="not a date with a time"):
            parse_timestamp(cell, BERLIN)


def test_positions_in_a_recording():
    assert [parse_offset(text) for text in ("1:23", "1:23,5", "1:00:02.5", "1:60")] == [
        83,
        83.5,
        3602.5,
        None,
    ]


@pytest.mark.parametrize(
    ("since", "until", "meant"),
    [
        ("20 March 21:00", "22:00", "2026-03-20 22:00"),
        ("20 March 21:00", "02:00", "2026-03-21 02:00"),
        ("2026-03-28 21:00", "20:30", "2026-03-29 20:30"),
        ("7d", "14:00", "2026-06-10 14:00"),
        ("10m", "16:00", "2026-06-10 16:00"),
    ],
)
def test_an_end_without_a_day_follows_the_start(since, until, meant):
    assert parse_range(since, until, NOW, BERLIN)[1] == at(meant)


def test_a_range_is_not_taken_for_an_offset():
    with pytest.raises(InputError, match="could be a range"):
        parse_time("yesterday 09:00-10:00", NOW, BERLIN)
    assert parse_time("yesterday 09:00-1000", NOW, BERLIN) == at("2026-06-09 21:00")
    assert parse_time("2026-06-09T09:00-10:00", NOW, BERLIN) == at("2026-06-09 21:00")


def test_days_that_are_further_back():
    assert parse_time("the 31st", at("2026-07-10 15:00"), BERLIN) == at("2026-05-31 00:00")
    assert parse_time("the day before yesterday", NOW, BERLIN) == at("2026-06-08 00:00")
