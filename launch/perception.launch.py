"""The perception node, live or fed from a bag, and RViz if asked for."""

from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "preset": ("street", "The settings to start from"),
    "config": ("", "A parameter file, applied over the preset"),
    "namespace": ("perception", "Of the node and its topics"),
    "autostart": ("true", "Configure and activate at once; false leaves that to a lifecycle manager"),
    "use_sim_time": ("false", "Follow /clock; always so with a bag"),
    "rviz": ("false", "Open RViz on the outputs"),
    "bag": ("", "A recording to play through the node"),
    "rate": ("1.0", "Times the bag's recorded speed; 0 is as fast as possible"),
    "step": ("true", "Hold each of the bag's clouds until the last is answered, so that none is dropped"),
    "loop": ("false", "Play the bag again and again"),
}
SETTINGS = ("points", "weights", "device", "engine", "threads", "target_frame", "min_score")


def start(context):
    def text(name):
        return LaunchConfiguration(name).perform(context)

    def flag(name):
        return evaluate_condition_expression(context, [LaunchConfiguration(name)])

    namespace, bag = "/" + text("namespace").strip("/"), text("bag")
    clock = {"use_sim_time": bool(bag) or flag("use_sim_time")}
    given = [name for name in ("preset", "config", *SETTINGS) if text(name)]
    parameters = {name: ParameterValue(text(name), value_type=str) for name in given} | clock
    parameters["autostart"] = flag("autostart")
    actions = []
    if bag:
        # The player finds the cloud by its type, and publishes it where the node listens.
        topic = text("points") if text("points").startswith("/") else f"{namespace.rstrip('/')}/points"
        parameters["points"] = topic
        play = [f"{get_package_prefix('pointsight')}/lib/pointsight/pointsight", "play", str(Path(bag).expanduser())]
        play += [f"--{name}={text(name)}" for name in ("preset", "config") if text(name)]
        play += [f"--set=points={text('points')}"] if text("points") else []
        play += [f"--to={topic}", f"--rate={text('rate')}", "--wait=inf", "--timeout=30"]
        play += [f"--{name}" for name in ("step", "loop") if flag(name)]
        actions.append(ExecuteProcess(cmd=play, name="play", output="screen", on_exit=stop_on_failure))
    if flag("rviz"):
        parameters["publish_tf"] = True  # the view is fixed to perception_sensor, whatever the sensor's frame is called
        view = ["-d", f"{get_package_share_directory('pointsight')}/config/perception.rviz"]
        actions.append(
            Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=view, parameters=[clock])
        )
    node = {"package": "pointsight", "executable": "perception_node", "name": "pointsight", "namespace": namespace}
    return [Node(**node, parameters=[parameters], output="screen", on_exit=stop_on_failure), *actions]


def stop_on_failure(event, context):
    if event.returncode and not context.is_shutdown:
        return Shutdown(reason=f"{event.process_name} failed")
    return None


def generate_launch_description():
    arguments = ARGUMENTS | dict.fromkeys(SETTINGS, ("", "Overrides the setting of this name"))
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
