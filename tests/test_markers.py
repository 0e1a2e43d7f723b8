import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from ramd.sim.rendering import Renderer
from ramd.sim.world import load_world
from ramd.vision.markers import Detection, Marker, MarkerFinder
from ramd.world.errors import UserError
from ramd.world.pose import Pose, Tolerance
from tests.rigs.live import ramd

WORLD = load_world("demo")
EXAMPLE = Path(__file__).parents[1] / "config.toml"


def located(*arguments):
    return [json.loads(line) for line in ramd("locate", *arguments).stdout.splitlines()]


@pytest.mark.parametrize(
    "marker", ["aruco:DICT_4X4_50:7", "apriltag:36h11:3", "apriltag:tag16h5:1"]
)
def test_rendered_poses_are_recovered_to_millimetres(marker):
    body = WORLD.robot.model_copy(update={"marker": marker, "marker_metres": 0.12})
    renderer = Renderer(WORLD.model_copy(update={"robot": body}))
    finder = MarkerFinder(Marker.parse(marker))
    for pose in map(Pose._make, np.random.default_rng(0).uniform(0, (2, 1.5, math.tau), (25, 3))):
        found = finder.find(renderer.render(pose)).pose(WORLD.camera.view)
        assert Tolerance(0.001, math.radians(1)).matches(found, pose)


def test_no_marker_another_marker_or_two_copies_give_no_pose():
    renderer, finder = Renderer(WORLD), MarkerFinder(Marker.parse(WORLD.robot.marker))
    twice = renderer.render(Pose(0.3, 0.3, 0))
    assert MarkerFinder(Marker.parse("aruco:4x4_50:8")).find(twice) is None
    twice[:, 400:] = renderer.render(Pose(1.7, 1, 0))[:, 400:]
    assert (len(finder.find_all(twice)), finder.find(twice)) == (2, None)
    assert finder.find(renderer.render(Pose(9, 9, 0))) is None


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("23", "write aruco"),
        ("aruco:DICT_6X6_205:1", "did you mean"),
        ("aruco:4X4_50:50", "0 to 49"),
    ],
)
def test_a_bad_marker_name_has_a_remedy(text, remedy):
    with pytest.raises(UserError, match=remedy):
        Marker.parse(text)


def test_ramd_locate_follows_a_video_and_gives_poses_with_a_configuration(tmp_path):
    renderer, path = Renderer(WORLD), tmp_path / "drive.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (800, 600))
    for pose in Pose(0.5, 0.4, math.pi / 2), None:
        video.write(renderer.render(pose))
    video.release()
    first, second = located(path, "--config", EXAMPLE)
    assert first["pose"] == pytest.approx({"x": 0.5, "y": 0.4, "heading_deg": 90}, rel=0.02)
    assert second == {"frame": 1, "found": False, "pixel": None, "pose": None}

    cv2.imwrite(str(small := tmp_path / "small.png"), renderer.render(None)[::2, ::2])
    assert "camera.resolution" in ramd("locate", small, "--config", EXAMPLE).stderr


def test_ramd_locate_finds_the_six_markers_of_a_real_photo(shared):
    name = "aruco/singlemarkersoriginal.jpg"
    markers = json.loads((shared / "photos/expected.json").read_text())[name]["markers"]
    for marker in markers:
        [line] = located(shared / "photos" / name, "--marker", f"aruco:DICT_6X6_250:{marker['id']}")
        assert math.dist(line["pixel"], Detection(np.array(marker["corners"])).centre) < 1.5
        assert math.dist(line["pixel"], np.mean(marker["corners"], axis=0)) < 1.5
    assert len(markers) == 6


def test_a_real_photo_of_many_apriltags_with_one_id_gives_no_pose(shared):
    [line] = located(next(shared.glob("photos/apriltag/*.jpg")), "--marker", "apriltag:36h11:0")
    assert (line["found"], "copies" in line["reason"]) == (False, True)
