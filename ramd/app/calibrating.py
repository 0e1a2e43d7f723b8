"""A calibration from start to end: lens, floor, marker, test moves. Each is saved when sound."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ramd.app.looking import collect_views, photograph_floor
from ramd.app.trial_moves import make_trial_moves
from ramd.config.calibration import CalibrationFile, FloorTable, LensTable, MountTable
from ramd.config.loading import Config
from ramd.devices.camera_pose import CameraPoseSettings
from ramd.files.images import read_photo, write_photo
from ramd.interfaces import Image
from ramd.vision.calibration.boards import USUAL_BOARDS, Board, BoardView, find_board
from ramd.vision.calibration.floor import (
    find_floor_markers,
    floor_from_markers,
    floor_from_points,
    marker_height,
)
from ramd.vision.calibration.intrinsics import LensFit, fit_lens
from ramd.vision.calibration.motion import corrected_mount, latency_of
from ramd.vision.calibration.overlay import with_grid
from ramd.world.errors import UserError, blaming

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
MOST_PHOTOS = 500


class Job(NamedTuple):
    out: Path
    config: Config | None
    photos: Sequence[Path]
    boards: tuple[Board, ...] | None
    floor: Path | None
    points: Sequence[Sequence[float]]  # u, v, x, y
    spacing: Sequence[float]
    keep: str | None
    move: bool

    @property
    def marker(self) -> CameraPoseSettings | None:
        settings = self.config and self.config.pose.settings
        return settings if isinstance(settings, CameraPoseSettings) else None


@dataclass
class Progress:
    say: Callable[[str], None]
    figures: dict[str, Any] = field(default_factory=dict)


def run_job(job: Job, progress: Progress) -> None:
    camera = job.config and job.config.tables.camera
    if job.move and (
        not camera or not job.marker or camera.floor_points or job.out != camera.calibration
    ):
        raise UserError(
            '--move: it needs pose.source = "camera", no camera.floor_points and no --out'
        )
    try:
        old = CalibrationFile.read(job.out) if job.keep or job.out.exists() else None
    except UserError as error:
        raise UserError(f"{error}\n{job.out} is no calibration to keep or replace") from None
    fit = LensFit.trusting(old.build_lens()) if old and job.keep else _lens(job, progress)
    lens = fit.lens
    if camera and lens.resolution != camera.resolution:
        raise UserError(
            f"the lens is for {list(lens.resolution)}, but camera.resolution is "
            f"{list(camera.resolution)}; they must be the same"
        )
    # The robot and the camera's delay outlast a new lens or floor.
    kept = old.model_dump(include={"latency_seconds", "marker"}) if old else {}
    table = LensTable(focal=lens.focal, centre=lens.centre, distortion=lens.distortion)
    file = CalibrationFile(resolution=lens.resolution, lens=table, **kept)
    has_floor = bool(job.floor or job.config)
    if not (old and old.floor):
        file.write(job.out)  # Waving a board takes a while, and need not be done twice.
    elif not has_floor:
        raise UserError(f"{job.out} has a floor, which would be lost; give --floor, or --out")
    if old and job.keep == "floor":
        file = old
    elif has_floor:
        file, picture = _floor(job, fit, file, progress)
        arena = job.config and job.config.tables.arena
        outlines = [arena.boundary, *arena.holes] if arena else []
        path = job.out.with_name(f"{job.out.stem}-grid.jpg")
        file.write(job.out)
        write_photo(path, with_grid(picture, file.build().view, outlines))
        progress.say(f"Check the metre grid in {path}")
    if job.move:
        _moves(job, file, progress).write(job.out)
    progress.say(f"Saved {job.out}")
    if camera and camera.floor_points:
        progress.say("To use it, remove camera.floor_points.")
    elif job.marker and not (job.move or file.latency_seconds):
        progress.say("To measure the latency too, run this again with --keep floor --move.")


def _lens(job: Job, progress: Progress) -> LensFit:
    boards = job.boards or USUAL_BOARDS
    if job.config and not job.photos:
        views, resolution = collect_views(job.config, boards, progress.say)
    else:
        views, resolution = _views_in(list(_files(job.photos)), boards, progress.say)
    with blaming("lens: "):
        fit = fit_lens(views, resolution)
    focal = math.sqrt(math.prod(fit.lens.focal))
    progress.say(
        f"Lens: focal length {focal:.1f} pixels, centre ({fit.lens.centre[0]:.1f}, "
        f"{fit.lens.centre[1]:.1f}), from {fit.views} views. Error {fit.error_pixels:.2f} pixels, "
        f"or {fit.error_mm:.2f} mm on the board"
    )
    progress.figures |= {"focal_pixels": focal, "centre": fit.lens.centre, "views": fit.views}
    progress.figures |= {"lens_error_pixels": fit.error_pixels, "lens_error_mm": fit.error_mm}
    return fit


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for each in sorted(path.iterdir()):
            if each.suffix.lower() in PHOTO_SUFFIXES and not each.name.startswith("."):
                yield each


def _views_in(
    paths: Sequence[Path], boards: tuple[Board, ...], say: Callable[[str], None]
) -> tuple[list[BoardView], tuple[int, int]]:
    if not 0 < len(paths) <= MOST_PHOTOS:
        raise UserError(f"there are {len(paths)} photos; give about 20, and at most {MOST_PHOTOS}")
    views, size = list[BoardView](), (0, 0)
    for path in paths:
        image = read_photo(path)
        if (view := find_board(image, boards)) is None:
            say(f"No board in {path}")
            continue
        if views and (image.shape[1], image.shape[0]) != size:
            raise UserError(
                f"{path} is {image.shape[1]} x {image.shape[0]}, but those before it are "
                f"{size[0]} x {size[1]}; take all with one camera, held the same way up"
            )
        size = image.shape[1], image.shape[0]
        views.append(view)
    return views, size


def _floor(
    job: Job, fit: LensFit, file: CalibrationFile, progress: Progress
) -> tuple[CalibrationFile, Image]:
    marker = job.marker
    to_measure = marker if marker and marker.marker_height is None else None
    if to_measure and not (to_measure.marker_metres or file.marker.height):
        raise UserError(
            "pose.marker_height: missing; give the marker's height above the floor, or give its "
            "width as pose.marker_metres to have that measured"
        )
    if job.config and not job.floor:
        picture = photograph_floor(job.config, not job.points, progress.say)
    else:
        assert job.floor is not None
        picture = read_photo(job.floor)
    with blaming("floor: "):
        if picture.shape[1::-1] != fit.lens.resolution:
            raise UserError("the picture has another size than the board's; use one camera")
        corners = {} if job.points else find_floor_markers(picture)
        if job.points:
            stand, error = floor_from_points(fit, *np.hsplit(np.array(job.points), 2))
        else:
            stand, error = floor_from_markers(fit, corners, job.spacing)
    view, markers = stand.view(fit.lens), {n: each.round(3).tolist() for n, each in corners.items()}
    floor = FloorTable.model_validate(
        stand._asdict() | {"error_mm": round(error, 2), "markers": markers}
    )
    progress.say(f"Floor: the camera is {stand.position[2]:.2f} m up. Error about {error:.1f} mm")
    progress.figures |= {"camera": stand.position, "error_mm": error}
    mount = file.marker.build()
    if to_measure and to_measure.marker_metres:
        with blaming("pose.marker_height: "):
            height = marker_height(picture, view, to_measure.pattern, to_measure.marker_metres)
        mount = mount._replace(height=height)
        progress.say(f"Marker: {height * 1000:.0f} mm above the floor, judging by its size")
        progress.figures["marker_height"] = height
    return file.model_copy(update={"floor": floor, "marker": MountTable.of(mount)}), picture


def _moves(job: Job, file: CalibrationFile, progress: Progress) -> CalibrationFile:
    assert job.config is not None
    assert job.marker is not None
    progress.say("The robot will now drive forth and back, and spin both ways.")
    trials = make_trial_moves(job.config)
    with blaming("--move: "):
        latency = round(
            latency_of(trials, file.latency_seconds + job.config.tables.pose.latency_seconds), 3
        )
    mount = corrected_mount(job.marker.mount(file.marker.build()), trials)
    table = MountTable.of(mount)
    progress.say(
        f"Latency {latency:.2f} s. The marker is {mount.offset.real * 1000:z.0f} mm ahead of the "
        f"axle, {mount.offset.imag * 1000:z.0f} mm to its left, and turned by "
        f"{table.rotation_deg:z.1f} degrees"
    )
    progress.figures |= {"latency_seconds": latency, "marker_offset": table.offset}
    progress.figures["marker_rotation_deg"] = table.rotation_deg
    return file.model_copy(update={"latency_seconds": latency, "marker": table})
