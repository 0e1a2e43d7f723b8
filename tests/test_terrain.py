import json
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFilter
import pytest

from benchmarks.terrain import adjusted_rand_index
from ramd.devices.classifiers import ColorClassifier, LabelClassifier, LabelSettings, PhotoSettings
from ramd.interfaces import Scene
from ramd.sim.physics import Simulation
from ramd.sim.rendering import Renderer
from ramd.sim.world import load_world
from ramd.vision.cleanup import clean_up
from ramd.vision.segmentation import segment
from ramd.world.arena import Arena
from ramd.world.errors import UserError
from ramd.world.pose import Pose
from ramd.world.terrain import pixel_centres
from tests.rigs.live import ramd

SCENE = Scene(Arena([(0, 0), (2, 0), (2, 1.5), (0, 1.5)]), robot_radius=0.09)
# The grey lies midway between the other two, as their blend does.
PAINTS = [(0, 0, 0), (255, 255, 255), (128, 128, 128), (220, 30, 40)]


def painting(scale=1):
    image = PIL.Image.new("RGB", (400 * scale, 300 * scale), PAINTS[0])
    draw = PIL.ImageDraw.Draw(image)
    draw.polygon([v * scale for v in (100, 0, 400, 0, 400, 170, 180, 120)], PAINTS[1])
    draw.ellipse([v * scale for v in (30, 160, 170, 280)], PAINTS[2])
    draw.ellipse([v * scale for v in (280, 120, 350, 230)], PAINTS[3])
    return image


def erased(image):
    pixels = np.array(image.convert("RGBA"))
    background = (pixels[..., :3] == PAINTS[1]).all(axis=2)
    pixels[background] = np.random.default_rng(0).integers(0, 256, (background.sum(), 4))
    pixels[background, 3] = 0
    return PIL.Image.fromarray(pixels)


def turned(image):
    stored = image.transpose(PIL.Image.Transpose.ROTATE_90)
    (exif := stored.getexif())[0x0112] = 6
    return stored, {"exif": exif}


SAVED_AS = {
    "plain.png": lambda: (painting(), {}),
    "palette.png": lambda: (painting().quantize(8), {}),
    "palette.gif": lambda: (painting().quantize(8), {}),
    "alpha.png": lambda: (erased(painting()), {}),
    "grey.png": lambda: (painting().convert("L"), {}),
    "16-bit.png": lambda: (PIL.Image.fromarray(np.uint16(painting().convert("L")) * 257), {}),
    "anti-aliased.png": lambda: (painting(4).reduce(4), {}),
    "resampled.png": lambda: (painting(4).resize((400, 300), PIL.Image.Resampling.LANCZOS), {}),
    "soft-brush.png": lambda: (painting().filter(PIL.ImageFilter.GaussianBlur(2)), {}),
    "large.png": lambda: (painting(10), {}),
    "good.jpg": lambda: (painting(4).reduce(4), {"quality": 90}),
    "poor.jpg": lambda: (painting(), {"quality": 40}),
    "turned.jpg": lambda: turned(painting()),
    "lossy.webp": lambda: (painting(), {}),
}


def classes_of(path):
    return LabelClassifier(LabelSettings(image=path)).classify(SCENE)


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_painting_gives_the_classes_that_the_painter_meant(tmp_path, name):
    image, options = SAVED_AS[name]()
    image.save(tmp_path / name, **options)
    terrain, truth = classes_of(tmp_path / name), np.array(painting().convert("L"))
    assert terrain.count == 4
    labels = terrain.at(*pixel_centres(SCENE.arena.bounds, truth.shape))
    assert adjusted_rand_index(truth, labels) > 0.96  # Borders within a pixel or two.


@pytest.mark.parametrize(
    "row",
    [[0], [0, 128, 255], [0] * 20 + [1] + [2] * 19, [0] * 20 + [255] + [0] * 19],
    ids=["one pixel", "tiny", "class numbers", "thin stripe"],
)
def test_every_colour_of_a_hard_edged_image_is_a_class(tmp_path, row):
    PIL.Image.fromarray(np.array([row] * len(row), np.uint8)).save(tmp_path / "floor.png")
    assert classes_of(tmp_path / "floor.png").count == len(set(row))


