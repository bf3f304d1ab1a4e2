from percept.core.entities import RelationKind
from percept.core.entities.relations import MAX_RELATIONS
from tests.core.entities.scenes import Stage, thing


def others(stage, number, kind):
    return [relation.other for relation in stage.graph.relations(number) if relation.kind is kind]


def test_a_bag_is_carried_then_attended_then_alone():
    def carrying(s):
        return [thing("person", 0.1 + 0.06 * s), thing("bag", 0.15 + 0.06 * s)]

    stage = Stage().play(5, carrying)
    assert others(stage, 2, RelationKind.CARRIED_BY) == ["person-1"]
    assert others(stage, 1, RelationKind.CARRIED_BY) == []
    stage.play(5, lambda s: carrying(5))
    assert others(stage, 2, RelationKind.CARRIED_BY) == []
    assert others(stage, 2, RelationKind.NEAR) == ["person-1"]
    stage.play(4, lambda s: [thing("person", 0.4 - 0.06 * s), thing("bag", 0.45)])
    assert stage.graph.relations(2) == ()
    assert (stage["person-1"].travelled, stage["bag-2"].travelled) == (True, False)


def test_what_stands_in_front_hides():
    stage = Stage().play(3, lambda s: [thing("bag", 0.5)]).play(3, lambda s: [thing("car", 0.5, 0.73)])
    assert others(stage, 2, RelationKind.HIDES) == ["bag-1"]
    assert others(stage, 1, RelationKind.HIDES) == []


def test_relations_are_bounded_and_nearest_first():
    cups = [thing("cup", 0.52 + 0.012 * n, size=(0.01, 0.02)) for n in range(12)]
    stage = Stage(jitter=0).play(2, lambda s: [thing("car", 0.42), *cups])
    assert others(stage, 1, RelationKind.NEAR) == [f"cup-{n + 2}" for n in range(MAX_RELATIONS)]
    assert stage.graph.relations(99) == ()
