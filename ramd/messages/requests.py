"""Requests, and their answers."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

Data = dict[str, Any]
Episodes = Annotated[int, Field(ge=1, le=10**9)]
ShortText = Annotated[str, Field(max_length=200)]
Id = Annotated[int, Field(ge=1, lt=2**63)]
Metres = Annotated[float, Field(ge=-1e6, le=1e6)]
Degrees = Annotated[float, Field(ge=-360, le=360)]
Corners = list[Annotated[list[Metres], Field(min_length=2, max_length=2)]]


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
Reply = Callable[[Answer], None]


class Fields(BaseModel):
    # Unknown fields are refused: `start {"episode": 5}` would otherwise run for ever.
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


class Request(Fields):
    name: ClassVar[str]


class Status(Request):
    """Report the state and the health."""

    name = "status"


class RunFields(Fields):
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


class Point(Fields):
    x: Metres
    y: Metres


class Placement(Point):
    heading_deg: Degrees = 0


class Circle(Point):
    radius: Annotated[float, Field(gt=0)] | None = None


class SetGoal(Request, Circle):
    """Move the goal, keeping all that was learned."""

    name = "set_goal"


class Discard(Request):
    """Take the current or last episode out of the model."""

    name = "discard"


class Survey(Request):
    """Map the terrain again."""

    name = "survey"


class Reload(Request):
    """Read the configuration file again."""

    name = "reload"


class SaveSetup(Request):
    """Write these into the configuration file, keeping its comments. `reload` applies them."""

    name = "save_setup"
    boundary: Corners | None = None
    holes: list[Corners] | None = None
    safe: Corners | None = None  # An empty list removes it.
    start: Placement | None = None
    goal: Circle | None = None
    light: Point | None = None


class Query(Request):
    """A request that only reads. Every mode accepts it."""


class Runs(Query):
    """List the newest runs, or those before this one."""

    name = "runs"
    before: Id | None = None


class History(Query):
    """Give a run's arena, task and rewards."""

    name = "history"
    run: Id


class Replay(Query):
    """Give the poses of one episode."""

    name = "replay"
    run: Id
    episode: Id


class Terrain(Query):
    """Give the terrain maps that are in use, or those of a run."""

    name = "terrain"
    run: Id | None = None


class Inspect(Query):
    """Give the latest plan's path, outcomes, values or policy."""

    name = "inspect"
    layer: Literal["path", "outcomes", "values", "policy"]
    pose: Placement | None = None  # Where the path begins. Left out: at the start.
    heading_deg: Degrees | None = None  # For values and policy. Left out: the best at each place.


REQUESTS: dict[str, type[Request]] = {
    each.name: each
    for each in (*Request.__subclasses__(), *Query.__subclasses__())
    if each is not Query
}
