"""Each of the papers' agents against its equations, and all of them against the contract."""

import dataclasses

import numpy as np
import pytest

from ramd.agents.corl import Gaussian
from ramd.agents.ram_naive import by_em, by_single_link, cluster_tree
from ramd.agents.scram_rmax import Contest
from ramd.interfaces.agents import planned
from ramd.registry import AGENTS
from ramd.world.errors import UserError
from ramd.world.pose import Outcome, Pose
from ramd.world.steps import Step
from ramd.world.tasks import Goal, aiming_at
from tests.rigs.trials import COARSE, agent_for, goals, scenario, trial

HOMES = {
    "corl": ("sandbag", {"grid": COARSE}),
    "dyna-q": ("sandbag", {}),
    "dyna-qs": ("sandbag", {"derivative": True, "spread_episodes": 3}),
    "fitted-q": ("sandbag", {}),
    "fixed": ("sandbag", {"actions": ["forward", "left"]}),
    "naive": ("two-slope", {"classifiers": ["slope"]}),
    "q-learning": ("sandbag", {}),
    "ram-adaptive": ("real-dynamics", {}),
    "ram-naive": ("two-slope", {}),
    "ram-rmax": ("sandbag", {"grid": COARSE}),
    "rmax": ("sandbag", {"known_after": 1}),
    "scram-rmax": ("real-dynamics", {"grid": COARSE}),
}
TABLE_4_1 = np.transpose(
    [
        [-4, -9, -4, -9, -4, -4, -4, 0, 0, 0, 0, 0, 0, 0, -4, -9, -4],
        [-9, -9, -9, -4, -9, -4, -4, 0, 0, 0, 0, 0, 0, -1, -9, -4, -9],
        [-9, -9, -4, -4, -9, -4, -1, 0, 0, 0, 0, -1, 0, -1, -4, -4, -9],
    ]
).astype(float)


@pytest.mark.parametrize("name", AGENTS.names())
def test_a_seed_repeats_a_batch_equals_its_steps_and_policies_never_change(name):
    world, settings = HOMES[name]
    problem = scenario(world).problem
    singly, steps, _ = trial(world, name, 5, seed=3, **settings)
    assert steps == trial(world, name, 5, seed=3, **settings)[1]
    batch = agent_for(problem, name, 3, **settings)
    batch.learn(steps)
    policy = planned(batch, problem)
    choices = [policy.act(step.before, None) for step in steps]
    others = [planned(singly, problem).act(step.before, None) for step in steps[:30]]
    assert np.mean(np.equal(choices[:30], others)) >= 0.9  # A warm start may break a near tie.
    assert batch.report() == singly.report()

    batch.learn([s._replace(episode=s.episode + 5, after=s.before, reward=-9) for s in steps])
    planned(batch, problem)
    assert [policy.act(step.before, None) for step in steps] == choices


@pytest.mark.parametrize(
    ("name", "episodes", "settings"),
    [
        ("q-learning", 400, {"exploration": 0.05, "learning_rate": 0.3}),
        ("dyna-q", 150, {"exploration": 0.05, "learning_rate": 0.3}),
        ("rmax", 300, {"known_after": 2, "grid": {"columns": 6, "rows": 6, "headings": 8}}),
        ("fitted-q", 30, {}),
        ("fitted-q", 30, {"classifiers": []}),
        ("corl", 25, {"grid": COARSE}),
    ],
)
def test_every_baseline_does_learn_when_the_goal_is_large(name, episodes, settings):
    sandbag = scenario("sandbag")
    easy = dataclasses.replace(sandbag, problem=aiming_at(Goal(0.7, 0.8, 0.3), sandbag.problem))
    chance = goals(trial(easy, "q-learning", 100, exploration=1)[2]) / 100
    assert goals(trial(easy, name, episodes, **settings)[2][-20:]) / 20 >= 0.75 > chance + 0.2


def test_an_agent_refuses_a_task_that_is_not_its_own():
    with pytest.raises(UserError, match="needs the track task, and this is goal"):
        agent_for(scenario("sandbag").problem, "naive")


def test_table_4_1_splits_into_the_flat_board_and_the_rest():
    expected = [0] * 7 + [1] * 7 + [0] * 3
    assert by_single_link(TABLE_4_1, 2).tolist() == by_em(TABLE_4_1, 2).tolist() == expected
    assert cluster_tree(TABLE_4_1)[-3:, 2].tolist() == [5, 5, 7]


def test_the_naive_agents_explore_as_section_4_3_1_says():
    def powers(name, **settings):
        steps = trial("two-slope", name, 9, **settings)[1]
        return np.array([int(step.action[-1]) for step in steps]).reshape(9, 17)

    assert (np.arange(1, 8) == powers("naive")[:7].T).all()
    known, learned = powers("naive", classifiers=["slope"]), powers("ram-naive")
    assert set(known[0, :7]) == set(known[0, 7:14]) == set(range(1, 8))
    assert (learned[:3] == 4).all()
    assert (learned[3] == known[0]).all()
    assert learned[-1, 10] == 4 < learned[-1, 3]


