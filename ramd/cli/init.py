"""Write a first configuration."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ramd.world.errors import UserError, suggest

_CAMERAS = "a camera's number or device, a stream's URL, or vicon or mqtt for another tracker"
_TABLE = "in metres, as 1.6x0.8"
_NEXT = [
    ("marker --out sheets.pdf", "print the markers, for the robot and the floor"),
    ("calibrate", "teach ramd where the camera is"),
    ("doctor", "check each device"),
    ("run", "then open the live view, at the address that it prints"),
]


def init(
    config: Annotated[
        Path, typer.Option("--config", "-c", help="The file to write. It must not exist.")
    ] = Path("config.toml"),
    robot: Annotated[
        str | None, typer.Option(help="nxt, lego-ble, khepera, rcx, mqtt, or sim to try it out.")
    ] = None,
    link: Annotated[str | None, typer.Option(help="The robot's port, address or topic.")] = None,
    camera: Annotated[str | None, typer.Option(help=f"As {_CAMERAS}. [default: 0]")] = None,
    resolution: Annotated[str | None, typer.Option(help="[default: 1280x720]")] = None,
    vicon_sender: Annotated[str | None, typer.Option(help="The Vicon computer's address.")] = None,
    table: Annotated[
        str | None, typer.Option(help=f"If it drives on a table: the size, {_TABLE}.")
    ] = None,
    broker: Annotated[str | None, typer.Option(help="As mqtt://host. [default: its own]")] = None,
    name: Annotated[str, typer.Option(help="The robot's name.")] = "rover",
) -> None:
    """Write a first configuration. Without --robot, it asks questions."""
    from ramd.config.starter import ROBOTS, Wishes, first_config

    if os.path.lexists(config):
        raise UserError(f"{config} already exists, and was left as it is; give another --config")
    asks = robot is None

    def choose(given: str | None, flag: str, question: str, usual: str | None) -> str:
        if given is None and asks:
            given = typer.prompt(question, usual, show_default=bool(usual))
        if given is None and usual is None:
            raise UserError(f"{flag}: missing; give {question[0].lower()}{question[1:]}")
        return str(usual if given is None else given).strip()

    if asks:
        print("\n".join(f"  {key:9} {model.title}" for key, model in ROBOTS.items()))
    if (robot := choose(robot, "--robot", "Which robot", "nxt").lower()) not in ROBOTS:
        raise UserError(f"--robot: there is no {robot!r}; {suggest(robot, ROBOTS)}")
    model = ROBOTS[robot]
    if robot == "sim":
        if link or table or camera not in (None, "sim"):
            raise UserError("--robot sim brings its own world; leave out --link, --camera, --table")
        asks, camera = False, "sim"
    elif camera == "sim":
        raise UserError("--camera: sim sees only the simulated robot; add --robot sim")
    link = choose(link, "--link", f"Its {model.link_key} ({model.link_hint})", model.usual_link)
    camera = choose(camera, "--camera", f"What sees it ({_CAMERAS})", "0")
    if camera.lower() == "vicon":
        vicon_sender = choose(vicon_sender, "--vicon-sender", "The Vicon computer's address", None)
    if camera.lower() in ("vicon", "mqtt"):
        camera = camera.lower()
    else:
        resolution = choose(resolution, "--resolution", "The camera's resolution", "1280x720")
        if not camera.startswith("/dev/") and Path(camera).is_file():
            camera = str(Path(camera).absolute())
    if "mqtt" in (robot, camera):
        broker = choose(broker, "--broker", "The broker's URL (Enter for ramd's own)", "")
    table = choose(table, "--table", f"On a table? Its size {_TABLE} (Enter for the floor)", "")

    width, height = _size("--resolution", resolution or "1280x720", "in pixels, as 1280x720", 8192)
    top = _size("--table", table, _TABLE, 20) if table.lower() not in ("", "no", "n") else None
    wishes = Wishes(name, robot, link, camera, (int(width), int(height)), vicon_sender, broker, top)
    _create(config, first_config(wishes, config), is_secret="://" in camera + (broker or ""))

    print(
        f"Wrote {config}." + ("" if top or robot == "sim" else " It is for driving on the floor.")
    )
    print("Next:")
    for command, why in _NEXT[0 if wishes.has_webcam else 2 :]:
        print(f"  {f'ramd {command} --config {shlex.quote(str(config))}':50} # {why}")


def _size(flag: str, text: str, form: str, most: float) -> tuple[float, float]:
    number, times = r"(\d*\.?\d+)\s*m?", "[x*\N{MULTIPLICATION SIGN}]"
    found = re.fullmatch(rf"{number}\s*{times}\s*{number}", text, re.IGNORECASE)
    if not found or max(sides := (float(found[1]), float(found[2]))) > most:
        raise UserError(f"{flag}: {text!r} should be a size {form}")
    return sides


def _create(path: Path, text: str, is_secret: bool) -> None:
    """A URL may hold a password."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if is_secret else 0o666, exist_ok=False)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
