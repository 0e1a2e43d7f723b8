import functools
import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.studio import HAND, Conditions, Sheet
from ramd.sim.rendering import Renderer
from ramd.sim.world import load_world
from ramd.vision.tracking.diagnosis import diagnose
from ramd.vision.tracking.finding import Finder, centre_of
from ramd.vision.tracking.follower import Follower
from ramd.vision.tracking.locator import Locator
from ramd.vision.tracking.patterns import RoboCup, Square, parse_marker, places_across
from ramd.world.calibration import Mount
from ramd.world.errors import UserError
from ramd.world.pose import Outcome, Pose, Tolerance, wrap
from tests.rigs.live import ramd
from tests.rigs.room import DIM, MARKER, Room

EXAMPLE = Path(__file__).parents[1] / "config.toml"
KINDS = {MARKER: 0.4, "apriltag:tag25h9:3": 0.4, "robocup:blue:3": 0.4, "disc": 3}  # Degrees.
HERE, THERE = Pose(0.4, 0.4, 1), Pose(1.1, 0.6, -2)
NEARLY = Tolerance(0.01, math.radians(5))


@functools.cache
def calibrated():
    room = Room()
    return room, room.true_calibration().build().view


@pytest.fixture
def room():
    calibrated()[0].wear(MARKER)
    return calibrated()[0]


def locator(room, **options):
    return Locator(room.marker, calibrated()[1], room.mount, **options)


def located(*arguments):
    return [json.loads(line) for line in ramd("locate", *arguments).stdout.splitlines()]


@pytest.mark.parametrize("light", [Conditions(), DIM], ids=["bright", "dim"])
@pytest.mark.parametrize(("marker", "degrees"), KINDS.items())
def test_each_kind_of_marker_is_found_and_followed_to_a_millimetre(room, marker, degrees, light):
    room.wear(marker)
    eyes, pose = locator(room), room.anywhere()
    for frame in range(8):
        pose = pose.after(Outcome(0.008, 0, 0.05))
        found = eyes.locate(room.picture(pose, light=light), frame / 30)
        assert Tolerance(0.0012, math.radians(degrees)).matches(found, pose)


@pytest.mark.parametrize("marker", KINDS)
def test_a_slanted_view_does_not_turn_the_heading(marker):
    room = Room(marker=marker)
    room.studio.aim(np.array([0.75, -0.2, 1.4]), Rotation.from_euler("x", 207, degrees=True))
    view = room.true_calibration().build().view
    errors = [
        wrap(Locator(room.marker, view, room.mount).locate(room.picture(pose), 0)[2] - pose.heading)
        for pose in (room.anywhere() for _ in range(12))
    ]
    assert np.sqrt(np.mean(np.square(errors))) < math.radians(0.3)


@pytest.mark.parametrize("marker", KINDS)
def test_the_simulator_draws_each_kind(marker):
    world = load_world("demo")
    pattern = parse_marker(marker)
    body = world.robot.model_copy(update={"marker": marker, "marker_metres": pattern.usual_metres})
    picture = Renderer(world.model_copy(update={"robot": body})).render(HERE)
    found = Locator(pattern, world.camera.view, Mount()).locate(picture, 0)
    assert Tolerance(0.002, math.radians(3)).matches(found, HERE)


def test_a_home_made_disc_with_a_bar_for_a_mark_needs_no_black_rim(room):
    room.wear("disc")
    places = places_across(200, 0.5)
    is_bar = (abs(places.real) < 0.1) & (abs(places.imag + 0.26) < 0.17)
    disc = Sheet.of(np.where(is_bar[..., None], 0, [255] * 3).astype(np.uint8), 0.1)
    room.sheet = disc._replace(picture=disc.picture * (abs(places) < 0.5)[..., None].astype("f"))
    for pose in (room.anywhere() for _ in range(5)):
        assert Tolerance(0.003, 0.1).matches(locator(room).locate(room.picture(pose), 0), pose)


@pytest.mark.parametrize("light", [Conditions(), DIM], ids=["bright", "dim"])
def test_no_other_id_is_taken_for_the_robot(room, light):
    families = [
        [Square("DICT_4X4_50", number) for number in range(50)],
        [RoboCup(team, number) for team in RoboCup.TEAMS for number in range(16)],
    ]
    for family in families:
        for worn in family[3::13]:
            room.wear(str(worn))
            picture = room.picture(room.anywhere(), light=light)
            width = worn.usual_metres / calibrated()[1].pixel_metres()
            assert [each for each in family if Finder(each).search(picture, width)] == [worn]


@pytest.mark.parametrize("marker", KINDS)
def test_a_hand_over_any_part_of_it_gives_the_true_pose_or_none(room, marker):
    room.wear(marker)
    eyes, found = locator(room), []
    for frame, across in enumerate(np.linspace(-0.17, 0.17, 18)):
        hand = HAND.lying(Pose(*HERE[:2], 0.3).after(Outcome(across, math.pi / 2, 0)), 0.11)
        found.append(eyes.locate(room.studio.photograph(room.robot(HERE), [hand]), frame / 30))
    assert (bool(found[0]), bool(found[9]), bool(found[-1])) == (True, False, True)
    assert all(NEARLY.matches(pose, HERE) for pose in found if pose)


def test_a_robot_that_is_carried_off_is_found_again_at_once(room):
    eyes = locator(room)
    for frame, pose in enumerate([HERE, THERE, HERE]):
        assert NEARLY.matches(eyes.locate(room.picture(pose), frame / 30), pose)


