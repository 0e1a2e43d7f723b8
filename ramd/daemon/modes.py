"""The modes, as two tables: which one the daemon is in, and what each accepts.

The mode is never stored. It follows from a few facts, so it cannot disagree with them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import structlog

from ramd.daemon.changes import Changes
from ramd.daemon.run import Run
from ramd.messages.events import Event, Mode, StateEvent

log = structlog.get_logger()

ALWAYS_ACCEPTED = {"status", "estop"}
ACCEPTS = {
    Mode.IDLE: {"start", "queue", "move", "set_goal", "survey", "save_setup", "reload"},
    Mode.RUNNING: {"pause", "stop", "set_goal", "discard"},
    Mode.RESETTING: {"resume", "pause", "stop", "set_goal", "discard", "move"},
    Mode.WAITING: {"pause", "stop"},
    Mode.PAUSED: {"resume", "stop", "move", "set_goal", "survey", "discard"},
    Mode.HALTED: {"clear"},
}

# The first row that holds gives the mode and the reason for it.
_MODES: list[tuple[Mode, Callable[["State"], object], Callable[["State"], str | None]]] = [
    (Mode.HALTED, lambda s: s.halted, lambda s: "emergency stop; send clear"),
    (Mode.IDLE, lambda s: s.run is None, lambda s: s.idle_because),
    (Mode.RUNNING, lambda s: s.paused_because and s.mid_step, lambda s: "pausing after this step"),
    (Mode.PAUSED, lambda s: s.paused_because, lambda s: s.paused_because),
    (Mode.WAITING, lambda s: s.waiting_for, lambda s: s.waiting_for),
    (Mode.RUNNING, lambda s: s.run and s.run.in_episode, lambda s: None),
    (Mode.RESETTING, lambda s: True, lambda s: s.run.reset_reason if s.run else None),
]


@dataclass
class State:
    changes: Changes
    default_agent: str
    halted: bool
    run: Run | None = None
    idle_because: str | None = None
    paused_because: str | None = None
    waiting_for: str | None = None
    mid_step: bool = False
    moving_by_hand: bool = False
    listeners: list[Callable[[Event], None]] = field(default_factory=list)
    _announced: StateEvent | None = None
    _holds: int = 0

    @property
    def may_drive(self) -> bool:
        return self.run is not None and not self.halted and not self.paused_because

    @property
    def may_move(self) -> bool:
        return self.may_drive or self.mid_step or self.moving_by_hand

    @property
    def mode(self) -> Mode:
        return self.snapshot().mode

    def snapshot(self) -> StateEvent:
        mode, reason = next((mode, reason(self)) for mode, holds, reason in _MODES if holds(self))
        run = self.run
        return StateEvent(
            mode=mode,
            reason=reason,
            run=run.id if run else None,
            episode=run.progress.episode if run else 0,
            step=run.progress.steps if run else 0,
            agent=run.record.agent if run else self.default_agent,
        )

    def emit(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def announce(self) -> None:
        """Call after any change: it wakes the tasks, and publishes the state if that differs."""
        self.changes.notify()
        state, last = self.snapshot(), self._announced
        if state != last and not self._holds:
            if last is None or (state.mode, state.reason) != (last.mode, last.reason):
                log.info(state.mode.value, **state.model_dump(exclude={"mode"}, exclude_none=True))
            self._announced = state
            self.emit(state)

    @contextmanager
    def announcing_afterwards(self) -> Iterator[None]:
        """For a change that takes effect at once, but must be on disk before anyone hears of it."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            self.announce()
