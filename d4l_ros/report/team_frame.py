"""Where the monitor puts each robot's odometry frame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from d4l_ros.sensing.pose import Pose

FRAME = 'team'
SPACING = 30.0  # m between robots that have no start pose; the side of a default map
ROW = 4  # robots; a team of ten in one line would be drawn too small
FAR = 10_000.0  # m; rviz draws in single precision, which is a millimetre here and half a metre in a UTM zone


class TeamFrame:
    """The frame of the start poses, or the first site frame that any robot names, with its origin near the team."""

    def __init__(self, namespaces: Sequence[str], starts: Mapping[str, tuple[float, float, float]]) -> None:
        given = {name: Pose(*start) for name, start in starts.items() if name in namespaces}
        self.site = ''  # the name of that frame
        self._origin = _origin_near(next(iter(given.values()), Pose()))
        self.starts = {name: self._origin.then(start) for name, start in given.items()}
        self.guessed = [name for name in namespaces if name not in given]
        last = max(self.starts.values(), default=Pose(-SPACING))
        row = max(ROW, math.isqrt(len(self.guessed)))
        for place, name in enumerate(self.guessed):
            self.starts[name] = Pose(last.x + SPACING * (1 + place % row), -SPACING * (place // row))

    def from_site(self, frame: str, pose: Pose) -> Pose | None:
        """None for a pose in any other site frame than the team's."""
        if not math.isfinite(sum(pose)):
            return None
        if not self.site:
            self.site = frame
            if self._origin.then(pose).distance(Pose()) > FAR:
                self._origin = _origin_near(pose)
        return self._origin.then(pose) if frame == self.site else None


def _origin_near(pose: Pose) -> Pose:
    """The given frame's pose in the team's."""
    return Pose(-round(pose.x), -round(pose.y)) if pose.distance(Pose()) > FAR else Pose()
