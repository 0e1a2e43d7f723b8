"""Terrain from photos, through each way that a user has of giving one."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from unittest import mock

import cv2
import numpy as np
import PIL.Image
import pytest
import trio
from sklearn.metrics import adjusted_rand_score

from benchmarks.floors.photos import Studio
from ramd.cli import terrain as commands
from ramd.devices.classifiers import AppearanceClassifier, PhotoSettings
from ramd.files.images import read_photo
from ramd.interfaces import Camera, Frame, Scene
from ramd.scenarios.loading import Scenario
from ramd.sim.physics import Simulation
from ramd.vision.segmentation import segment
from ramd.world.arena import Arena
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.terrain import NO_MATCH, pixel_centres
from ramd.world.view import FloorView
from tests.rigs.configs import write_config
from tests.rigs.live import ramd
from tests.rigs.virtual import run_on_virtual_time, virtual_daemon

Y, X = np.indices((480, 640))
CORNERS = [(0, 0), (2, 0), (2, 1.5), (0, 1.5)]
PIXELS = [(-0.5, 479.5), (639.5, 479.5), (639.5, -0.5), (-0.5, -0.5)]
VIEW = FloorView.through(PIXELS, CORNERS, (640, 480))
RED, BLUE, BROWN, GREY = (70, 80, 170), (170, 110, 70), (70, 105, 140), (110, 110, 110)
LIGHTS = {
    "slanted": 0.65 + 0.55 * X / 640 - 0.1 * Y / 480,
    "lamp": 0.55 + 0.6 * np.exp(-((X - 200) ** 2 + (Y - 150) ** 2) / 300**2),
    "shadow": 0.85 + 0.15 * np.tanh((X + Y - 420) / 90),
}


@cache
def pattern(name):
    rng = np.random.default_rng(0)
    specks, shades = rng.normal(0, 1, X.shape), rng.normal(1, 0.1, (40, 40))
    along = X + Y // 45 * 137
    patterns = {
        "plain": lambda: np.ones(X.shape),
        "carpet": lambda: 1 + 0.06 * specks,
        "gravel": lambda: 1 + 1.6 * cv2.GaussianBlur(specks, (0, 0), 2),
        "planks": lambda: (
            np.where((Y % 45 < 2) | (along % 320 < 2), 0.5, shades[Y // 45, along // 320])
            * (1 + 0.3 * cv2.blur(specks, (31, 1)))
        ),
        "paving": lambda: (
            np.where((X % 56 < 4) | (Y % 56 < 4), 0.6, shades[Y // 56, X // 56]) + 0.04 * specks
        ),
        "studs": lambda: 1 + 0.3 * (np.abs(np.hypot(X % 26 - 13, Y % 26 - 13) - 7) < 1.5),
    }
    values = patterns[name]()
    return (values / values.mean())[..., None]


def photograph(truth, floors, light=LIGHTS["slanted"]):
    scene = np.choose(truth[..., None], [pattern(name) * colour for name, colour in floors])
    lit = cv2.GaussianBlur(scene * light[..., None], (0, 0), 0.6)
    return (lit + np.random.default_rng(0).normal(0, 2, lit.shape)).clip(0, 255).astype(np.uint8)


def agreement(truth, labels):
    return adjusted_rand_score(truth[::4, ::4].ravel(), labels[::4, ::4].ravel())


def assert_finds(truth, labels, least=0.92):
    assert len(np.unique(labels)) == len(np.unique(truth))
    assert agreement(truth, labels) > least


def bands(count):
    return ((X + 0.2 * Y) * count / 736).astype(int)


@pytest.mark.parametrize(
    ("cue", "name", "light"),
    [
        ("appearance", "plain", "lamp"),
        ("appearance", "planks", "shadow"),
        ("appearance", "paving", "slanted"),
        ("color", "carpet", "shadow"),
        ("color", "planks", "lamp"),
        ("texture", "studs", "shadow"),
        ("texture", "plain", "lamp"),
    ],
)
def test_one_floor_is_one_class_however_coarse_and_unevenly_lit(cue, name, light):
    assert not segment(photograph(bands(1), [(name, BROWN)], LIGHTS[light]), cue).any()


def test_coarse_patterns_of_one_colour_are_told_apart():
    floors = [(name, BROWN) for name in ("planks", "studs", "paving", "gravel")]
    truth = (X > 300 + 0.1 * Y) + 2 * (Y > 220 + 0.1 * X)
    assert_finds(truth, segment(photograph(truth, floors), "appearance"), 0.9)


@pytest.mark.parametrize("cue", ["color", "appearance"])
def test_many_plain_colours_are_counted(cue):
    colours = (60, 60, 60), (200, 200, 200), RED, (70, 150, 80), BLUE, (50, 170, 190), GREY
    photo = photograph(bands(7), [("plain", colour) for colour in colours])
    assert_finds(bands(7), segment(photo, cue, min_class_share=0.05))


def test_colour_and_texture_each_ignore_the_other():
    is_rough, is_blue = X < 300, Y < 220
    floors = [(name, colour) for colour in (RED, BLUE) for name in ("carpet", "gravel")]
    photo = photograph(is_rough + 2 * is_blue, floors, LIGHTS["lamp"])
    assert_finds(is_blue, segment(photo, "color"))
    assert_finds(is_rough, segment(photo, "texture"))
    assert_finds(is_rough + 2 * is_blue, segment(photo, "appearance"))


def test_the_robot_the_floor_markers_and_the_outside_have_no_effect():
    arena = Arena(
        [(0, 0), (2, 0), (2, 0.8), (1.2, 1.5), (0, 1.5)], [[(1, 0.1), (1.4, 0.1), (1, 0.5)]]
    )
    sheet = np.array([[(0.1, 0.1), (0.4, 0.1), (0.4, 0.31), (0.1, 0.31)]])
    scene = Scene(arena, 0.09, replace(VIEW, landmarks=sheet), robot=Pose(0.4, 1.1, 0))
    clean = photograph(bands(2), [("carpet", BLUE), ("gravel", BROWN)])
    x, y = pixel_centres(arena.bounds, X.shape)
    is_paper = (abs(x - 0.25) < 0.15) & (abs(y - 0.205) < 0.105)
    littered = clean.copy()
    littered[~arena.contains(x, y) | is_paper | (np.hypot(x - 0.4, y - 1.1) < 0.12)] = 250
    classifier = AppearanceClassifier(PhotoSettings(min_segment_area=0, min_class_share=0.005))
    one, other = (classifier.classify(scene._replace(picture=each)) for each in (clean, littered))
    assert np.array_equal(one.labels, other.labels)
    assert_finds(bands(2), other.at(x, y), 0.85)  # Hidden floor is only guessed.
    with pytest.raises(UserError, match="too little of the arena"):
        classifier.classify(Scene(Arena(np.add(CORNERS, 5).tolist()), 0.09, VIEW, clean))


def test_the_bundled_worlds_floors_are_found_in_rendered_pixels():
    demo, real = Scenario.load("demo"), Scenario.load("real-dynamics").problem.terrain
    x, y = pixel_centres(demo.problem.arena.bounds, (120, 160))
    floor_at = Simulation(demo.world).floor_at
    truth = np.vectorize(lambda *point: floor_at(*point).color)(x, y)
    assert_finds(truth, demo.problem.terrain["floor"].at(x, y), 0.95)
    x, y = pixel_centres(real["color"].bounds, (120, 160))
    assert_finds(y > 0.675, real["color"].at(x, y), 0.95)
    assert_finds(x > 0.9, real["texture"].at(x, y), 0.95)


@pytest.mark.trio(run=run_on_virtual_time)
async def test_surveys_keep_numbers_and_the_map_survives_saving_and_repainting(tmp_path, plug_in):
    class Overhead(Camera):
        def __init__(self, settings, host):
            pass

        async def read(self):
            await trio.sleep(0.2)
            return Frame(picture, trio.current_time())

    async def save(name):
        """`ramd terrain`, with this daemon's answer."""
        answer = mock.AsyncMock(return_value=await rig.request("terrain"))
        with mock.patch("ramd.mqtt.client.send_request", answer):
            await trio.to_thread.run_sync(commands.terrain, tmp_path / name)
        return cv2.imread(str(tmp_path / name))

    def across():
        return rig.daemon_terrain().at([0.15, 1, 1.85], [0.75] * 3).tolist()

    plug_in("overhead", Overhead)
    rug, planks, gravel = ("carpet", BLUE), ("planks", BROWN), ("gravel", BROWN)
    picture = photograph(np.digitize(X, [280, 500]), [rug, planks, gravel])
    points = [{"pixel": list(p), "floor": list(f)} for p, f in zip(PIXELS, CORNERS, strict=True)]
    camera = {"resolution": [640, 480], "floor_points": points, "allow_repeats": True}
    changes = {"camera": {"driver": "overhead"} | camera, "terrain.floor": {}}
    async with virtual_daemon(tmp_path, changes) as rig:
        rig.daemon_terrain = lambda: rig.folder.journal.unfinished()[1].terrain["floor"]
        await rig.ok("start")
        await rig.ok("pause")
        await rig.until_mode("paused")
        assert across() == [0, 1, 2]

        picture = photograph(np.digitize(X, [280, 500]), [gravel, rug, planks], LIGHTS["lamp"])
        await rig.ok("survey")
        assert across() == [2, 0, 1]
        surveyed, painting = rig.daemon_terrain(), await save("floor.png")
        with pytest.raises(UserError, match="may be painted"):
            await save("floor.png")
        commands.terrain(tmp_path / "kept.png", "floor", tmp_path / "config.toml", run=1)
        assert np.array_equal(cv2.imread(str(tmp_path / "kept.png")), painting)

        picture = photograph(np.digitize(X, [400]), [planks, gravel])
        assert await rig.ok("survey") == {"terrain": {"floor": 2}}
        assert across() == [1, 1, 2]
        await rig.ok("resume")
        await rig.until_steps(2)
        await rig.ok("stop")

        painting[:60, :60], painting[-60:, :60] = painting[0, -1], (255, 255, 255)
        cv2.imwrite(str(tmp_path / "floor.jpg"), painting)
        labels = {"method": "labels", "image": "floor.jpg"}
        write_config(tmp_path, changes | {"terrain.floor": labels})
        await rig.until_mode("idle")
        await rig.ok("reload")
        await rig.ok("start")
        assert across() == [2, 0, 1]
        assert rig.daemon_terrain().at([0.1, 0.1], [1.4, 0.1]).tolist() == [1, 3]
        assert NO_MATCH not in surveyed.matched_to(rig.daemon_terrain()).labels


