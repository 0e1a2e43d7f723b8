"""A robot in a rendered room, under a camera that has yet to be calibrated."""

import cmath
import math
from collections import deque

import numpy as np
import trio
from scipy.spatial.transform import Rotation

from benchmarks.studio import Conditions, Sheet, Studio, floor_markers, mottled_textures
from ramd.config.calibration import CalibrationFile
from ramd.interfaces import Frame
from ramd.sim.devices import SimCamera
from ramd.vision.calibration.floor import find_floor_markers
from ramd.vision.tracking.patterns import parse_marker
from ramd.world.calibration import Mount
from ramd.world.pose import Pose

MARKER, SPACING = "aruco:DICT_4X4_50:7", (1.5, 1.0)
DIM = Conditions(exposure=0.04, blur=1.3, noise=5)


class Room:
    def __init__(self, seed=0, marker=MARKER, mount=None, resolution=(640, 480)):
        self.rng, self.mount = np.random.default_rng(seed), mount or Mount(0.1)
        self.studio = Studio(resolution, mottled_textures(self.rng), self.rng)
        self.studio.lay(*floor_markers(self.rng, SPACING))
        self.wear(marker)

    def wear(self, marker, metres=None):
        self.marker = parse_marker(marker)
        self.sheet = Sheet.showing(self.marker, metres or self.marker.usual_metres)

    def robot(self, pose):
        centre = complex(pose.x, pose.y) + self.mount.offset * cmath.rect(1, pose.heading)
        marker = Pose(centre.real, centre.imag, pose.heading + self.mount.rotation)
        return [self.sheet.lying(marker, self.mount.height)]

    def picture(self, *poses, **options):
        return self.studio.photograph(*map(self.robot, poses), **options)

    def anywhere(self):
        return Pose(*self.rng.uniform((0.25, 0.25, -math.pi), (1.25, 0.75, math.pi)))

    def bump(self, degrees):
        turn = self.studio.turn * Rotation.from_euler("x", degrees, degrees=True)
        self.studio.aim(self.studio.eye, turn)

    def true_calibration(self):
        studio = self.studio
        lens = {"focal": [studio.focal] * 2, "centre": studio.matrix[:2, 2].tolist()}
        corners = {name: each.tolist() for name, each in find_floor_markers(self.picture()).items()}
        rotation = studio.turn.inv().as_rotvec().tolist()
        return CalibrationFile(
            resolution=studio.resolution,
            lens=lens | {"distortion": studio.distortion.tolist()},
            floor={
                "position": studio.eye.tolist(),
                "rotation": rotation,
                "error_mm": 0,
                "markers": corners,
            },
            marker={"height": self.mount.height},
        )

    def camera(self, fps=10, lag_frames=0):
        """A driver that shows the `sim` robot here, as it was some frames ago."""
        room, poses = self, deque(maxlen=lag_frames + 1)

        class RoomCamera(SimCamera):
            async def open(self):
                pass

            async def read(self):
                await trio.sleep(1 / fps)
                room.simulation = self._stage.simulation
                poses.append(room.simulation.pose)
                return Frame(room.picture(poses[0]), trio.current_time())

        return RoomCamera
