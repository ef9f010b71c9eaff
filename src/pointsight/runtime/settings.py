"""Every setting, and how presets, files and overrides combine. Nested keys are dotted, as ROS parameters are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, field_validator

from pointsight.errors import PointsightError
from pointsight.io.values import assign, checked, flatten, parse_yaml, split_override
from pointsight.perception.settings import PipelineSettings
from pointsight.share import config_folder

NODE_NAME = "pointsight"
# A parameter file may hold these too; they concern only the node.
ROS_ONLY = ("autostart", "config", "preset", "qos_overrides", "start_type_description_service", "use_sim_time")


class BodyBox(BaseModel):
    """A part of the robot: a box along the axes of a TF frame, in metres. With no frame, it is the sensor's."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    frame: str = ""
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)
    size: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class Settings(PipelineSettings):
    points: str = Field("", description="The cloud's topic. Empty: a recording's only one, or the node's `points`")
    depth: str = Field("", description="The depth image's topic. Empty: the only one, or the node's `depth/image`")
    depth_info: str = Field("", description="The depth image's CameraInfo topic. Empty: the one beside it")
    depth_intrinsics: tuple[NonNegativeFloat, NonNegativeFloat, float, float] = Field(
        (0.0, 0.0, 0.0, 0.0), description="fx, fy, cx and cy in pixels, for depth images that have no CameraInfo"
    )
    detections_2d: str = Field("", description="The 2D detections' topic, for `frustum`")
    image: str = Field("", description="The images' topic, for `frustum` with its own 2D detector")
    camera_info: str = Field("", description="The CameraInfo topic of those detections or images")
    image_geometry: Literal["auto", "raw", "rectified"] = Field(
        "auto", description="Whether images have been undistorted. Auto: if a topic's name has `rect`"
    )
    sync_tolerance: float = Field(0.08, gt=0, le=1, description="Most seconds between a cloud and its 2D detections")
    sync_timeout: float = Field(5.0, ge=0, le=600, description="Seconds that a cloud waits for its 2D detections")
    continuous: bool = Field(True, description="Answer every frame. Otherwise `tabletop` answers only `plan_grasps`")
    target_frame: str = Field("", description="The frame of the outputs. Empty: the input's")
    base_frame: str = Field("base_link", description="Its z is up, if TF connects it to the sensor")
    odom_frame: str = Field("odom", description="The sensor's motion is taken from it, if TF connects them")
    tf_timeout: float = Field(0.2, ge=0, le=5, description="Seconds that a cloud waits for late TF")
    publish_tf: bool = Field(False, description="Broadcast `perception_odom` and `perception_sensor`")
    body: dict[str, BodyBox] = Field({}, description="Boxes, by name, whose points are ignored")

    @field_validator("depth_intrinsics")
    @classmethod
    def _check_intrinsics(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if any(values) and not values[0]:
            raise ValueError("it should read [fx, fy, cx, cy], with a focal length above 0")
        return values

    def flat(self) -> dict[str, Any]:
        return flatten(self.model_dump(mode="json"))

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """With dotted keys replaced, and checked."""
        nested: dict[str, Any] = {}
        for key, value in {**self.flat(), **values}.items():
            if key.partition(".")[0] not in ROS_ONLY:
                assign(nested, key, value)
        return checked(Settings, nested)


def load_settings(preset: str = "street", config: Path | str | None = None, overrides: Sequence[str] = ()) -> Settings:
    """The preset, then a parameter file, then `KEY=VALUE` overrides."""
    presets = {path.stem: path for path in config_folder().glob("*.yaml")}
    if preset not in presets:
        raise PointsightError(f"there is no preset '{preset}'; choose from: {', '.join(sorted(presets))}")
    values = _read(presets[preset]) | (_read(Path(config).expanduser()) if config else {})
    for override in overrides:
        key, text = split_override(override)
        # pydantic turns text into numbers and booleans, so a frame named `on` or `1` stays text.
        values |= flatten({key: parse_yaml(text, override) if text.startswith(("[", "{")) else text})
    if (named := values.get("preset", preset)) != preset:
        raise PointsightError(
            f"the settings name the preset '{named}', but '{preset}' is in use: "
            f"choose it with --preset {named}, or preset:={named} in a launch"
        )
    return Settings().updated(values)


def _read(path: Path) -> dict[str, Any]:
    """What a ROS parameter file gives this node. A file of plain `key: value` lines will do too."""
    try:
        content = parse_yaml(path.read_bytes(), path)
    except OSError as error:
        raise PointsightError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(content, dict):
        raise PointsightError(f"{path} should hold `key: value` lines, under `/**:` and `ros__parameters:`")
    nodes: dict[str, dict[str, Any]] = {}
    for key, value in flatten(content).items():
        node, _, name = key.rpartition("ros__parameters.")
        nodes.setdefault(node.replace(".", "/").strip("/"), {})[name] = value
    shared = [node for node in nodes if not node or node.endswith("*")]
    named = [node for node in nodes if node.rpartition("/")[2] == NODE_NAME]
    if len(named) > 1 or (nodes and not shared + named):
        raise PointsightError(f"{path} is for {', '.join(nodes)}: put the settings under `/**:`, or one `{NODE_NAME}:`")
    return {name: value for node in shared + named for name, value in nodes[node].items()}
