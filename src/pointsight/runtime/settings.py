"""Every setting, and how presets, files and overrides combine. Nested keys are dotted, as ROS parameters are."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from pointsight.errors import PointsightError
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
    points: str = Field("", description="The input topic. Empty: a recording's only cloud, or the node's `points`")
    target_frame: str = Field("", description="The frame of the outputs. Empty: the input's")
    base_frame: str = Field("base_link", description="Its z is up, if TF connects it to the sensor")
    odom_frame: str = Field("odom", description="The sensor's motion is taken from it, if TF connects them")
    tf_timeout: float = Field(0.2, ge=0, le=5, description="Seconds that a cloud waits for late TF")
    publish_tf: bool = Field(False, description="Broadcast `perception_odom` and `perception_sensor`")
    body: dict[str, BodyBox] = Field({}, description="Boxes, by name, whose points are ignored")

    def flat(self) -> dict[str, Any]:
        return _flatten(self.model_dump(mode="json"))

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """With dotted keys replaced, and checked."""
        nested: dict[str, Any] = {}
        for key, value in {**self.flat(), **values}.items():
            *groups, name = key.split(".")
            if [*groups, name][0] not in ROS_ONLY:
                _check_key(key)
                level = nested
                for group in groups:
                    level = level.setdefault(group, {})
                level[name] = value
        try:
            return Settings(**nested)
        except ValidationError as error:
            raise PointsightError("; ".join(map(_describe, error.errors()))) from None


def load_settings(preset: str = "street", config: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """The preset, then a parameter file, then `KEY=VALUE` overrides."""
    presets = {path.stem: path for path in config_folder().glob("*.yaml")}
    if preset not in presets:
        raise PointsightError(f"there is no preset '{preset}'; choose from: {', '.join(sorted(presets))}")
    values = _read(presets[preset]) | (_read(config) if config else {})
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals:
            raise PointsightError(f"'{override}' should read KEY=VALUE")
        # pydantic turns text into numbers and booleans, so a frame named `on` or `1` stays text.
        values |= _flatten({key: _parse(text, override) if text.startswith(("[", "{")) else text})
    return Settings().updated(values)


def _read(path: Path) -> dict[str, Any]:
    """What a ROS parameter file gives this node. A file of plain `key: value` lines will do too."""
    try:
        content = _parse(path.read_bytes(), str(path))
    except OSError as error:
        raise PointsightError(f"cannot read {path}: {error.strerror}") from None
    if not isinstance(content, dict):
        raise PointsightError(f"{path} should hold `key: value` lines, under `/**:` and `ros__parameters:`")
    nodes: dict[str, dict[str, Any]] = {}
    for key, value in _flatten(content).items():
        node, _, name = key.rpartition("ros__parameters.")
        nodes.setdefault(node.replace(".", "/").strip("/"), {})[name] = value
    shared = [node for node in nodes if not node or node.endswith("*")]
    named = [node for node in nodes if node.rpartition("/")[2] == NODE_NAME]
    if len(named) > 1 or (nodes and not shared + named):
        raise PointsightError(f"{path} is for {', '.join(nodes)}: put the settings under `/**:`, or one `{NODE_NAME}:`")
    return {name: value for node in shared + named for name, value in nodes[node].items()}


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PointsightError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def _flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _check_key(key: str) -> None:
    part = key.split(".")[1] if "." in key else "NAME"
    valid = [name for name in Settings.model_fields if name != "body"]
    valid += [f"body.{part}.{name}" for name in BodyBox.model_fields]
    if key not in valid:
        raise PointsightError(f"there is no setting '{key}'; the nearest is '{get_close_matches(key, valid, 1, 0)[0]}'")


def _describe(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"the setting {key} is missing"
    return f"{key}={error['input']!r}: {error['msg']}" if key else error["msg"].removeprefix("Value error, ")
