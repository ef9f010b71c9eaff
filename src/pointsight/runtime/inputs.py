"""The topics that a pipeline reads. Each has a role, which is the name of the setting that chooses it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from pointsight.errors import PointsightError
from pointsight.io.camera_topics import CameraTopics, info_beside
from pointsight.io.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, DETECTIONS_2D, IMAGE, POINT_CLOUD
from pointsight.io.recording import Recording
from pointsight.io.topics import TRUTH, choose_points, input_clouds, why_no_cloud
from pointsight.runtime.settings import Settings

INPUTS = {  # the node's own name for each, and the types that it may have
    "points": ("points", (POINT_CLOUD,)),
    "depth": ("depth/image", (IMAGE, COMPRESSED_IMAGE)),
    "depth_info": ("depth/camera_info", (CAMERA_INFO,)),
    "detections_2d": ("detections_2d", (DETECTIONS_2D,)),
    "image": ("image", (IMAGE, COMPRESSED_IMAGE)),
    "camera_info": ("camera_info", (CAMERA_INFO,)),
}
SENSORS = ("points", "depth")  # each message on one of these is a frame
INFO_OF = {"depth": "depth_info", "image": "camera_info", "detections_2d": "camera_info"}


def node_topics(settings: Settings, namespace: str, remap: Callable[[str], str] = str) -> dict[str, str]:
    """Where a node listens for each role. If one sensor is set or remapped, the other is left out."""

    def full(name: str) -> str:
        return name if name.startswith("/") else f"{namespace.rstrip('/')}/{name}"

    topics = {role: remap(full(getattr(settings, role) or name)) for role, (name, _) in INPUTS.items()}
    given = {role for role, (name, _) in INPUTS.items() if getattr(settings, role) or topics[role] != full(name)}
    topics |= {INFO_OF[role]: info_beside(topics[role]) for role in ("depth", "image") if INFO_OF[role] not in given}
    roles = [role for role in SENSORS if role in given] or [*SENSORS]
    roles += ["depth_info"] * ("depth" in roles and not any(settings.depth_intrinsics))
    roles += ["detections_2d", "image", "camera_info"] * (settings.stages == "frustum")
    return {role: topics[role] for role in roles}


def is_rectified(settings: Settings, topics: Mapping[str, str], info: str) -> bool:
    """Whether the images that the role `info` describes are."""
    names = [topic for role, topic in topics.items() if info in (role, INFO_OF.get(role))]
    named = any(re.search(r"[/_]rect", name) for name in names)
    return named if settings.image_geometry == "auto" else settings.image_geometry == "rectified"


class Inputs:
    """Those of a recording: the ones that the settings name, and otherwise the only ones that fit."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self.recording, self.settings = recording, settings
        self.topics: dict[str, str] = {}  # by role
        self._types = {name: topic.type for name, topic in self.recording.topics.items()}
        self._choose_sensor()
        if "depth" in self.topics and not any(self.settings.depth_intrinsics):
            self._choose_info("depth", "; or give its calibration as --set 'depth_intrinsics=[fx, fy, cx, cy]'")
        if self.settings.stages == "frustum":
            self._choose_info(self._choose_sightings())

    @property
    def sensor(self) -> str:
        return self.topics.get("points") or self.topics["depth"]

    @cached_property
    def cameras(self) -> CameraTopics:
        return CameraTopics(self.recording)

    def _choose_sensor(self) -> None:
        if self.settings.depth:
            self._take("depth", self.cameras.depth)
        elif self.settings.points or self.settings.stages == "street":
            self.topics["points"] = choose_points(self._types, self.settings.points)
        else:
            options = {"points": input_clouds(self._types), "depth": self.cameras.depth}
            self._take_only(options, f"there is no input cloud or depth image. {why_no_cloud(self._types)}")

    def _choose_sightings(self) -> str:
        detections = [name for name in self.cameras.detections if not name.startswith(TRUTH)]
        role = "detections_2d" if self.settings.detections_2d or (detections and not self.settings.image) else "image"
        options = detections if role == "detections_2d" else self.cameras.colour
        self._take(role, options, f"`frustum` needs 2D detections ({DETECTIONS_2D}) or images, and there are none")
        return role

    def _choose_info(self, role: str, advice: str = "") -> None:
        infos, info = self.cameras.infos, INFO_OF[role]
        fix = f"if it is one of {', '.join(infos)}, set `{info}` to that" if infos else "record it too"
        missing = f"{self.topics[role]} has no CameraInfo: {fix}{advice}"
        self._take(info, self.cameras.infos_of(self.topics[role]), missing)

    def _take(self, role: str, options: Sequence[str], missing: str = "") -> None:
        if not (wanted := getattr(self.settings, role)):
            self._take_only({role: options}, missing)
            return
        self.topics[role] = name = "/" + wanted.lstrip("/")
        if self._types.get(name) not in INPUTS[role][1]:
            fault = f"is a {self._types[name]}" if name in self._types else "is not among the topics"
            advice = f". Set it to {' or '.join(options)}" if options else ""
            raise PointsightError(f"the setting `{role}` names {name}, which {fault}{advice}")

    def _take_only(self, options: Mapping[str, Sequence[str]], missing: str) -> None:
        choices = [(role, name) for role, names in options.items() for name in names]
        if len(choices) != 1:
            listed = ", ".join(f"--set {role}={name}" for role, name in choices)
            raise PointsightError(f"several topics fit. Choose one of: {listed}" if choices else missing)
        self.topics.update(choices)
