from fractions import Fraction

import pytest

from percept.sources.decoding.timestamps import TimestampRepair


@pytest.mark.parametrize(
    "given",
    [
        [0, 100, None, None, 400],
        [0, 100, 9_000_000, 300, 400],
        [0, 100, -9_000_000, 300, 400],
        [0, 100, -9_000_000, -8_999_900, -8_999_800],
    ],
)
def test_missing_stray_and_restarted_timestamps_keep_the_pace(given):
    repair = TimestampRepair(Fraction(1, 1000), 10, may_restart=False)
    pairs = zip(given, [*given[1:], None], strict=True)
    assert [repair.stamp(own, following, 100, False) for own, following in pairs] == [0, 100, 200, 300, 400]
