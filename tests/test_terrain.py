"""Painted maps, the clean-up rules, and how classes are numbered."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFilter
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from ramd.devices.classifiers import LabelClassifier, LabelSettings
from ramd.files.images import write_png
from ramd.interfaces import Scene
from ramd.vision.cleanup import clean_up
from ramd.vision.painted import as_painting
from ramd.world.arena import Arena
from ramd.world.errors import UserError
from ramd.world.terrain import TerrainMap, pixel_centres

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
    assert adjusted_rand_score(truth.ravel(), labels.ravel()) > 0.96  # Within a pixel or two.


@pytest.mark.parametrize(
    "row",
    [[0], [0, 128, 255], [0] * 20 + [1] + [2] * 19, [0] * 20 + [255] + [0] * 19],
    ids=["one pixel", "tiny", "class numbers", "thin stripe"],
)
def test_every_colour_of_a_hard_edged_image_is_a_class(tmp_path, row):
    PIL.Image.fromarray(np.array([row] * len(row), np.uint8)).save(tmp_path / "floor.png")
    assert classes_of(tmp_path / "floor.png").count == len(set(row))


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535)], ids=["8 bits", "16 bits"])
def test_the_unknown_colour_is_never_silently_ignored(tmp_path, white):
    PIL.Image.fromarray(np.array([[0, 0, 1]], white.dtype) * white).save(path := tmp_path / "f.png")
    classifier = LabelClassifier(LabelSettings(image=path, unknown="#ffffff"))
    if white.dtype == np.uint8:
        assert classifier.classify(SCENE).unknown == 1
    else:
        with pytest.raises(UserError, match=r"unknown: .* 8 bits"):
            classifier.classify(SCENE)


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


@given(st.integers(1, 32), st.integers(0, 32), st.randoms())
def test_a_saved_map_comes_back_with_the_same_numbers(tmp_path_factory, count, unknown, random):
    stripes = [*range(count), *random.choices(range(count), k=9)]
    random.shuffle(stripes)
    labels = np.uint16([stripes]).repeat(30, axis=0).repeat(6, axis=1)
    write_png(path := tmp_path_factory.getbasetemp() / "saved.png", as_painting(labels, unknown))
    terrain = classes_of(path)
    assert np.array_equal(terrain.labels, labels)
    assert terrain.unknown == (unknown if unknown < count else None)


def stripes(labels, looks):
    return TerrainMap(
        np.uint16([labels]), SCENE.arena.bounds, looks=np.array(looks, float)[:, None]
    )


@pytest.mark.parametrize(
    ("labels", "looks", "numbers"),
    [
        ([0, 0, 1, 2], [20.3, 0.2, 9.8], [2, 2, 0, 1]),
        ([2, 2, 1, 0], [25, 15, 5], [0, 0, 1, 2]),
        ([0, 0, 0, 1], [20, 10], [2, 2, 2, 1]),
        ([0, 1, 2, 3], [0, 50, 10, 20], [0, 3, 1, 2]),
        ([0, 1, 2, 3], [0.1, 0.6, 10, 20], [0, 3, 1, 2]),
    ],
    ids=["moved", "in other light", "one gone", "one new", "one split"],
)
def test_floors_keep_their_numbers(labels, looks, numbers):
    earlier = stripes([0, 0, 1, 2], [0, 10, 20])
    later = stripes(labels, looks).numbered_like(earlier)
    assert later.labels.tolist() == [numbers]
    assert later.present == len(looks)
    assert stripes([2, 2, 0, 1], [10, 20, 0]).numbered_like(later).labels.tolist() == [[0, 0, 1, 2]]
