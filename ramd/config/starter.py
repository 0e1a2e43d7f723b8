"""The text of a first configuration, for `ramd init`."""

import tomllib
from pathlib import Path
from typing import NamedTuple

import tomlkit

from ramd.config.loading import parse_config
from ramd.files.toml import read_toml
from ramd.world.errors import UserError

DEMO_WORLD = Path(__file__).parents[1] / "sim" / "worlds" / "demo.toml"
ON_A_TABLE = 0.6  # Shorter moves leave more of it usable.
# Sheet A's centre is the origin. With the sheet in a corner, it is this far from either edge.
NEAREST_EDGE, FARTHEST_EDGE = 0.1, 0.25


class Model(NamedTuple):
    """Starting values for a kind of robot, from its usual wheels and motors."""

    title: str
    link_key: str
    link_hint: str
    usual_link: str | None
    radius: float
    max_move_metres: float
    speed: float
    inner_speed: float  # Of the inner wheel in a turn.
    seconds: float
    marker_metres: float = 0.1
    more: str = ""


def _motors(left: str, right: str) -> str:
    return (
        f'left_motor = "{left}"\nright_motor = "{right}"\n'
        '# reversed = true         # or "left" or "right": the motors that face backwards\n'
    )


_NXT_LINK = '"usb", "/dev/rfcomm0", or a paired brick\'s address'
_HUB_LINK = "the hub's Bluetooth address; `ramd doctor --list` finds it"
_TOPIC = "it takes <topic>/command and <topic>/stop, and sends <topic>/ack"
ROBOTS = {
    "sim": Model("a simulated robot", "world", "a bundled world", "demo", 0.09, 0.2, 1, 0.2, 0.5),
    "nxt": Model(
        "LEGO NXT", "link", _NXT_LINK, "usb", 0.1, 0.25, 0.5, 0.15, 0.5, more=_motors("B", "C")
    ),
    "lego-ble": Model(
        "a LEGO Powered Up, Boost or Technic hub",
        *("address", _HUB_LINK, None, 0.1, 0.25, 0.5, 0.15, 0.4),
        more=_motors("A", "B"),
    ),
    "khepera": Model(
        "K-Team Khepera", "port", "its serial port", "/dev/ttyUSB0", 0.035, 0.08, 1, 0.3, 0.5, 0.04
    ),
    "rcx": Model(
        "LEGO RCX",
        *("port", "the infrared tower's serial port", "/dev/ttyUSB0", 0.1, 0.3, 1, 0.25, 0.5),
        more=_motors("A", "C"),
    ),
    "mqtt": Model(
        "your own, speaking MQTT", "topic", _TOPIC, "robots/rover", 0.1, 0.3, 0.6, 0.15, 0.4
    ),
}


class Wishes(NamedTuple):
    name: str
    robot: str
    link: str
    camera: str  # A source for OpenCV, or else "sim", "vicon" or "mqtt".
    resolution: tuple[int, int]
    vicon_sender: str | None
    broker: str | None
    table: tuple[float, float] | None

    @property
    def has_webcam(self) -> bool:
        return self.camera not in ("sim", "vicon", "mqtt")


def first_config(wishes: Wishes, path: Path) -> str:
    """Raises `UserError` unless it is valid."""
    model = ROBOTS[wishes.robot]
    if wishes.table:
        reach, seconds = (round(ON_A_TABLE * n, 2) for n in (model.max_move_metres, model.seconds))
        model = model._replace(max_move_metres=reach, seconds=seconds)
    parts = _daemon(wishes), _robot(wishes, model), _sight(wishes, model), _floor(wishes, model)
    parse_config(tomllib.loads(text := "\n".join(parts)), path)
    return text


def _line(key: str, value: object, comment: str = "") -> str:
    setting = f"{key} = {tomlkit.item(value).as_string()}"
    return f"{setting:25} # {comment}\n" if comment else f"{setting}\n"


def _daemon(wishes: Wishes) -> str:
    broker = _line("url", wishes.broker or "mqtt://localhost:1883")
    return f"""\
# Lengths are metres. Seen from above, x points right and y up, and headings turn counter-clockwise
# from +x. Paths are relative to this file. `ramd check --json` shows every key with its default.

{_line("name", wishes.name, "its MQTT topics live under ramd/<name>/")}\
{_line("state_dir", "state", "the journal of its runs goes here")}
[mqtt]                    # without a url, ramd runs its own broker on 127.0.0.1:1883
{"" if wishes.broker else "# "}{broker}
[web]                     # the live view, on this computer only
port = 8750
# listen = "0.0.0.0"      # for a phone too, which needs a token
# token_file = "web-token"
"""