def test_one_blended_column_is_not_a_class(tmp_path):
    PIL.Image.fromarray(np.array([[0] * 40 + [90] + [255] * 39] * 60, np.uint8)).save(
        tmp_path / "f.png"
    )
    assert classes_of(tmp_path / "f.png").count == 2


def test_a_photo_or_a_broken_file_is_not_taken_for_a_painting(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    PIL.Image.fromarray(noise).save(path := tmp_path / "floor.png")
    with pytest.raises(UserError, match='method = "appearance"'):
        classes_of(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match="not a whole"):
        classes_of(path)


@pytest.mark.parametrize(
    ("pixels", "share", "count"), [(0, 0, 4), (50, 0, 3), (50, 0.1, 2), (0, 0.1, 2), (10**6, 0, 1)]
)
def test_small_segments_and_rare_classes_join_their_neighbours(pixels, share, count):
    labels = np.zeros((100, 100), np.uint16)
    labels[:, 60:], labels[:20, :20], labels[50:55, 80:85] = 1, 2, 3
    cleaned = clean_up(labels, np.ones(labels.shape, bool), pixels, share)
    assert len(np.unique(cleaned)) == cleaned.max() + 1 == count
    assert (cleaned[52, 82] == cleaned[90, 90]) == (count < 4)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
@pytest.mark.parametrize("cue", ["color", "appearance"])
def test_the_number_of_classes_is_found_under_uneven_light(count, cue):
    colours = np.array([(60, 60, 60), (200, 200, 200), (60, 70, 170), (70, 150, 80), (170, 90, 60)])
    y, x = np.indices((300, 400))
    truth = ((x + 0.2 * y) * count / 460).astype(int)
    light = (0.75 + 0.4 * x / 400 - 0.1 * y / 300)[..., None]
    photo = colours[truth] * light + np.random.default_rng(0).normal(0, 4, (300, 400, 3))
    labels = segment(photo.clip(0, 255).astype(np.uint8), cue)
    assert (labels.max() + 1, adjusted_rand_index(truth, labels) > 0.93) == (count, True)


def test_texture_sees_roughness_and_not_colour():
    y, x = np.indices((480, 640))
    grain = np.random.default_rng(0).normal(0, 1, (480, 640)) * np.where(x < 320, 0.03, 0.25)
    photo = np.where((y < 240)[..., None], (90, 120, 150), (150, 120, 90)) * (1 + grain)[..., None]
    photo = photo.clip(0, 255).astype(np.uint8)
    assert adjusted_rand_index(x < 320, segment(photo, "texture")) > 0.9
    assert adjusted_rand_index(y < 240, segment(photo, "color")) > 0.9


def test_a_survey_maps_the_rendered_floor_and_looks_past_the_robot():
    world, robot = load_world("demo"), Pose(0.4, 1.1, 0)
    scene = SCENE._replace(
        view=world.camera.view, picture=Renderer(world).render(robot), robot=robot
    )
    terrain = ColorClassifier(PhotoSettings(min_segment_area=0, min_class_share=0.005)).classify(
        scene
    )
    x, y = pixel_centres(SCENE.arena.bounds, (60, 80))
    floor_at = Simulation(world).floor_at
    truth = np.vectorize(lambda *point: floor_at(*point).traction)(x, y)
    assert adjusted_rand_index(truth, terrain.at(x, y)) > 0.9
    assert terrain.at(*robot[:2]) == terrain.at(0.2, 0.3)


def test_ramd_segment_separates_the_colours_of_real_floors(shared, tmp_path):
    maker = [sys.executable, shared / "mosaics.py", shared / "textures", tmp_path, "--seed", "11"]
    subprocess.run([*maker, "--count", "10"], check=True)
    cases = [c for c in json.loads((tmp_path / "index.json").read_text()) if c["kind"] == "tinted"]
    for case in cases:
        ramd("segment", tmp_path / case["photo"], "--out", tmp_path / "out.png", "--by", "color")
        found, truth = (cv2.imread(str(tmp_path / name), 0) for name in ("out.png", case["labels"]))
        tinted = truth < 2  # One texture in two hues.
        assert adjusted_rand_index(truth[tinted], found[tinted]) > 0.9
    assert len(cases) == 3
