import json
import math
import re

import cv2
import numpy as np
import pytest
import trio
from matplotlib.backends.backend_agg import FigureCanvasAgg
from typer.testing import CliRunner

from benchmarks.studio import BOARD, Conditions, Sheet
from ramd.app.trial_moves import watch_trial_moves, with_trial_moves
from ramd.cli import app
from ramd.config.calibration import CalibrationFile
from ramd.config.loading import load_config
from ramd.plots import printing
from ramd.vision.calibration.boards import find_board, parse_board
from ramd.vision.calibration.bumps import BumpWatch
from ramd.vision.calibration.intrinsics import fit_lens
from ramd.vision.calibration.motion import corrected_mount, latency_of
from ramd.vision.calibration.stand import FLOOR_MARKERS
from ramd.vision.lens import Lens
from ramd.vision.tracking.alignment import width_of
from ramd.vision.tracking.finding import Finder
from ramd.vision.tracking.patterns import parse_marker
from ramd.world.calibration import Mount
from ramd.world.errors import UserError
from ramd.world.pose import Pose, Tolerance
from tests.rigs.configs import write_config
from tests.rigs.room import MARKER, Room
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

IN_THE_ROOM = {
    "robot": {"driver": "sim"},
    "camera": {"driver": "room"},
    "pose": {"marker": MARKER},
    "arena.boundary": [[0, 0], [1.5, 0], [1.5, 1], [0, 1]],
    "task.goal": {"x": 1.2, "y": 0.7, "radius": 0.1},
}


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A room, and a folder with photos of the board and of the floor."""
    room, folder = Room(1), tmp_path_factory.mktemp("photos")
    (folder / "boards").mkdir()
    (folder / "boards" / "Thumbs.db").write_text("")
    for number in range(24):
        picture = room.studio.photograph([room.studio.held_up(BOARD)])
        cv2.imwrite(str(folder / f"boards/{number}.JPG"), picture)
    cv2.imwrite(str(folder / "floor.png"), room.picture(Pose(0.6, 0.5, 1)))
    return room, folder


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path, IN_THE_ROOM | {"camera": {}, "pose.marker_metres": 0.1})


@pytest.mark.parametrize(("spacing", "mm"), [("1.5 x 1", 1.5), ("1.5", 2), (None, 5)])
def test_photos_give_poses_about_as_good_as_it_says(photos, config, spacing, mm):
    (room, folder), options = photos, ["--spacing", spacing] if spacing else []
    if spacing != "1.5 x 1":  # Only the first fits the lens, to save time.
        room.true_calibration().write(config.with_name("calibration.toml"))
    options += [folder / "boards"] if spacing == "1.5 x 1" else ["--keep", "lens"]
    said = json.loads(
        run("calibrate", "-c", config, "--floor", folder / "floor.png", "--json", *options)
    )
    assert said["marker_height"] == pytest.approx(0.1, abs=0.002)
    assert said["error_mm"] < mm
    assert cv2.imread(str(config.with_name("calibration-grid.jpg"))).shape == (960, 1280, 3)
    loaded = load_config(config)
    for pose in (room.anywhere() for _ in range(5)):
        found = loaded.pose.settings.locator(loaded.tables.camera.calibrated).locate(
            room.picture(pose), 0
        )
        assert Tolerance(mm / 1000, math.radians(0.3)).matches(found, pose)


def test_given_points_replace_the_markers_and_a_poor_fit_changes_nothing(photos, tmp_path):
    (room, folder), out = photos, tmp_path / "my.toml"
    room.true_calibration().write(out)
    places = np.array([(0.1, 0, 0), (1.4, 0.1, 0), (1.5, 0.9, 0), (0, 1, 0), (0.7, 0.4, 0)])
    pixels = room.studio.pixels_of(places)

    def calibrate(places, *more):
        points = [
            f"--point={u},{v}={x},{y}" for (u, v), (x, y, _) in zip(pixels, places, strict=False)
        ]
        return run(
            "calibrate",
            "--keep",
            "lens",
            "--floor",
            folder / "floor.png",
            "--out",
            out,
            *points,
            *more,
        )

    calibrate(places + np.array([10, -3, 0]))
    assert CalibrationFile.read(out).floor.position == pytest.approx(
        room.studio.eye + np.array([10, -3, 0]), abs=1e-3
    )
    saved = out.read_text()
    for wrong, why in [
        (places + np.eye(5, 3) * 0.08, r"about \d+ mm off; check each measurement"),
        (places * (1, -1, 1), "mirrored"),
        (places[:3], "at least four"),
    ]:
        with pytest.raises(UserError, match=why):
            calibrate(wrong)
    for spacing in "1x1.5", "150x100", "1.6":
        with pytest.raises(UserError, match=r"B at \(1.50, 0.00\).*not the spacing given"):
            calibrate([], "--spacing", spacing)
    assert out.read_text() == saved


def test_mistakes_are_named_and_lose_nothing(photos, config, tmp_path):
    (room, folder), text = photos, config.read_text()
    with pytest.raises(UserError, match=r"no .*calibration.toml yet; run `ramd calibrate`"):
        run("check", "-c", config)
    room.true_calibration().write(config.with_name("calibration.toml"))
    cv2.imwrite(str(empty := tmp_path / "empty.png"), room.picture())
    cv2.imwrite(
        str(small := tmp_path / "small.png"), cv2.imread(str(folder / "floor.png"))[::2, ::2]
    )
    for words, why in [
        (["--out", config], "is no calibration to keep or replace"),
        ([folder / "boards/1.JPG"] * 9, "at least 5 different views"),
        (["--keep", "lens", "--floor", empty], "the robot's marker is not seen"),
        (["--keep", "lens", "--floor", small], "another size"),
        (["--board", "chessboard:9"], "write chessboard:9x6"),
        (["--spacing", "1,5"], "write metres"),
    ]:
        with pytest.raises(UserError, match=why):
            run("calibrate", "-c", config, *words)
    assert config.read_text() == text
    write_config(tmp_path, IN_THE_ROOM | {"camera": {"resolution": [1280, 960]}})
    with pytest.raises(UserError, match=r"it is for \[640, 480\], but camera.resolution"):
        run("check", "-c", config)


@pytest.mark.parametrize(
    ("tilt", "bend", "spread", "why"),
    [
        (0, 0, 1, "tilt the board"),
        (0.6, 3, 1, "glue it to something flat"),
        (0.6, 0, 0.1, "near the edges"),
    ],
)
def test_views_that_cannot_give_a_lens_are_refused(photos, tilt, bend, spread, why):
    (room, folder), views = photos, []
    template = find_board(cv2.imread(str(min(folder.glob("boards/*.JPG")))))
    points = template.on_board[:, :2] - template.on_board[:, :2].mean(axis=0)
    for _ in range(15):
        frame = room.studio.held_up(BOARD, tilt).frame
        pixels = room.studio.pixels_of(points @ frame[:, :2].T + frame[:, 2])
        pixels += (1 - spread) * ((320, 240) - pixels.mean(axis=0))
        pixels += room.rng.normal(0, 0.15 + bend, pixels.shape)
        views.append(template._replace(pixels=pixels.astype(np.float32)))
    with pytest.raises(UserError, match=why if spread == 1 else f"{why}|flat"):
        fit_lens(views, (640, 480))


def test_real_chessboard_photos_give_the_published_lens(shared, tmp_path):
    folder, out = shared / "photos/chessboard", tmp_path / "lens.toml"
    said = json.loads(run("calibrate", folder, "--out", out, "--json"))
    assert said["focal_pixels"] == pytest.approx(535.9, rel=0.01)
    assert said["centre"] == pytest.approx([342.3, 235.6], abs=3)
    large = cv2.resize(cv2.imread(str(folder / "left01.jpg")), None, fx=4, fy=4)
    assert len(find_board(large, (parse_board("chessboard:9x6:0.025"),)).pixels) == 54


def test_a_lens_is_undone_exactly_and_folds_nothing_far_into_the_picture():
    lens = Lens((640, 480), (500, 505), (322, 236), (-0.3, 0.03, 0.002, -0.001, 0))
    pixels = np.random.default_rng(0).uniform((100, 80), (540, 400), (50, 2))
    assert lens.bend(lens.straighten(pixels)) == pytest.approx(pixels, abs=1e-3)
    assert (
        lens.bend(np.column_stack([np.linspace(900, 9000, 99), np.full(99, 236)]))[:, 0].min() > 640
    )


@pytest.mark.parametrize("name", [MARKER, "robocup:yellow:2", "disc"])
def test_the_sheets_are_true_to_size(name):
    marker, per_mm = parse_marker(name), 3
    pictures = []
    for page in printing._pages(marker, marker.usual_metres, printing.PAPERS["letter"]):
        page.set_dpi(25.4 * per_mm)
        (canvas := FigureCanvasAgg(page)).draw()
        pictures.append(cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR))
        if name != MARKER:
            break
    sizes = [(marker, marker.usual_metres), *((each, 0.14) for each in FLOOR_MARKERS.values())]
    for picture, (each, metres) in zip(pictures, sizes, strict=False):
        [warp] = Finder(each).search(picture)
        assert width_of(warp) == pytest.approx(metres * 1000 * per_mm, rel=0.01)
        assert warp[0, 0] == pytest.approx(width_of(warp), rel=0.01)  # Its front is at the top.
    for picture in pictures[5:]:
        board = find_board(picture)
        assert np.ptp(board.pixels, axis=0) == pytest.approx(
            np.ptp(board.on_board[:, :2], axis=0) * 1000 * per_mm, rel=0.005
        )


def test_ramd_marker_writes_six_pages_of_the_paper_s_size(tmp_path):
    assert "100%" in run("marker", "--out", out := tmp_path / "a.pdf", "--marker", "robocup:blue:1")
    assert (
        re.findall(rb"/MediaBox \[ 0 0 (\d+)\S* (\d+)", out.read_bytes()) == [(b"595", b"841")] * 6
    )


def test_a_kicked_covered_or_removed_floor_marker_is_no_bump():
    room = Room()
    watch, (a, b, c, d) = BumpWatch(room.true_calibration().build()), room.studio.fixtures
    kicked = Sheet.lying(a.sheet, Pose(0.1, 0.1, 0))
    for time, fixtures in enumerate([(kicked, b, c, d), (kicked, b), (d,), (), (a, b, c, d)]):
        room.studio.lay(*fixtures)
        assert not watch.has_moved(room.picture(), time)
    room.bump(-2)
    assert watch.has_moved(room.picture(), 4.01)
    room.studio.lay()
    assert watch.has_moved(room.picture(), 9)  # Taking the evidence away does not undo it.


def test_a_bump_is_noticed_in_the_first_frame_that_is_not_smeared_by_it():
    room = Room()
    watch = BumpWatch(room.true_calibration().build())
    assert not watch.has_moved(room.picture(), 0)
    room.bump(2)
    for frame in 1, 2, 3:
        watch.has_moved(room.picture(light=Conditions(blur=8)), frame / 30)
    assert watch.has_moved(room.picture(), 4 / 30)


def in_the_room(room, folder, plug_in, session, changes=IN_THE_ROOM, **camera):
    plug_in("room", room.camera(**camera))
    room.true_calibration().write(folder / "calibration.toml")

    async def main():
        async with virtual_daemon(folder, changes) as rig:
            await session(rig)

    run_on_virtual_time(main)


def test_a_parked_robot_is_looked_at_less_often_than_one_that_is_driven(tmp_path, plug_in):
    async def session(rig):
        async def looks_and_frames():
            await trio.sleep(1.1)
            health = rig.heard["ramd/rover/health"][-1]
            return health["pose_hz"], health["frame_hz"]

        assert await looks_and_frames() == pytest.approx((10, 24), abs=2.1)
        await rig.ok("start", seed=1)
        assert await looks_and_frames() == pytest.approx((24, 24), abs=2.1)

    in_the_room(Room(), tmp_path, plug_in, session, fps=24)


def test_the_daemon_waits_while_the_camera_is_bumped_or_the_marker_is_wrong(tmp_path, plug_in):
    room = Room()

    async def session(rig):
        await rig.ok("start", seed=1)
        await rig.until_steps(1)
        await trio.sleep(0.3)
        room.bump(0.3)
        await rig.until_mode("waiting", 3)
        assert "the camera has moved" in rig.state["reason"]
        room.wear("aruco:4x4_50:9")
        room.bump(-0.3)
        await rig.until(lambda: "another id" in rig.state["reason"], 3)
        assert cv2.imread(re.search(r"\(see (.*)\)", rig.state["reason"])[1]).size
        assert len(rig.steps) == 1
        room.wear(MARKER)
        await rig.until(lambda: len(rig.steps) == 2, 10)

    in_the_room(room, tmp_path, plug_in, session, fps=6)


@pytest.mark.parametrize("lag_frames", [5, 11])
def test_a_lag_that_nobody_measured_does_not_shorten_an_outcome(tmp_path, plug_in, lag_frames):
    room = Room()

    async def session(rig):
        await rig.ok("start", seed=1)
        for _ in range(2):
            await rig.until_steps(1)
            after = rig.steps[-1]["after"]
            assert math.dist((after["x"], after["y"]), room.simulation.pose[:2]) < 0.008

    in_the_room(room, tmp_path, plug_in, session, lag_frames=lag_frames)


def test_trial_moves_measure_the_latency_and_how_the_marker_sits(tmp_path, plug_in):
    room = Room(mount=Mount(0.1, 0.04 - 0.015j, math.radians(100)))
    assumed = {"pose.marker_offset": [0.01, 0.01], "pose.marker_rotation_deg": 20}
    config = load_config(write_config(tmp_path, IN_THE_ROOM | assumed | {"camera": {}}))
    actions = with_trial_moves(config).tables.model_dump()["actions"]

    async def session(rig):
        trials = await watch_trial_moves(rig.daemon, 0.25)
        assert 0.3 <= latency_of(trials, 0) <= 0.42
        _, offset, rotation = corrected_mount(config.pose.settings.mount(Mount()), trials)
        assert abs(offset - room.mount.offset) < 0.003
        assert rotation == pytest.approx(room.mount.rotation, abs=0.01)
        assert Tolerance(0.03, 0.3).matches(room.simulation.pose, rig.start)

    changes = IN_THE_ROOM | assumed | {"actions": actions}
    in_the_room(room, tmp_path, plug_in, session, changes, lag_frames=3)