def test_table_5_1_drops_one_channel_on_days_1_2_and_4():
    days = [
        (0, [0.1, 0.25, 0.5, 1.0]),
        (1, [0.75, 0.6, 0.25]),
        (1, [0.9, 0.75]),
        (0, [0.5, 0.9]),
        (0, [0.25]),
    ]
    contest, remaining = Contest.among("2345", margin=0.5), []
    for rained, forecasts in days:
        pairs = zip(contest.remaining, forecasts, strict=True)
        contest = contest.charged({name: (chance - rained) ** 2 for name, chance in pairs})
        remaining.append("".join(contest.remaining))
    assert remaining == ["234", "23", "23", "2", "2"]


def test_scram_finds_the_stripes_among_three_decoys():
    agent, _, episodes = trial("artificial-dynamics", "scram-rmax", 15, known_after=6)
    is_exploring, facts = agent.report()
    assert (is_exploring, facts["remaining"]) == (False, ("vertical",))
    assert min(facts["scores"], key=facts["scores"].get) == facts["classifier"] == "vertical"
    assert goals(episodes[-5:]) == 5


def test_corl_plans_with_the_mean_and_covariance_in_a_model_of_fixed_size():
    mixing = np.array([[0.01, 0, 0.05], [0, 0.004, 0.1], [0, 0, 0.03]])
    offsets = np.random.default_rng(0).standard_normal((500, 3)) @ mixing + (0.1, 0.02, 0.4)
    gaussian = Gaussian()
    for offset in offsets:
        gaussian.add(Outcome.between(Pose(0, 0, 0), Pose(*offset)))
    model = gaussian.model()
    assert len(model.weights) == 27
    np.testing.assert_allclose(model.weights @ model.offsets, offsets.mean(axis=0))
    spread = np.cov(model.offsets.T, aweights=model.weights, bias=True)
    np.testing.assert_allclose(spread, np.cov(offsets.T, bias=True), atol=1e-12)


def khepera_step(column, reward, discount=0.9, episode=1, is_last=False):
    """From the middle of a cell in row 8, facing east, into the next."""
    before = Pose((column + 0.5) * 0.054, 0.197, 0)
    after = before._replace(x=before.x + 0.054)
    return Step(episode, 1, "forward", before, after, reward, discount, is_last)


def values_after(name, steps, **settings):
    problem = scenario("khepera").problem
    agent = agent_for(problem, name, **settings)
    agent.learn(steps)
    return planned(agent, problem).q[0, :, :, 0]


def test_equation_1_uses_the_discount_of_the_situation():
    for discount in 0.9, 0.1:
        q = values_after("q-learning", [khepera_step(5, 1), khepera_step(4, 0.5, discount)])
        assert q[8, 4] == pytest.approx(0.9 * (0.5 + discount * 0.9))
        assert np.count_nonzero(q) == 2


def test_equation_3_spreads_to_four_neighbours_in_phase_1_only_and_never_in_replays():
    q = values_after("dyna-qs", [khepera_step(5, 1, 0)], spread=0.5)
    assert q[8, 5] == pytest.approx(1)
    assert [q[8, 4], q[8, 6], q[7, 5], q[9, 5]] == pytest.approx([0.45] * 4)
    assert np.count_nonzero(q) == 5
    assert np.count_nonzero(values_after("dyna-qs", [khepera_step(5, 1, episode=2)])) == 1
    assert np.count_nonzero(values_after("dyna-q", [khepera_step(5, 1)])) == 1
    steps = [khepera_step(1, 0), khepera_step(5, 1, 0)]
    assert values_after("dyna-qs", steps, spread_decay=0.1)[7, 5] == pytest.approx(0.09)


def test_equation_4_tilts_the_spread_by_the_slope_of_q():
    steps = [khepera_step(7, 1, 0), khepera_step(5, 0.5, 0)]
    level, tilted = (values_after("dyna-qs", steps, replays=0, derivative=d) for d in (False, True))
    slope = (0.9 - 0) / 2
    assert (tilted - level)[8, 4:7] == pytest.approx([-0.9 * slope, 0, 0.9 * slope])


def test_after_two_phases_dyna_keeps_its_table_and_a_tenth_of_noise():
    problem = scenario("khepera").problem
    agent = agent_for(problem, "dyna-qs")
    agent.learn([khepera_step(5, 1, is_last=True)])
    assert planned(agent, problem).chance == 0.2
    agent.learn([khepera_step(5, 1, episode=2, is_last=True)])
    trained = planned(agent, problem)
    agent.learn([khepera_step(2, 1, episode=3)])
    assert (trained.chance, agent.report().is_exploring) == (0.1, False)
    np.testing.assert_array_equal(trained.q, planned(agent, problem).q)
