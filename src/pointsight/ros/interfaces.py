"""Message classes and QoS. Messages cross to and from rclpy as CDR bytes, so one codec serves bags and topics."""

from importlib import import_module
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

TF_QUEUE = 100


def message_class(type_name: str) -> Any:
    """Raises ImportError or AttributeError if `package/msg/Name` is not installed."""
    module, _, name = type_name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def reliable(depth: int, *, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    )
