"""The tasks that a recipe can name, and reading a recipe."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from pointsight.errors import PointsightError
from pointsight.io.text import reading
from pointsight.share import config_folder
from pointsight.training.flow import FlowTask
from pointsight.training.frustum.task import FrustumTask
from pointsight.training.grasps.task import GraspTask
from pointsight.training.indoor.task import IndoorTask
from pointsight.training.instances import InstanceTask
from pointsight.training.pointnets.scenes import SceneTask
from pointsight.training.pointnets.shapes import ClassificationTask, PartTask
from pointsight.training.recipe import Recipe
from pointsight.training.street.task import StreetTask
from pointsight.training.task import Task

TASKS: dict[str, type[Task]] = {
    "street": StreetTask,
    "indoor": IndoorTask,
    "tabletop": InstanceTask,
    "grasps": GraspTask,
    "frustum": FrustumTask,
    "flownet3d": FlowTask,
    "classification": ClassificationTask,
    "part_segmentation": PartTask,
    "scene_segmentation": SceneTask,
}


def load_recipe(name: str, overrides: Sequence[str] = (), data_root: Path | None = None) -> tuple[type[Task], Recipe]:
    """A shipped recipe by name or a YAML file, then `KEY=VALUE` overrides, whose keys may be dotted."""
    shipped = {path.stem: path for path in sorted((config_folder() / "recipes").glob("*.yaml"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise PointsightError(f"the recipe '{name}' is neither a file nor one of those shipped: {', '.join(shipped)}")
    with reading(path):
        values = yaml.safe_load(path.read_bytes())
    if not isinstance(values, dict) or str(values.get("task")) not in TASKS:
        raise PointsightError(f"{path} needs a line `task:` with one of: {', '.join(TASKS)}")
    if data_root is not None:
        values["data_root"] = data_root
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise PointsightError(f"'{override}' should read KEY=VALUE")
        *groups, last = key.split(".")
        with reading(f"'{override}'"):
            level = values
            for group in groups:
                level = level.setdefault(group, {})
            level[last] = yaml.safe_load(text)
    kind = TASKS[values["task"]]
    try:
        return kind, kind.RECIPE.model_validate(values)
    except ValidationError as error:
        raise PointsightError(
            f"{path}: " + "; ".join(_describe(each, kind.RECIPE) for each in error.errors())
        ) from None


def _describe(error: Any, recipe: type[Recipe]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "string_type":
        return f"{key}={error['input']!r} should be text: put it in quotes"
    if error["type"] != "extra_forbidden":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}"
    schema = recipe.model_json_schema()
    valid = [name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())]
    return f"there is no field '{key}'; the nearest is '{get_close_matches(str(error['loc'][-1]), valid, 1, 0)[0]}'"
