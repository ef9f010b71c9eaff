"""Settings and recipes as users write them: YAML, dotted keys and `KEY=VALUE`, checked by a pydantic model."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from pointsight.errors import PointsightError

Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Joins blocks of one name, as ROS does. Files get pasted together, and YAML would keep only the last `/**:`."""

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        blocks: dict[str, yaml.MappingNode] = {}
        for place, (key, block) in enumerate(node.value):
            if isinstance(key, yaml.ScalarNode) and isinstance(block, yaml.MappingNode):
                if earlier := blocks.get(key.value):
                    node.value[place] = key, yaml.MappingNode(block.tag, earlier.value + block.value)
                blocks[key.value] = node.value[place][1]
        super().flatten_mapping(node)


def parse_yaml(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        fault = " ".join(str(error).split())
        raise PointsightError(f"{source} is not valid YAML: {_odd_space(error)}{fault}") from None


def _odd_space(error: yaml.YAMLError) -> str:
    """These look like spaces, and the parser may stumble only on the next line."""
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        for number, line in enumerate((mark.buffer or "").splitlines(), 1):
            if number in (mark.line, mark.line + 1) and {"\t", "\xa0"} & set(line.partition("#")[0]):
                return f"line {number} has a tab or a no-break space, so retype its spaces; "
    return ""


def split_override(override: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals:
        raise PointsightError(f"'{override}' should read KEY=VALUE")
    return key, text


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def assign(nested: dict[str, Any], key: str, value: Any) -> None:
    """Sets a dotted key."""
    *groups, name = key.split(".")
    for group in groups:
        if not isinstance(nested.get(group), dict):
            nested[group] = {}
        nested = nested[group]
    nested[name] = value


def checked(model: type[Model], values: Mapping[str, Any], source: object = "") -> Model:
    """Its error names each key at fault, and for one that is mistyped the nearest."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(_describe(each, model) for each in error.errors())
        raise PointsightError(f"{source}: {faults}" if source else faults) from None


def _describe(error: Any, model: type[BaseModel]) -> str:
    *groups, name = list(map(str, error["loc"])) or [""]
    key, fault = ".".join([*groups, name]), error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        parts = schema.get("$defs", {}).values() if groups else [schema]
        nearest = get_close_matches(name, [field for part in parts for field in part.get("properties", ())], 1, 0)
        return f"there is no setting '{key}'; the nearest is '{'.'.join(groups + nearest)}'"
    if error["type"] == "missing":
        return f"the setting {key} is missing"
    if error["input"] is None and key:
        return f"the setting {key} has no value: give it one, or remove its line"
    if error["type"] == "string_type":
        fault = "it should be text, so put it in quotes"
    return f"{key}={error['input']!r}: {fault}" if key else fault
