"""Requests, and their answers."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

Data = dict[str, Any]
Episodes = Annotated[int, Field(ge=1, le=10**9)]
ShortText = Annotated[str, Field(max_length=200)]


class Code(StrEnum):
    """Why a request was refused."""

    UNKNOWN_REQUEST = "unknown_request"
    MALFORMED = "malformed"
    RETAINED = "retained"
    INVALID = "invalid"
    WRONG_MODE = "wrong_mode"
    BUSY = "busy"
    OUT_OF_BOUNDS = "out_of_bounds"
    UNSAFE = "unsafe"
    NOT_SET_UP = "not_set_up"
    SETUP_CHANGED = "setup_changed"
    DEVICE = "device"
    STORAGE = "storage"
    INTERNAL = "internal"


class RefusalError(Exception):
    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code = code


Answer = Data | RefusalError


class Request(BaseModel):
    # Unknown fields are refused: `start {"episode": 5}` would otherwise run for ever.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
    name: ClassVar[str]


class Status(Request):
    """Report the state and the health."""

    name = "status"


class RunFields(BaseModel):
    model_config = Request.model_config
    episodes: Episodes | None = None
    agent: str | None = None
    settings: Data | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    label: ShortText | None = None


class Start(Request, RunFields):
    """Begin a new run."""

    name = "start"
    from_runs: list[int] = Field([], max_length=100)  # Whose experience it starts with.


class QueuedRun(RunFields):
    episodes: Episodes
    trial: ShortText | None = None  # A run is skipped if one with this name was completed.


class Queue(Request):
    """Make these runs one after another, each with a fresh model."""

    name = "queue"
    runs: Annotated[list[QueuedRun], Field(min_length=1)]


class Pause(Request):
    """Finish the current step, then hold the run."""

    name = "pause"


class Resume(Request):
    """Go on with a paused run, or begin the next episode at once."""

    name = "resume"


class Stop(Request):
    """Stop the motors and end the run."""

    name = "stop"


class Estop(Request):
    """Stop the motors, and stay halted until cleared."""

    name = "estop"


class Clear(Request):
    """Leave the halted mode. Nothing moves."""

    name = "clear"


class MoveOnce(Request):
    """Make one move, which is not learned from."""

    name = "move"
    action: str


class SetGoal(Request):
    """Move the goal, keeping all that was learned."""

    name = "set_goal"
    x: float
    y: float
    radius: Annotated[float, Field(gt=0)] | None = None


class Discard(Request):
    """Take the current or last episode out of the model."""

    name = "discard"


class Survey(Request):
    """Map the terrain again."""

    name = "survey"


class Reload(Request):
    """Read the configuration file again."""

    name = "reload"


REQUESTS = {request.name: request for request in Request.__subclasses__()}