def test_ramd_segment_turns_a_phone_photo_upright(tmp_path):
    photo = photograph(bands(2), [("carpet", BLUE), ("gravel", BROWN)])
    stored = PIL.Image.fromarray(np.rot90(cv2.resize(photo[..., ::-1], (4000, 3000))))
    (exif := stored.getexif())[0x0112] = 6
    stored.save(tmp_path / "phone.jpg", exif=exif)
    assert (
        "2 classes" in ramd("segment", tmp_path / "phone.jpg", "--out", tmp_path / "o.png").stdout
    )
    labels = cv2.imread(str(tmp_path / "o.png"), cv2.IMREAD_UNCHANGED)
    assert labels.shape == (3000, 4000)
    assert_finds(bands(2), cv2.resize(labels, (640, 480), interpolation=cv2.INTER_NEAREST))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_grey_and_deep_photos_are_read_as_they_look(tmp_path, suffix, bits, channels):
    photo = np.random.default_rng(0).integers(0, 256, (20, 30, channels), np.uint8)
    stored = photo if bits == 8 else photo.astype(np.uint16) << bits - 8
    cv2.imwrite(str(path := tmp_path / f"floor.{suffix}"), stored)
    assert np.array_equal(read_photo(path), np.broadcast_to(photo, (20, 30, 3)))


