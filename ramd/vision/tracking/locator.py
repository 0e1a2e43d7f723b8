"""The robot's pose in each frame of a calibrated camera."""

from ramd.interfaces import Image
from ramd.vision.tracking.follower import SEARCH_SECONDS, Follower
from ramd.vision.tracking.patterns import Marker, Warp
from ramd.vision.tracking.poses import marker_pose
from ramd.world.calibration import Mount
from ramd.world.pose import Pose
from ramd.world.view import FloorView


class Locator:
    def __init__(
        self,
        marker: Marker,
        view: FloorView,
        mount: Mount,
        metres: float | None = None,
        search_seconds: float = SEARCH_SECONDS,
    ) -> None:
        """The marker's width only says where to begin a search. Poses do not depend on it."""
        self.view, self._marker, self._mount = view.raised(mount.height), marker, mount
        width = (metres or marker.usual_metres) / self.view.pixel_metres()
        self.follower = Follower(marker, width, search_seconds)

    def locate(self, image: Image, time: float) -> Pose | None:
        self.view.require_size(image.shape)
        warp = self.follower.follow(image, time)
        return None if warp is None else self.pose_at(warp)

    def pose_at(self, warp: Warp) -> Pose:
        return self._mount.robot_under(marker_pose(self._marker, warp, self.view))
