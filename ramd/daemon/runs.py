"""Requests that begin a run, take it up again, or change what it has learned."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import trio

from ramd.daemon.parts import Parts
from ramd.daemon.run import Run, agent_for
from ramd.daemon.setup import SetupFile
from ramd.daemon.stepper import Stepper
from ramd.episodes import Progress
from ramd.interfaces import Agent, Scene
from ramd.interfaces.classifiers import map_terrain
from ramd.journal.history import require_usable
from ramd.journal.records import RunRecord
from ramd.links.blocking import in_thread
from ramd.messages import requests
from ramd.messages.events import Mode
from ramd.messages.requests import Code, Data, RefusalError
from ramd.registry import AGENTS, Choice
from ramd.world.errors import blaming
from ramd.world.pose import Pose
from ramd.world.tasks import Goal, aiming_at, goal_of

PICTURE_SECONDS = 5


class RunRequests:
    def __init__(self, parts: Parts, stepper: Stepper, file: SetupFile) -> None:
        self._parts, self._state, self._storage = parts, parts.state, parts.storage
        self._stepper, self._file = stepper, file

    def recover(self) -> None:
        """Take up an unfinished run, paused, once it has an arena and a task. It blocks."""
        journal, setup = self._storage.journal, self._parts.setup
        self._state.idle_because = None if setup.posed else "; ".join(setup.notes)
        if found := journal.unfinished():
            self._parts.drive.assume_moving(max(move.seconds for move in setup.moves.values()))
        if found and setup.posed:
            run = self._state.run = Run.of(*found, setup, journal.queued())
            run.discarded = journal.discarded(run.id)
            reason = self._changed_setup(run) or "an unfinished run was found; resume or stop it"
            self._state.paused_because = reason

    async def start(self, request: requests.Start) -> Data:
        return await self._begin([request])

    async def queue(self, request: requests.Queue) -> Data:
        async with self._storage.turn:
            done = await self._storage.call(self._storage.journal.completed_trials)
        wanted = [run for run in request.runs if run.trial not in done]
        answer = await self._begin(wanted) if wanted else {"run": None}
        return answer | {"runs": len(wanted), "skipped": len(request.runs) - len(wanted)}

    async def _begin(self, wanted: Sequence[requests.RunFields]) -> Data:
        """Start the first, once all are known to be possible."""
        parts, configured = self._parts, self._parts.setup.agent
        choices = await in_thread(lambda: [_choose_agent(each, configured) for each in wanted])
        awaits_survey = parts.setup.awaits_survey
        pose = await self._look_in_bounds()
        if awaits_survey:
            await self._survey(pose)

        problem, journal = parts.setup.problem, self._storage.journal
        record, *later = records = [
            RunRecord(
                choice.name,
                choice.settings.model_dump(mode="json"),
                secrets.randbits(31) if each.seed is None else each.seed,
                goal_of(problem),
                problem.terrain,
                parts.setup.meaning,
                Progress(each.episodes),
                each.label,
                getattr(each, "trial", None),
                tuple(getattr(each, "from_runs", ())),
            )
            for each, choice in zip(wanted, choices, strict=True)
        ]
        with blaming("from_runs: "):
            await in_thread(require_usable, self._storage.folder.path, record.from_runs, problem)
        for each in reversed(records):
            agent = await in_thread(agent_for, each, problem)
        async with self._storage.turn:
            self._require_not_halted()
            id_ = await self._storage.call(journal.begin, record, parts.setup.settings, later)
        run = self._state.run = Run.of(id_, record, parts.setup, len(later))
        parts.teach(agent, run)
        self._state.paused_because = "emergency stop"
        self._require_not_halted()
        if pose and problem.task.is_at_start(problem.arena, pose):
            run.begin_episode(pose)
        self._state.paused_because = None
        return {"run": run.id, "seed": record.seed}

    async def resume(self, _: requests.Resume) -> Data:
        run, skips_the_reset = self._current_run(), self._state.mode is Mode.RESETTING
        if self._state.mode is Mode.RUNNING:  # The pause had not yet taken hold.
            self._state.paused_because = None
            return {}
        if changed := self._changed_setup(run):
            raise RefusalError(Code.SETUP_CHANGED, changed)
        if goal := goal_of(run.problem):
            with blaming("the run's goal: "):
                run.problem.arena.require_inside(goal.x, goal.y)
        pose = await self._look_in_bounds()
        if not run.has_agent or self._parts.learner.failure:
            async with self._storage.turn:
                await self._parts.relearn(run)
        self._require_not_halted()
        if skips_the_reset and pose and not run.in_episode:
            self._stepper.interrupt()
            run.begin_episode(None if run.drives_home else pose)  # It may have been on the move.
        elif not skips_the_reset:
            run.standing, run.needs_a_person, run.moves_home = None, None, 0
        self._state.paused_because = None
        return {}

    async def set_goal(self, request: requests.SetGoal) -> Data:
        parts = self._parts
        problem = parts.problem or parts.setup.problem
        if (old := goal_of(problem)) is None:
            raise RefusalError(Code.INVALID, f"the {problem.task.kind} task has no goal to move")
        goal = Goal(request.x, request.y, request.radius or old.radius)
        with blaming("goal: "):
            problem.arena.require_inside(goal.x, goal.y)
        if goal.depth(*problem.task.start[:2]) >= 0:
            raise RefusalError(Code.INVALID, "goal: it would cover the start")
        async with self._storage.turn:
            if run := self._state.run:  # Only now: a queued run may just have taken over.
                await self._storage.call(self._storage.journal.set_goal, run.id, goal)
                run.problem = aiming_at(goal, run.problem)
                parts.learner.pose(run.problem)
        parts.setup = replace(parts.setup, posed=aiming_at(goal, parts.setup.problem))
        return goal._asdict()

    async def discard(self, _: requests.Discard) -> Data:
        run = self._current_run()
        async with self._storage.turn:
            episode = run.progress.episode - (run.progress.steps == 0)
            if episode == 0:
                raise RefusalError(Code.INVALID, "there is no episode to discard yet")
            await self._storage.call(self._storage.journal.discard, run.id, episode)
            run.discarded.add(episode)
            await self._parts.relearn(run)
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
        return {"terrain": {name: each.present for name, each in terrain.items()}}

    async def save_setup(self, request: requests.SaveSetup) -> Data:
        await in_thread(self._file.save, request)
        return {}

    async def reload(self, _: requests.Reload) -> Data:
        was_posed, self._parts.setup = self._parts.setup.posed, await in_thread(self._file.reread)
        if not (was_posed and self._parts.setup.posed):
            self.recover()
        self._state.default_agent = self._parts.setup.agent.name
        return {}

    async def _survey(self, robot: Pose | None) -> None:
        parts, problem, scene = self._parts, self._parts.setup.problem, self._parts.setup.scene
        assert scene is not None
        if any(each.surveys for each in parts.setup.classifiers.values()):
            scene = await self._photograph(scene._replace(robot=robot))
        earlier = (parts.problem or problem).terrain  # Floors keep their numbers.
        terrain = await in_thread(map_terrain, parts.setup.classifiers, scene, earlier)
        parts.setup = replace(parts.setup, posed=replace(problem, terrain=terrain))

    async def _photograph(self, scene: Scene) -> Scene:
        capture = self._parts.capture
        assert capture is not None
        with trio.move_on_after(PICTURE_SECONDS):
            return scene._replace(picture=(await capture.wait_frame(trio.current_time())).image)
        fault = capture.supervisor.fault
        raise RefusalError(Code.DEVICE, f"camera: the terrain needs a picture, but {fault}")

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


def _choose_agent(wanted: requests.RunFields, configured: Choice[Agent]) -> Choice[Agent]:
    """A lone run builds on the file's settings. In a comparison, they would skew one agent."""
    name = wanted.agent or configured.name
    inherits = name == configured.name and not (
        wanted.agent and isinstance(wanted, requests.QueuedRun)
    )
    inherited = configured.settings.model_dump(mode="json") if inherits else {}
    return AGENTS.choose(name, inherited | (wanted.settings or {}), "agent")
