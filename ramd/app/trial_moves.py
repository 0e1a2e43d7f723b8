"""Four short moves under the camera, made by the real daemon with all of its guards."""

from dataclasses import replace

import trio

from ramd.app.service import run_service
from ramd.config.loading import Config
from ramd.config.tasks import MoveTable
from ramd.daemon.core import Daemon
from ramd.interfaces import Sighting
from ramd.messages.requests import MoveOnce, RefusalError
from ramd.vision.calibration.motion import LONGEST_LATENCY_SECONDS, TrialMove
from ramd.world.errors import UserError
from ramd.world.steps import Move

# Each undoes the one before, so that the robot ends where it began.
WHEELS = {"forward": (1, 1), "backward": (-1, -1), "left": (-0.6, 0.6), "right": (0.6, -0.6)}
CONNECT_SECONDS, WATCH_SECONDS = 20, LONGEST_LATENCY_SECONDS + 0.5


def with_trial_moves(config: Config) -> Config:
    """With no task, so that nobody can start a run. No move is longer than the robot's own."""
    longest = max(config.moves.values(), key=lambda move: _speed(move) * move.seconds)
    actions = {
        name: MoveTable(
            left=left * _speed(longest), right=right * _speed(longest), seconds=longest.seconds
        )
        for name, (left, right) in WHEELS.items()
    }
    tables = config.tables.model_copy(update={"actions": actions, "task": None, "terrain": {}})
    return replace(config, tables=tables, given_task=None, terrain={})


def _speed(move: Move) -> float:
    return max(abs(move.left), abs(move.right))


def make_trial_moves(config: Config) -> list[TrialMove]:
    trials: list[TrialMove] = []

    async def companion(daemon: Daemon) -> None:
        trials.extend(await watch_trial_moves(daemon, config.tables.robot.settle_seconds))

    run_service(with_trial_moves(config), companion)
    if not trials:
        raise UserError("--move: it was interrupted")
    return trials


async def watch_trial_moves(daemon: Daemon, settle_seconds: float) -> list[TrialMove]:
    parts, trials = daemon.parts, []
    tracker = parts.tracker

    async def record(seen: list[Sighting]) -> None:
        while True:
            seen.append(await tracker.wait_sighting(seen[-1].captured_at))

    for name, move in parts.setup.moves.items():
        with trio.move_on_after(CONNECT_SECONDS):
            await parts.state.changes.wait_until(lambda: not parts.obstacle())
        if obstacle := parts.obstacle():
            raise UserError(f"--move: {obstacle}")
        seen = [tracker.newest]
        async with trio.open_nursery() as nursery:
            nursery.start_soon(record, seen)
            try:
                await daemon.ask(MoveOnce(action=name))
            except RefusalError as refusal:
                raise UserError(f"--move: {refusal}") from None
            ended_at = parts.drive.rests_at - settle_seconds
            await trio.sleep(WATCH_SECONDS)
            nursery.cancel_scope.cancel()
        trials.append(TrialMove(move, ended_at, seen))
    return trials
