"""A tree of frames that move over time, as TF describes it. Stamps are in nanoseconds."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.pose import Pose, invert, make_pose

JUMP = 1_000_000_000  # a sample this much older than the newest is a new start, as when a bag loops
MOST_SAMPLES = 20_000  # for each link, whatever its rate


class TransformError(PointsightError):
    """Two frames are not connected, or not at the time asked for."""


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)  # ascending
    poses: list[Pose] = field(default_factory=list)  # parent_from_child

    def covers(self, stamp: int) -> bool:
        return self.static or self.stamps[0] <= stamp <= self.stamps[-1]

    def at(self, stamp: int | None) -> Pose:
        if self.static or stamp is None:
            return self.poses[-1]
        after = bisect_left(self.stamps, stamp)
        if self.stamps[after] == stamp:
            return self.poses[after]
        start, end = self.poses[after - 1], self.poses[after]
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        turn = Rotation.from_matrix(start[:3, :3].T @ end[:3, :3]).as_rotvec()
        rotation = start[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
        return make_pose(rotation, start[:3, 3] + share * (end[:3, 3] - start[:3, 3]))


class TransformBuffer:
    """Keeps the last `keep` seconds, or with None everything. A leading slash is no part of a frame's name."""

    def __init__(self, keep: float | None = 10.0) -> None:
        self._keep = None if keep is None else round(keep * 1e9)
        self._links: dict[str, _Link] = {}  # by child

    def add(self, parent: str, child: str, stamp: int, parent_from_child: Pose, *, static: bool = False) -> None:
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if not parent or not child or parent == child or not np.isfinite(parent_from_child).all():
            raise TransformError(f"the transform from '{parent}' to '{child}' needs two frames and finite numbers")
        link = self._links.get(child)
        restarted = link is not None and self._keep is not None and stamp < link.stamps[-1] - JUMP
        if link is None or restarted or static or link.static or link.parent != parent:
            link = self._links[child] = _Link(parent, static)
        at = bisect_left(link.stamps, stamp)
        place = slice(at, at + (link.stamps[at : at + 1] == [stamp]))  # a repeated stamp replaces its sample
        link.stamps[place], link.poses[place] = [stamp], [parent_from_child]
        if self._keep is not None:
            old = max(bisect_left(link.stamps, link.stamps[-1] - self._keep) - 1, len(link.stamps) - MOST_SAMPLES, 0)
            del link.stamps[:old], link.poses[:old]

    def rewind(self, stamp: int) -> None:
        """Time went back to `stamp`: forget the links that have not followed yet."""
        self._links = {
            child: link for child, link in self._links.items() if link.static or link.stamps[-1] <= stamp + JUMP
        }

    def connects(self, a: str, b: str) -> bool:
        return self._path(a, b) is not None

    def newest(self, a: str, b: str) -> int | None:
        """The last time at which a moving path between two frames is known. None if it is static, or missing."""
        up, down = self._path(a, b) or ([], [])
        return min((link.stamps[-1] for link in up + down if not link.static), default=None)

    def lookup(self, target: str, source: str, stamp: int | None) -> Pose:
        """target_from_source at `stamp`, or with None the latest. It interpolates, and never extrapolates."""
        path = self._path(source, target)
        if path is None:
            known = ", ".join(sorted({*self._links, *(link.parent for link in self._links.values())})[:20])
            raise TransformError(f"no transform from '{source}' to '{target}' (frames in TF: {known or 'none'})")
        for link in path[0] + path[1]:
            if stamp is not None and not link.covers(stamp):
                raise TransformError(
                    f"no transform from '{source}' to '{target}' at {stamp / 1e9:.3f} s: "
                    f"TF below '{link.parent}' covers {link.stamps[0] / 1e9:.3f} to {link.stamps[-1] / 1e9:.3f} s"
                )
        top_from_source, top_from_target = (_compose(links, stamp) for links in path)
        return invert(top_from_target) @ top_from_source

    def _path(self, a: str, b: str) -> tuple[list[_Link], list[_Link]] | None:
        """The links from each frame up to their nearest common ancestor."""
        above_a, above_b = self._ancestors(a), self._ancestors(b)
        return next(((links, above_b[top]) for top, links in above_a.items() if top in above_b), None)

    def _ancestors(self, frame: str) -> dict[str, list[_Link]]:
        frame = frame.lstrip("/")
        found: dict[str, list[_Link]] = {frame: []}
        while (link := self._links.get(frame)) and link.parent not in found:  # a faulty tree can hold a loop
            found[link.parent] = [*found[frame], link]
            frame = link.parent
        return found


def _compose(links: list[_Link], stamp: int | None) -> Pose:
    pose = make_pose()
    for link in links:
        pose = link.at(stamp) @ pose
    return pose