def test_a_grey_photo_is_split():
    photo = photograph(bands(3), [("carpet", GREY), ("gravel", GREY), ("carpet", (200,) * 3)])
    assert_finds(bands(3), segment(np.dstack([photo[..., 1]] * 3), "appearance"))


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000)])
def test_a_blank_picture_of_any_shape_is_one_class(shape):
    assert np.array_equal(segment(np.zeros((*shape, 3), np.uint8), "color"), np.zeros(shape))


def test_the_photos_that_it_is_fitted_on_show_what_their_labels_say(tmp_path):
    cv2.imwrite(str(tmp_path / "gravel.jpg"), photograph(bands(1), [("gravel", GREY)]))
    studio = Studio(tmp_path, seed=0, patterns=10)
    examples = [studio.example((480, 640)) for _ in range(4)]
    scores = [agreement(each.labels, segment(each.photo, "appearance")) for each in examples]
    assert np.median(scores) > 0.8


def test_real_floors_that_it_was_not_fitted_on(shared, tmp_path):
    maker = [sys.executable, shared / "mosaics.py", shared / "textures", tmp_path, "--seed", "11"]
    subprocess.run([*maker, "--count", "10"], check=True)
    scores = []
    for case in json.loads((tmp_path / "index.json").read_text()):
        photo, truth = (read_photo(tmp_path / case[key]) for key in ("photo", "labels"))
        scores.append(agreement(truth[..., 0], segment(photo, "appearance")))
    assert len(scores) == 10
    assert np.mean(scores) > 0.92
