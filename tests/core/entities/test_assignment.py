from itertools import permutations

import numpy as np
import pytest

from percept.core.entities.assignment import assign


@pytest.mark.parametrize("density", [0.1, 0.4, 1.0])
@pytest.mark.parametrize("ties", [False, True])
def test_the_total_gain_is_the_best_of_all_matchings(density, ties):
    random = np.random.default_rng(0)
    for _ in range(150):
        shape = random.integers(1, 6, 2)
        gains = random.integers(1, 4, shape) if ties else random.uniform(0.01, 10, shape)
        gains = gains * (random.random(shape) < density)
        chosen = assign({(r, c): gains[r, c] for r, c in np.argwhere(gains).tolist()})
        assert len(set(chosen.values())) == len(chosen)
        assert all(gains[pair] > 0 for pair in chosen.items())
        wide = gains if shape[0] <= shape[1] else gains.T
        rows = range(len(wide))
        best = max(wide[rows, columns].sum() for columns in permutations(range(wide.shape[1]), len(wide)))
        assert sum(gains[pair] for pair in chosen.items()) == pytest.approx(best)


def test_the_best_pair_gives_way_to_the_best_total():
    assert assign({(0, 0): 5.0, (0, 1): 4.0, (1, 0): 4.0}) == {0: 1, 1: 0}
