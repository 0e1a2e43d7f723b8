"""Requests that begin a run, take it up again, or change what it has learned."""

import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import trio

from ramd.daemon.parts import Parts
from ramd.daemon.reports import describe_setup
from ramd.daemon.run import Run
from ramd.daemon.setup import Setup, map_terrain
from ramd.daemon.stepper import Stepper
from ramd.episodes import Progress
from ramd.interfaces import Agent, Scene
from ramd.journal.history import read_history
from ramd.journal.store import RunRecord
from ramd.links.blocking import in_thread
from ramd.messages import requests
from ramd.messages.events import Mode
from ramd.messages.requests import Code, Data, RefusalError
from ramd.registry import AGENTS
from ramd.world.errors import blaming
from ramd.world.pose import Pose
from ramd.world.tasks import Goal, Problem

PICTURE_SECONDS = 5


class RunRequests:
    def __init__(self, parts: Parts, stepper: Stepper, reread: Callable[[], Setup]) -> None:
        self._parts, self._state, self._storage = parts, parts.state, parts.storage
        self._stepper, self._reread = stepper, reread

    def recover(self) -> None:
        """Take up an unfinished run, paused. It blocks, so call it before the tasks start."""
        journal, problem = self._storage.journal, self._parts.setup.problem
        if found := journal.unfinished():
            run = self._state.run = Run.of(*found, problem)
            run.discarded = journal.discarded(run.id)
            reason = self._changed_setup(run) or "an unfinished run was found; resume or stop it"
            self._state.paused_because = reason
            self._parts.drive.assume_moving(max(m.seconds for m in problem.actions.values()))

    async def start(self, request: requests.Start) -> Data:
        parts, configured = self._parts, self._parts.setup.agent
        name = request.agent or configured.name
        inherited = configured.settings.model_dump(mode="json") if name == configured.name else {}
        settings = inherited | (request.settings or {})
        choice = await in_thread(AGENTS.choose, name, settings, "agent")
        pose = await self._look_in_bounds()
        if parts.setup.awaits_survey:
            await self._survey(pose)

        problem, journal = parts.setup.problem, self._storage.journal
        record = RunRecord(
            name,
            choice.settings.model_dump(mode="json"),
            secrets.randbits(31) if request.seed is None else request.seed,
            problem.task.goal,
            problem.terrain,
            parts.setup.meaning,
            Progress(request.episodes),
        )
        agent = await in_thread(_make_agent, record, problem)
        async with self._storage.turn:
            self._require_not_halted()
            id_ = await self._storage.call(
                journal.begin, record, request.label, parts.setup.settings
            )
        run = self._state.run = Run.of(id_, record, problem)
        parts.learner.begin(agent, run.problem, iter(()))
        run.has_agent, self._state.paused_because = True, "emergency stop"
        self._require_not_halted()
        task = problem.task
        if pose and task.start_tolerance.matches(task.start, pose):
            run.standing, run.in_episode = pose, True
        self._state.paused_because = None
        return {"run": run.id, "seed": record.seed}

    async def resume(self, _: requests.Resume) -> Data:
        run, skips_the_reset = self._current_run(), self._state.mode is Mode.RESETTING
        if self._state.mode is Mode.RUNNING:  # The pause had not yet taken hold.
            self._state.paused_because = None
            return {}
        if changed := self._changed_setup(run):
            raise RefusalError(Code.SETUP_CHANGED, changed)
        with blaming("the run's goal: "):
            run.problem.arena.require_inside(*run.problem.task.goal[:2])
        pose = await self._look_in_bounds()
        if not run.has_agent or self._parts.learner.failure:
            async with self._storage.turn:
                await self._relearn(run)
        self._require_not_halted()
        if skips_the_reset and pose and not run.in_episode:
            self._stepper.interrupt()
            run.standing, run.in_episode = pose, True
        elif not skips_the_reset:
            run.standing = None
        self._state.paused_because = None
        return {}

    async def set_goal(self, request: requests.SetGoal) -> Data:
        parts, run = self._parts, self._state.run
        problem = run.problem if run else parts.setup.problem
        goal = Goal(request.x, request.y, request.radius or problem.task.goal.radius)
        with blaming("goal: "):
            problem.arena.require_inside(goal.x, goal.y)
        if goal.depth(*problem.task.start[:2]) >= 0:
            raise RefusalError(Code.INVALID, "goal: it would cover the start")
        if run:
            async with self._storage.turn:
                await self._storage.call(self._storage.journal.set_goal, run.id, goal)
            run.problem = _aiming_at(goal, run.problem)
            parts.learner.pose(run.problem)
        parts.setup = replace(parts.setup, problem=_aiming_at(goal, parts.setup.problem))
        self._state.emit(describe_setup(parts))
        return goal._asdict()

    async def discard(self, _: requests.Discard) -> Data:
        run = self._current_run()
        async with self._storage.turn:
            episode = run.progress.episode - (run.progress.steps == 0)
            if episode == 0:
                raise RefusalError(Code.INVALID, "there is no episode to discard yet")
            await self._storage.call(self._storage.journal.discard, run.id, episode)
            run.discarded.add(episode)
            await self._relearn(run)
        return {"episode": episode}

    async def survey(self, _: requests.Survey) -> Data:
        parts, run = self._parts, self._state.run
        wants_picture = any(each.surveys for each in parts.setup.classifiers.values())
        await self._survey(await self._look() if wants_picture else None)
        terrain = parts.setup.problem.terrain
        if run:
            async with self._storage.turn:
                await self._storage.call(self._storage.journal.set_terrain, run.id, terrain)
                run.problem, run.has_agent = replace(run.problem, terrain=terrain), False
            self._state.emit(describe_setup(parts))
        return {"terrain": {name: each.count for name, each in terrain.items()}}

    async def reload(self, _: requests.Reload) -> Data:
        self._parts.setup = await in_thread(self._reread)
        self._state.default_agent = self._parts.setup.agent.name
        self._state.emit(describe_setup(self._parts))
        return {}

    async def _survey(self, robot: Pose | None) -> None:
        parts, scene = self._parts, self._parts.setup.scene
        if any(each.surveys for each in parts.setup.classifiers.values()):
            scene = await self._photograph(scene._replace(robot=robot))
        terrain = await in_thread(map_terrain, parts.setup.classifiers, scene)
        parts.setup = replace(parts.setup, problem=replace(parts.setup.problem, terrain=terrain))
        self._state.emit(describe_setup(parts))

    async def _photograph(self, scene: Scene) -> Scene:
        capture = self._parts.capture
        assert capture is not None
        with trio.move_on_after(PICTURE_SECONDS):
            return scene._replace(picture=(await capture.wait_frame(trio.current_time())).image)
        fault = capture.supervisor.fault
        raise RefusalError(Code.DEVICE, f"camera: the terrain needs a picture, but {fault}")

    async def _relearn(self, run: Run) -> None:
        """A fresh agent learns the journal. Hold the storage's turn, so that no step slips by."""
        run.has_agent = False
        agent = await in_thread(_make_agent, run.record, run.problem)
        history = read_history(self._storage.folder.path, run.id, run.progress, set(run.discarded))
        self._parts.learner.begin(agent, run.problem, history)
        run.has_agent = True

    async def _look(self) -> Pose | None:
        if self._state.moving_by_hand:
            raise RefusalError(Code.BUSY, "the robot is still making a move")
        return await self._parts.tracker.glance(after=self._parts.drive.rests_at)

    async def _look_in_bounds(self) -> Pose | None:
        pose = await self._look()
        if pose and not self._parts.setup.problem.arena.contains(pose.x, pose.y):
            where = f"({pose.x:.2f}, {pose.y:.2f})"
            raise RefusalError(Code.OUT_OF_BOUNDS, f"the robot is out of bounds, at {where}")
        return pose

    def _current_run(self) -> Run:
        assert self._state.run is not None
        return self._state.run

    def _require_not_halted(self) -> None:
        if self._state.halted:
            raise RefusalError(Code.WRONG_MODE, "an emergency stop came first")

    def _changed_setup(self, run: Run) -> str | None:
        now: Mapping[str, Any] = self._parts.setup.meaning
        changed = [key for key, was in run.record.meaning.items() if now.get(key, math.nan) != was]
        if not changed:
            return None
        return (
            f"{', '.join(changed)} changed since run {run.id} began, so its steps would mean "
            "something else; restore that and restart ramd, or stop the run"
        )


def _aiming_at(goal: Goal, problem: Problem) -> Problem:
    return replace(problem, task=replace(problem.task, goal=goal))


def _make_agent(record: RunRecord, problem: Problem) -> Agent:
    choice = AGENTS.choose(record.agent, record.agent_settings, "agent")
    with blaming("agent."):
        return choice.plugin(choice.settings, problem, record.seed)
