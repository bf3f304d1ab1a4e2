import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from percept.common.units import format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        (90, 90), ("90", 90), ("90s", 90), ("1.5m", 90), ("2H", 7200), ("7d", 604800), ("1h30m", 5400),
        ("30 seconds", 30), (" 1 hour, 30 min ", 5400), ("1 minute and 5 secs", 65), ("500ms", 0.5),
        (".5s", 0.5), ("2 weeks", 1209600), ("30\xa0s", 30), (0, 0),
    ],
)  # fmt: skip
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize(
    "typed", ["", "soon", "-5s", "1:30", "1,5m", "1h30", "1m30m", "3 months", "nan", "inf", "1e999", True]
)
def test_not_durations(typed):
    with pytest.raises(ValueError, match=r"not a duration|limit"):
        parse_duration(typed)


@pytest.mark.parametrize(
    ("typed", "size"),
    [(4096, 4096), ("500MB", 5e8), ("2GiB", 2**31), ("512 kb", 512e3), ("1.5G", 1.5e9), ("2 Gigabytes", 2e9)],
)
def test_sizes(typed, size):
    assert parse_size(typed) == size


@pytest.mark.parametrize("typed", ["", "big", "-1GB", "1,5GB", "2 GX", "50%", "1e999"])
def test_not_sizes(typed):
    with pytest.raises(ValueError, match=r"not a size|limit"):
        parse_size(typed)


def test_formats_carry_into_the_next_unit():
    durations = [0, 0.04, 0.5, 59.99, 90, 3599.9, 5400, 86399, 187200]
    assert " ".join(map(format_duration, durations)) == "0s 40ms 0.5s 1m 1m30s 1h 1h30m 1d 2d4h"
    sizes = [0, 999, 999_999, 512_000, 1_250_000_000]
    assert list(map(format_size, sizes)) == ["0 B", "999 B", "1 MB", "512 kB", "1.25 GB"]


@settings(derandomize=True)
@given(st.floats(0, 1e9), st.integers(0, 10**16))
def test_what_is_printed_can_be_typed(seconds, size):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.021, abs=0.051)
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.005)
