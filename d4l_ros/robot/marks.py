"""A person's marks: puts them into the team's log, finds them on the site, and teaches what they look like."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence.log import Key
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.post_processor import PostProcessor
from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.marks import CELL, Area, Piece, depths, painted, pieces
from d4l_ros.robot.team import Team
from d4l_ros.robot.whereabouts import Whereabouts
from d4l_ros.sensing.frames import plain
from d4l_ros.sensing.geodesy import is_utm
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import KNOWN, Array, Finding, Prediction, Severity

MAX_PIECES = 500  # by one robot; a radio of 100 B/s relays them within minutes
# People draw generously and positions err, so on unknown ground only a mark's middle teaches. This much of a piece's
# area over its perimeter is left out along its edge, which is 0.4 of a disc's radius and of a strip's width.
RIM = 0.8
PATCHES = 4, 16  # the fewest of one image that teach, and the most


class Marks:
    def __init__(self, name: str, site: str) -> None:
        self._name, self._site = name, site
        self._listed: set[bytes] | None = None  # the pieces of the marks file, if there is one
        self._placed: dict[Key, Array] = {}
        self._unplaced = 0
        self._outline = functools.lru_cache(maxsize=2**14)(self._decode)

    def add(self, area: Area, team: Team, robot: Whereabouts | None) -> None:
        self._write(team, self._bodies([_on_site(area, robot)]))

    def remove(self, area: Area, team: Team, robot: Whereabouts | None) -> int:
        """Take back every mark that touches the area. Returns how many there were."""
        area = _on_site(area, robot)
        frame = area.frame
        outlines = [self._outline(body, frame) for body in self._bodies([area])]
        window = Window.around(np.concatenate(outlines), CELL)
        chosen, marks = painted(outlines, window, CELL), team.marks()
        numbers = {key: piece.number for key, body in marks.items() if (piece := Piece.of(body))}
        touched = {
            number
            for key, number in numbers.items()
            if len(outline := self._outline(marks[key], frame)) and painted([outline], window, CELL)[chosen].any()
        }
        for key in numbers:
            if numbers[key] in touched:
                team.unmark(key)
        return len(touched)

    def follow_file(self, team: Team, areas: Sequence[Area] | None = None) -> None:
        """Make this robot's marks from a file be these areas, or else those that were last given."""
        if areas is not None:
            self._listed = self._bodies(areas, listed=True)
        if self._listed is None:
            return
        for key, body in team.marks().items():
            if key[0] == self._name and (piece := Piece.of(body)) and piece.listed and body not in self._listed:
                team.unmark(key)
        self._write(team, self._listed)

    def place(self, team: Team, frame: str) -> list[Array]:
        """The outlines (n, 2) of everyone's marks, in the site's frame."""
        outlines = {key: self._outline(body, frame) for key, body in team.marks().items()}
        self._placed = {key: outline for key, outline in outlines.items() if len(outline)}
        self._unplaced = len(outlines) - len(self._placed)
        return list(self._placed.values())

    def teach(self, team: Team, prediction: Prediction, patches: Array, robot: Pose) -> None:
        """Take the patches of a prediction that was made at that pose on the site."""
        if not self._placed or not len(patches):
            return
        # Ground that has gripped stays firm elsewhere: then the mark is for the place, as with black ice.
        firm = (prediction.confidence >= KNOWN) & (prediction.probability <= 0.5)
        ground = robot.to_world(prediction.ground)
        low, high = ground.min(axis=0), ground.max(axis=0)
        for key, outline in self._placed.items():
            if (outline.max(axis=0) > low).all() and (outline.min(axis=0) < high).all():
                depth = depths(outline, ground)
                # A robot keeps away from a mark, and may see only its rim. That does if it stands out from firm ground.
                stands_out = firm[depth < 0].sum() >= PATCHES[0]
                middle = np.flatnonzero((depth > (0 if stands_out else _rim(outline))) & ~firm)
                chosen = patches[middle[np.argsort(-depth[middle])][: PATCHES[1]]]
                chosen = chosen[PostProcessor().exposure_validity(chosen) >= KNOWN]
                if len(chosen) >= PATCHES[0] and len(middle) > (firm & (depth > 0)).sum():
                    team.add_marked(key, statistics_of(chosen))

    def findings(self) -> list[Finding]:
        sentence = (
            "Some marks are not in this robot's map; give it a GPS or a localisation, of the kind and under the "
            'model.site with which they were made.'
        )
        return [Finding('marks_unused', Severity.WARNING, sentence)] if self._unplaced else []

    def _bodies(self, areas: Iterable[Area], *, listed: bool = False) -> set[bytes]:
        bodies = set()
        for piece in (piece for area in areas for piece in pieces(area, self._site, listed=listed)):
            bodies.add(piece.body())
            _require_room(len(bodies))
        return bodies

    def _write(self, team: Team, bodies: set[bytes]) -> None:
        own = {body for key, body in team.marks().items() if key[0] == self._name}
        _require_room(len(own | bodies))
        for body in sorted(bodies - own):
            team.mark(body)

    def _decode(self, body: bytes, frame: str) -> Array:
        """Empty if it cannot be placed in that frame."""
        piece = Piece.of(body)
        outline = piece.outline(self._site, frame) if piece else None
        return np.empty((0, 2)) if outline is None else outline


def _on_site(area: Area, robot: Whereabouts | None) -> Area:
    """In metres, and in a frame that the team shares."""
    area = area.in_metres()
    if is_utm(area.frame) or (robot and area.frame and area.frame == robot.site_frame):
        return area
    if not (robot and robot.pose and robot.odometry_on_site):
        raise InputError(
            'The robot does not know where it is on the site; give it a GPS and drive 4 m, or a localisation, or give '
            'the place in wgs84.'
        )
    base = robot.odometry_on_site.then(robot.pose)
    poses = {'': base, plain(robot.base_frame): base, plain(robot.frame): robot.odometry_on_site}
    if not (pose := poses.get(plain(area.frame))):
        raise InputError(
            f'The frame {area.frame!r} is unknown; use {robot.base_frame}, {robot.frame}, {robot.site_frame} or wgs84.'
        )
    return Area(robot.site_frame, [pose.to_world(ring) for ring in area.rings], area.radius)


def _rim(outline: Array) -> float:
    contour = (outline - outline[0]).astype(np.float32)
    return RIM * cv2.contourArea(contour) / max(cv2.arcLength(contour, closed=True), CELL)


def _require_room(n_pieces: int) -> None:
    if n_pieces > MAX_PIECES:
        raise InputError(f"One robot's marks may take {MAX_PIECES} pieces; simplify their outlines, or remove some.")