def _robot(wishes: Wishes, model: Model) -> str:
    fast, slow, seconds = float(model.speed), float(model.inner_speed), model.seconds
    return f"""\
[robot]                   # {model.title}
{_line("driver", wishes.robot)}\
{_line(model.link_key, wishes.link, model.link_hint)}\
{model.more}\
{_line("radius", model.radius, "from its centre to its farthest corner")}\
{_line("max_move_metres", model.max_move_metres, "no action may go further, coasting included")}
[actions]                 # any names, two or more; wheel speeds from -1 to 1
left    = {{ left = {slow}, right = {fast}, seconds = {seconds} }}
forward = {{ left = {fast}, right = {fast}, seconds = {seconds} }}
right   = {{ left = {fast}, right = {slow}, seconds = {seconds} }}
"""


def _sight(wishes: Wishes, model: Model) -> str:
    if wishes.camera == "mqtt":
        topic = f"{wishes.link if wishes.robot == 'mqtt' else f'robots/{wishes.name}'}/pose"
        return '[pose]\nsource = "mqtt"\n' + _line("topic", topic, "JSON with x, y and heading_deg")
    if wishes.camera == "vicon":
        return (
            '[pose]\nsource = "vicon"\n'
            + _line("object", wishes.name, "its name in Vicon Tracker")
            + _line("sender", wishes.vicon_sender, "the computer that runs Tracker")
        )
    if wishes.has_webcam:
        source = int(wishes.camera) if wishes.camera.isdecimal() else wishes.camera
        camera = (
            _line("source", source, "a camera's number or device, or a stream's URL")
            + _line("resolution", wishes.resolution)
            + _line("calibration", "calibration.toml", "`ramd calibrate` writes it")
        )
    else:
        seen = read_toml(DEMO_WORLD)["camera"]
        points = [
            f"  {{ pixel = {p['pixel']}, floor = {p['floor']} }},\n" for p in seen["floor_points"]
        ]
        camera = f'driver = "sim"\nworld = "demo"\n{_line("resolution", seen["resolution"])}'
        camera += f"floor_points = [\n{''.join(points)}]\n"
    return f"""\
[camera]                  # above the floor, and fixed
{camera}
[pose]
source = "camera"
marker = "aruco:DICT_4X4_50:7"    # `ramd marker` prints it; fix it flat on top of the robot
{_line("marker_metres", model.marker_metres, "the side of its black square")}\
# marker_height = 0.12    # above the floor; left out, `ramd calibrate` measures it

[terrain.floor]           # the kinds of floor, told apart in the camera's picture
method = "appearance"
"""


def _floor(wishes: Wishes, model: Model) -> str:
    if wishes.camera == "sim":
        return f"""\
[arena]                   # the live view's Set-up tab edits this and [task]
boundary = {_rectangle(0, 2, 1.5)}

[task]
start = {{ x = 0.25, y = 0.35, heading_deg = 0 }}
goal = {{ x = 1.75, y = 1.1, radius = 0.1 }}
"""
    if wishes.table is None:
        return (
            "# The live view's Set-up tab adds [arena] and [task]. On a table, draw its edge too.\n"
        )
    low, short = (-NEAREST_EDGE, FARTHEST_EDGE) if wishes.has_webcam else (0, 0)
    (length, width), reach = (side - short for side in wishes.table), model.max_move_metres
    if min(length, width) - low < (least := 2 * (reach + model.radius)):
        raise UserError(
            f"--table: this robot needs at least {least + low + short:.2f} m each way, to stay a "
            "move's length from the edge; use the floor"
        )
    origin = "sheet A of `ramd marker` lies" if wishes.has_webcam else "the tracker's origin is"
    axis = "sheet B" if wishes.has_webcam else "its x axis"
    return f"""\
# This assumes that {origin} in the table's near left corner, with
# {axis} to the right of it along the {wishes.table[0]:g} m side. In the live view's Set-up tab,
# check that the table's edge is where it is drawn, and add the start and the goal.
[arena]
{_line("safe", _rectangle(low, length, width), "no move that could leave it is sent")}\
{_line("boundary", _rectangle(low + reach, length - reach, width - reach))}"""


def _rectangle(low: float, right: float, top: float) -> list[list[float]]:
    corners = (low, low), (right, low), (right, top), (low, top)
    return [[round(x, 3), round(y, 3)] for x, y in corners]
