from tests.support import MIDDLE, actor, core_for, observations, run


def test_a_zone_counts_each_label_and_group_that_its_goals_name():
    zone, labels = tuple(map(tuple, MIDDLE)), ("vehicle", "car", "person")
    core = core_for("enters", {"drive": zone, "lawn": zone}, zone="drive", polygon=zone, labels=labels)
    there = [actor((0, x), (5, x), label=label) for x, label in ((0.43, "truck"), (0.57, "dog"))]
    run(core, observations([*there, actor((0, 0.05), (5, 0.05), label="car")], 4))
    occupancy = core.occupancy()
    assert occupancy.totals == {"drive": 2, "lawn": 2}
    assert occupancy.by_label == {"drive": {"vehicle": 1, "car": 0, "person": 0}, "lawn": {}}
