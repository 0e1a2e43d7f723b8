"""The light and track tasks, the thesis's time-out, and the physics that they need."""

import dataclasses
import math

import numpy as np
import pytest

from ramd.episodes import Progress
from ramd.scenarios.clockless import Bench
from ramd.sim.physics import Simulation
from ramd.sim.world import World, bundled_worlds, load_world
from ramd.world.errors import UserError
from ramd.world.light import REFLEX
from ramd.world.pose import Pose, wrap
from ramd.world.steps import Move, Observation, Result
from ramd.world.tasks import Moment
from ramd.world.validation import validate
from tests.rigs.trials import scenario, trial


def bench_at(world, pose):
    bench = Bench(world, 0)
    bench.simulation.pose, bench.newest = pose, Observation(pose)
    return bench


@pytest.mark.parametrize("name", bundled_worlds())
def test_a_bundled_world_loads_and_starts_where_its_robot_stands(name):
    world = scenario(name)
    assert world.problem.task.is_at_start(world.problem.arena, world.world.robot.start.pose)


def test_the_light_is_where_the_paper_puts_it_in_pixels():
    task = scenario("khepera").problem.task
    for pixel, reward in ((470, 280), 1), ((245, 280), 0.5), ((470, 55), 0.5), ((0, 0), 0):
        pose = Pose(pixel[0] * 0.54 / 512, pixel[1] * 0.37 / 480, 0)
        assert task.brightness(pose) == pytest.approx(reward, abs=0.005)


def test_turns_are_closed_on_the_camera_even_on_wheels_that_fall_far_short():
    khepera = scenario("khepera")
    data = khepera.world.model_dump()
    data["floors"]["table"]["traction"], data["tracker"]["error_deg"] = 0.6, 0.5
    bench = bench_at(dataclasses.replace(khepera, world=World(**data)), Pose(0.15, 0.1, 0))
    for turns in range(1, 21):
        assert len(bench.step("left")) > 2
        assert abs(wrap(bench.simulation.pose.heading - turns * math.pi / 2)) < math.radians(7)


@pytest.mark.parametrize("has_sensors", [True, False])
def test_the_reflex_backs_away_and_costs_reward_and_discount(has_sensors):
    khepera = scenario("khepera")
    if not has_sensors:  # The walls are then only drawn on the floor.
        khepera = dataclasses.replace(
            khepera, world=World(**khepera.world.model_dump() | {"walls": []})
        )
    bench, verdicts = bench_at(khepera, Pose(0.45, 0.216, 0)), []
    for number in range(1, 9):
        seen = bench.step("forward")
        verdicts.append(khepera.problem.task.judge(khepera.problem.arena, seen, Moment(number)))
    assert verdicts[0][:3] == (pytest.approx(0.945, abs=0.01), 0.9, None)
    assert verdicts[-1][:3] == (-1, 0.1, None)
    assert seen[-1].move.action == REFLEX
    assert bench.simulation.pose.x < 0.54 - 0.035 * has_sensors


def test_a_phase_ends_50_steps_after_the_first_reward_over_0_6():
    _, steps, episodes = trial("khepera", "dyna-qs", 2)
    for episode in episodes:
        near = next(s.number for s in steps if s.episode == episode.number and s.reward > 0.6)
        assert (episode.steps, episode.result) == (near + 50, Result.GOAL)


@pytest.mark.parametrize(("seconds", "reward"), [(1.0, 0), (1.04, 0), (1.21, -4), (0.7, -9)])
def test_equation_4_1_does_not_count_overshoot(seconds, reward):
    problem = scenario("two-slope").problem
    seen = [
        Observation(Pose(0, 0, 0), time=5),
        Observation(Pose(0.087 * 1.2, 0, 0), time=5 + seconds * 1.2),
    ]
    assert problem.task.judge(problem.arena, seen, Moment(1)) == (reward, 1, None, False)


def test_two_slope_gives_rewards_like_table_4_1():
    _, steps, episodes = trial("two-slope", "fixed", 3, actions=["power4"])
    rewards = np.reshape([step.reward for step in steps], (3, 17))
    assert [episode.result for episode in episodes] == [Result.GOAL] * 3
    assert rewards[:, 7:13].min() >= -1
    assert set(rewards[:, [*range(6), 14, 15, 16]].flat) <= {-4, -9, -16}


def test_a_stalled_robot_ends_its_step_with_the_worst_reward():
    slope = scenario("two-slope")
    stalled = dataclasses.replace(slope.problem, actions={"idle": Move("idle", 0, 0, 0.5)})
    seen = Bench(dataclasses.replace(slope, problem=stalled), 0).step("idle")
    assert Progress().take(stalled, "idle", seen).step.reward == -(40**2)


def test_the_thesis_times_out_only_an_agent_that_has_explored():
    problem = scenario("artificial-dynamics").problem
    seen = [Observation(problem.task.start)] * 2
    assert Progress(steps=49).take(problem, "left", seen, is_exploring=True).episode is None
    advance = Progress(steps=49).take(problem, "left", seen, is_exploring=False)
    assert (advance.episode.result, advance.step.reward) == (Result.TIMEOUT, -1)


def after_a_second(floor, robot=None, seed=0, **world):
    floors = {"only": {"color": "#000000", "noise": 0} | floor}
    body = {"start": {"x": 0, "y": 0}} | (robot or {})
    simulation = Simulation(World(robot=body, floors=floors, **world), seed)
    simulation.make(Move("forward", 1, 1, 1))
    return simulation


def test_floors_and_walls_do_what_their_keys_say():
    assert after_a_second({}).pose == pytest.approx((0.25, 0, 0))
    assert after_a_second({"reversed": True}).pose == pytest.approx((-0.25, 0, 0))
    assert after_a_second({"slope": [-0.05, 0.02]}).pose == pytest.approx((0.2, 0.02, 0))
    assert after_a_second({"pull_deg": 40}).pose.heading == pytest.approx(math.radians(10))
    skids = [
        after_a_second({"skid": {"chance": 0.2}}, seed=seed).pose.y != 0 for seed in range(100)
    ]
    assert 10 < sum(skids) < 30
    walled = after_a_second({}, {"proximity_deg": [0, 180]}, walls=[[[0.2, -1], [0.2, 1]]])
    assert walled.pose.x == pytest.approx(0.11, abs=0.006)
    assert walled.senses().proximity == pytest.approx((1, 0), abs=0.11)
    tired = after_a_second({}, {"battery": {"volts": 6, "sag_per_minute": 0.6}})
    assert tired.senses().battery_volts == 5.94


def test_a_floor_that_would_be_seen_everywhere_and_felt_nowhere_is_refused():
    floors = {"wood": {"color": "#000000"}, "ice": {"color": "#ffffff", "traction": 0.1}}
    with pytest.raises(UserError, match=r"floors.ice.polygon: missing"):
        validate(World, {"robot": {"start": {"x": 0, "y": 0}}, "floors": floors})


@pytest.mark.parametrize("size", [{"radius": 90}, {"radius": 9}, {"marker_metres": 0.0001}])
def test_a_robot_too_large_to_draw_round_its_marker_is_refused(size):
    data = load_world("demo").model_dump()
    data["robot"] |= size
    with pytest.raises(UserError, match=r"robot.radius: .* both are in metres"):
        validate(World, data)
