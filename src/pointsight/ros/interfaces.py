"""What the node and the player share. Messages cross rclpy as CDR bytes, so one codec serves bags and topics."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from pointsight.io.messages.types import CAMERA_INFO, DETECTIONS_2D, TF
from pointsight.share import config_folder

SMALL_TYPES, SMALL_QUEUE = (TF, CAMERA_INFO, DETECTIONS_2D), 100  # each may be needed, and they can come in bursts


def init_ros(arguments: list[str] | None = None) -> None:
    """Starts rclpy, with room for clouds unless the user has set Fast DDS up. Signals are left to Python."""
    old, new = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
    chosen = any(map(os.environ.get, (old, new, "FASTDDS_BUILTIN_TRANSPORTS")))
    if not chosen and not any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        variable = old if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else new
        os.environ[variable] = str(config_folder() / "large_clouds.xml")
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)


def message_class(type_name: str) -> Any:
    """Raises ImportError or AttributeError if `package/msg/Name` is not installed."""
    module, _, name = type_name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), name)


def reliable(depth: int, *, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    )
