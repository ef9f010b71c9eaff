"""The tasks that a recipe can name, and reading a recipe."""

from collections.abc import Sequence
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.text import reading
from pointsight.io.values import assign, checked, parse_yaml, split_override
from pointsight.share import config_folder
from pointsight.training.flow import FlowTask
from pointsight.training.frustum.task import FrustumTask
from pointsight.training.grasps.task import GraspTask
from pointsight.training.indoor.task import IndoorTask
from pointsight.training.pointnets.scenes import SceneTask
from pointsight.training.pointnets.shapes import ClassificationTask, PartTask
from pointsight.training.recipe import Recipe
from pointsight.training.street.task import StreetTask
from pointsight.training.tabletop.task import InstanceTask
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
        values = parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict) or str(values.get("task")) not in TASKS:
        raise PointsightError(f"{path} needs a line `task:` with one of: {', '.join(TASKS)}")
    if data_root is not None:
        values["data_root"] = data_root
    for override in overrides:
        key, text = split_override(override)
        assign(values, key, parse_yaml(text, f"'{override}'"))
    kind = TASKS[values["task"]]
    return kind, checked(kind.RECIPE, values, path)