NUDGED = HERE.after(Outcome(0.05, 0, 0))
# What is in view at each time, and where the robot may then be said to be. The spare lies THERE.
COPIES = {
    "a spare comes, and the robot is covered before any search": [
        (0, [HERE], HERE),
        (0.1, [HERE, THERE], HERE),
        *((time, [THERE], None) for time in (0.2, 0.6, 3, 6, 9, 12)),
        (13, [HERE, THERE], None),
        (14, [HERE], HERE),
    ],
    "both are there from the start, and then the robot is covered": [
        (0, [HERE, THERE], None),
        (1, [THERE], None),
        (2, [HERE, THERE], None),
        (3, [HERE], None),
        (4, [NUDGED], NUDGED),
    ],
    "both are there from the start, and the spare is taken away": [
        (0, [HERE, THERE], None),
        (1, [HERE], None),
        (6, [HERE], HERE),
    ],
    "the spare is there first, and the robot is put down": [
        (0, [THERE], THERE),
        (1, [HERE, THERE], None),
        (2, [HERE], None),
        (3, [NUDGED], NUDGED),
    ],
}


@pytest.mark.parametrize("story", COPIES)
def test_a_second_copy_never_gives_a_wrong_pose(room, story):
    eyes = locator(room)
    for time, in_view, expected in COPIES[story]:
        found = eyes.locate(room.picture(*in_view), time)
        assert NEARLY.matches(found, expected) if expected else found is None, time


@settings(max_examples=30)
@given(st.sampled_from(list(KINDS)), st.integers(1, 200), st.integers(1, 200), st.integers(1, 12))
def test_blotches_of_any_size_are_no_marker(marker, rows, columns, grain):
    blotches = np.random.default_rng([rows, columns]).integers(256, size=(rows, columns, 3))
    picture = cv2.resize(blotches.astype(np.uint8), None, fx=grain, fy=grain)[:rows, :columns]
    follower = Follower(parse_marker(marker))
    assert follower.follow(picture, 0) is None
    height, width, _ = diagnose(picture, follower).drawn_on(picture).shape
    assert width >= 1000
    assert height < 3000


@pytest.mark.parametrize(
    ("worn", "metres", "light", "why"),
    [
        (MARKER, 0.03, Conditions(), "too small"),
        (MARKER, 0.1, Conditions(blur=4.5), "is blurred"),
        (MARKER, 0.1, Conditions(exposure=0.0004, noise=2), "too dark"),
        ("aruco:4x4_50:8", 0.1, Conditions(), "another id is in view.*: aruco:DICT_4X4_50:8$"),
        ("apriltag:36h11:2", 0.12, Conditions(), "another id.*36H11:2$"),
    ],
)
def test_a_sentence_says_why_it_is_not_found(room, worn, metres, light, why):
    eyes = locator(room)
    room.wear(worn, metres)
    picture = room.picture(HERE, light=light)
    assert eyes.locate(picture, 0) is None
    with pytest.raises(UserError, match=why):
        raise UserError(diagnose(picture, eyes.follower).sentence)


def test_a_mirror_an_empty_floor_and_another_team_are_named(room):
    def why(picture, marker=MARKER):
        follower = Follower(parse_marker(marker))
        assert follower.follow(picture, 0) is None
        return diagnose(picture, follower).sentence

    assert "mirror" in why(room.picture(HERE)[:, ::-1])
    assert "out of view" in why(room.picture())
    room.wear("robocup:yellow:5")
    assert why(room.picture(HERE), "robocup:blue:5").endswith("robocup:yellow:5")


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("23", "write aruco"),
        ("aruco:DICT_6X6_205:1", "did you mean"),
        ("aruco:4X4_50:50", "0 to 49"),
        ("robocup:blue:16", "0 to 15"),
    ],
)
def test_a_bad_marker_name_has_a_remedy(text, remedy):
    with pytest.raises(UserError, match=remedy):
        parse_marker(text)


def test_ramd_locate_follows_a_video_and_gives_poses_with_a_configuration(tmp_path):
    renderer, path = Renderer(load_world("demo")), tmp_path / "drive.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (800, 600))
    for pose in Pose(0.5, 0.4, math.pi / 2), None:
        video.write(renderer.render(pose))
    video.release()
    first, second = located(path, "--config", EXAMPLE, "--picture", tmp_path / "why.png")
    assert first["pose"] == pytest.approx({"x": 0.5, "y": 0.4, "heading_deg": 90}, rel=0.01)
    assert "out of view" in second.pop("reason")
    assert second == {"frame": 1, "found": False, "pixel": None, "pose": None}
    assert cv2.imread(str(tmp_path / "why.png")).shape == (960, 1280, 3)

    cv2.imwrite(str(small := tmp_path / "small.png"), renderer.render(None)[::2, ::2])
    assert "camera.resolution" in ramd("locate", small, "--config", EXAMPLE).stderr


def test_the_six_markers_of_a_real_photo_are_found(shared):
    name = "aruco/singlemarkersoriginal.jpg"
    markers = json.loads((shared / "photos/expected.json").read_text())[name]["markers"]
    photo = cv2.imread(str(shared / "photos" / name))
    for marker in markers:
        [warp] = Finder(Square("DICT_6X6_250", marker["id"])).search(photo)
        assert abs(centre_of(warp) - complex(*np.mean(marker["corners"], axis=0))) < 1
    assert len(markers) == 6
    absent = Follower(Square("DICT_6X6_250", 7))
    assert absent.follow(photo, 0) is None
    assert diagnose(photo, absent).sentence.count("DICT_6X6_250") == 1 + 6


def test_a_real_photo_of_many_apriltags_with_one_id_gives_no_pose(shared):
    [line] = located(next(shared.glob("photos/apriltag/*.jpg")), "--marker", "apriltag:36h11:0")
    assert (line["found"], "copies" in line["reason"]) == (False, True)
