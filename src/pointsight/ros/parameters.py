"""Settings as a node's parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pointsight.errors import PointsightError
from pointsight.runtime.settings import Settings, load_settings

# These and the body's boxes apply from the next frame. The rest are built into a configured pipeline.
LIVE = (
    *("min_score", "min_range", "max_range", "robot_height", "target_frame", "publish_tf", "continuous"),
    *("tf_timeout", "sync_tolerance", "sync_timeout", "label_memory"),
    *("max_grasps", "min_grasp_score", "workspace", "approach_direction", "approach_angle"),
)


class Parameters:
    """The `preset`, then the `config` file, then the node's own parameters."""

    def __init__(self, node: Node, on_change: Callable[[Settings], None]) -> None:
        def fixed(name: str, default: Any) -> Any:
            return node.declare_parameter(name, default, ParameterDescriptor(read_only=True)).value

        preset, config, self.autostart = fixed("preset", "street"), fixed("config", ""), fixed("autostart", True)
        # Undeclared overrides are otherwise ignored, typing errors included, and rclpy has no public view of them.
        given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
        self.settings = load_settings(preset, config).updated(given)
        self.configured = False
        self._on_change = on_change
        for key, value in self.settings.flat().items():
            description = Settings.model_fields[key.partition(".")[0]].description
            descriptor = ParameterDescriptor(description=description, dynamic_typing=True)  # 1 will do for 1.0
            node.declare_parameter(key, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            settings = self.settings.updated({parameter.name: parameter.value for parameter in parameters})
        except PointsightError as error:
            return SetParametersResult(successful=False, reason=str(error))
        built_in = [
            key for key, value in settings if value != getattr(self.settings, key) and key not in (*LIVE, "body")
        ]
        if built_in and self.configured:
            reason = f"{', '.join(built_in)} can change only while the node is unconfigured"
            return SetParametersResult(successful=False, reason=reason)
        self.settings = settings
        self._on_change(settings)
        return SetParametersResult(successful=True)
