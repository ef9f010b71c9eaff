"""Point backbones, one in each file. To add one, put a file here with a `Backbone` and its `BackboneSettings`."""

import operator
from functools import reduce
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from pointsight.models.backbones.base import Backbone, BackboneSettings, Encoding

__all__ = ["AnyBackbone", "Backbone", "BackboneSettings", "Encoding"]

if TYPE_CHECKING:
    AnyBackbone = BackboneSettings
else:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    AnyBackbone = Annotated[reduce(operator.or_, BackboneSettings.__subclasses__()), Field(discriminator="name")]
