"""The general model, against the thesis's worked examples."""

from itertools import islice, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramd.mdp import MDP, Choice, RamMDP

FIGURE_1_3 = MDP(
    {
        ("s1", "a1"): Choice(0, {"s2": 1}),
        ("s1", "a2"): Choice(0, {"s1": 1}),
        ("s2", "a1"): Choice(0.5, {"s1": 1}),
        ("s2", "a2"): Choice(1, {"s3": 1}),
    }
)
COMPASS = {"a1": (1, 0), "a2": (-1, 0), "a3": (0, 1), "a4": (0, -1)}
CELLS = list(product(range(5), repeat=2))


def moved(cell, outcome):
    return tuple(min(max(at + by, 0), 4) for at, by in zip(cell, outcome, strict=True))


def figure_1_12():
    """Two clusters, the second with every action reversed. The goal is the far corner."""

    def truth(cell, action):
        return tuple(by * (1 if cell[0] < 3 else -1) for by in COMPASS[action])

    def reward(cell, action):
        return float(moved(cell, truth(cell, action)) == (4, 4))

    return RamMDP(CELLS[:-1], list(COMPASS), lambda cell: cell[0] < 3, moved, reward), truth


def test_table_1_1():
    rows = [list(values.values()) for values in islice(FIGURE_1_3.sweeps(0.1), 4)]
    assert rows == [[0, 0, 0], [0, 1, 0], [0.1, 1, 0], [0.1, 1, 0]]
    assert FIGURE_1_3.solve(0.1).policy == {"s1": "a1", "s2": "a2"}


def test_table_1_2_without_its_two_slips():
    rows = [list(values.values()) for values in islice(FIGURE_1_3.sweeps(0.99), 11)]
    assert rows[3] == pytest.approx([0.99, 1.4801, 0])
    assert rows[5][1] == pytest.approx(1.950646, abs=1e-6)
    assert rows[10] == pytest.approx([2.835194, 2.863833, 0], abs=1e-6)
    values, _, policy = FIGURE_1_3.solve(0.99)
    assert policy["s2"] == "a1"
    assert values["s2"] == pytest.approx(0.5 / (1 - 0.99**2))


def test_a_ram_mdp_with_a_type_for_each_state_has_the_same_values():
    """Section 1.3.1."""
    shifts = {(1, "a1"): 1, (1, "a2"): 0, (2, "a1"): -1, (2, "a2"): 1}
    rewards = {(2, "a1"): 0.5, (2, "a2"): 1}
    outcomes = {pair: {shift: 1.0} for pair, shift in shifts.items()}
    ram = RamMDP([1, 2], ["a1", "a2"], int, int.__add__, lambda *p: rewards.get(p, 0), outcomes)
    assert ram.as_mdp().solve(0.1).values == pytest.approx({1: 0.1, 2: 1, 3: 0})


def test_eight_experiences_do_the_work_of_a_hundred():
    ram, truth = figure_1_12()
    assert len(ram.unknown()) == 8
    assert len(RamMDP(CELLS, list(COMPASS), lambda cell: cell, moved, None).unknown()) == 100
    for cell, action in product([(1, 1), (3, 3)], COMPASS):
        with pytest.raises(ValueError, match="is not known"):
            ram.as_mdp()
        assert max(ram.as_mdp(unknown_value=7).solve(0.9).values.values()) == 7
        ram.observe(cell, action, truth(cell, action))
    expected = {cell: 0.9 ** (7 - sum(cell)) for cell in CELLS} | {(4, 4): 0}
    assert ram.as_mdp().solve(0.9).values == pytest.approx(expected)


def test_appendix_a_aggregation_keeps_values_only_where_it_loses_nothing():
    def towards_the_last_column(cell, action):
        return 1.0 if moved(cell, COMPASS[action])[0] == 4 else 0.01

    outcomes = {(column, a): {way: 1} for column in range(4) for a, way in COMPASS.items()}
    ram = RamMDP(
        CELLS[:20], list(COMPASS), lambda c: c[0], moved, towards_the_last_column, outcomes
    )
    whole, by_column = ram.as_mdp(), ram.as_mdp().aggregated(ram.type_of)
    assert by_column.choices[1, "a1"].chances == pytest.approx({2: 1})
    small = by_column.solve(0.9).values
    assert whole.solve(0.9).values == pytest.approx({cell: small[cell[0]] for cell in CELLS})

    ram, truth = figure_1_12()
    for cell, action in product([(1, 1), (3, 3)], COMPASS):
        ram.observe(cell, action, truth(cell, action))
    assert list(ram.as_mdp().choices[(2, 2), "a1"].chances) == [(3, 2)]
    assert len(ram.as_mdp().aggregated(ram.type_of).choices[True, "a1"].chances) == 2


@given(
    st.lists(
        st.tuples(st.floats(-1, 1), st.integers(0, 4), st.floats(0, 1)), min_size=8, max_size=8
    )
)
def test_no_policy_beats_the_solution_and_its_own_attains_it(rows):
    pairs = product(range(4), "ab")
    mdp = MDP({pair: Choice(r, {to: p}) for pair, (r, to, p) in zip(pairs, rows, strict=True)})
    best = mdp.solve(0.8)
    assert mdp.under(best.policy).solve(0.8).values[0] == pytest.approx(best.values[0], abs=1e-6)
    for actions in product("ab", repeat=4):
        assert mdp.under(dict(enumerate(actions))).solve(0.8).values[0] <= best.values[0] + 1e-6


def test_impossible_models_are_refused():
    with pytest.raises(ValueError, match="add up to 1"):
        MDP({(0, 0): Choice(0, {0: 0.7, 1: 0.7})})
    with pytest.raises(ValueError, match="no fixed point"):
        FIGURE_1_3.solve(1)
    assert FIGURE_1_3.solve(1, horizon=3).values["s2"] == 1.5
