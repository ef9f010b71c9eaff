"""Point backbones, one in each file. To add one, put a file here with a `Backbone` and its `BackboneSettings`."""

import operator
from functools import reduce
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from pointsight.models.backbones.base import Backbone, BackboneSettings, Encoding

__all__ = ["AnyBackbone", "Backbone", "BackboneSettings", "Encoding"]


def _by_name(fields: Any) -> Any:
    """The union would do this too, but its errors put the backbone's name in the path of a mistyped field."""
    for kind in BackboneSettings.__subclasses__():
        if isinstance(fields, dict) and fields.get("name") == kind.model_fields["name"].default:
            return kind.model_validate(fields)
    return fields


if TYPE_CHECKING:
    AnyBackbone = BackboneSettings
else:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    _union = reduce(operator.or_, BackboneSettings.__subclasses__())
    AnyBackbone = Annotated[_union, Field(discriminator="name"), BeforeValidator(_by_name)]
