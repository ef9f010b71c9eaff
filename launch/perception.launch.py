"""The perception node, live or fed from a bag, and RViz if asked for."""

from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.events.process import ProcessExited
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
SETTINGS = ("weights", "device", "engine", "threads", "target_frame", "min_score", "detector", "continuous")
TOPICS = {  # each setting, and the node's own name for that topic, which will do as the argument too
    "points": "points",
    "depth": "depth/image",
    "depth_info": "depth/camera_info",
    "image": "image",
    "camera_info": "camera_info",
    "detections_2d": "detections_2d",
}
DETECTOR_PATIENCE = 120.0  # seconds that a cloud played in step waits, for a 2D detector that has yet to load


def start(context: LaunchContext) -> list[Action]:
    def text(name: str) -> str:
        return LaunchConfiguration(name).perform(context)

    def flag(name: str) -> bool:
        return evaluate_condition_expression(context, [LaunchConfiguration(name)])

    namespace, bag = "/" + text("namespace").strip("/"), text("bag")
    clock = {"use_sim_time": bool(bag) or flag("use_sim_time")}
    given = {name: text(name) for name in ("preset", "config", *SETTINGS) if text(name)}
    topics = {name: text(name) or text(alias) for name, alias in TOPICS.items() if text(name) or text(alias)}
    if bag:  # these name the bag's topics, which are absolute
        topics = {name: "/" + topic.lstrip("/") for name, topic in topics.items()}
    parameters = {name: ParameterValue(value, value_type=str) for name, value in (given | topics).items()} | clock
    parameters["autostart"] = flag("autostart")
    detects = text("preset") == "frustum" and (
        "image" in topics or "detector" in given or (bag and "detections_2d" not in topics)
    )
    actions = []
    if bag:
        # The player finds the inputs by their types, and publishes them where the node listens.
        play = [f"{get_package_prefix('pointsight')}/lib/pointsight/pointsight", "play", str(Path(bag).expanduser())]
        play += [f"--{name}={given[name]}" for name in ("preset", "config") if name in given]
        play += [f"--set={name}={topic}" for name, topic in topics.items()]
        play += [f"--into={namespace}", f"--rate={text('rate')}", "--wait=inf"]
        play += [f"--timeout={30 + DETECTOR_PATIENCE * bool(detects)}"]
        play += [f"--{name}" for name in ("step", "loop") if flag(name)]
        actions.append(ExecuteProcess(cmd=play, name="play", output="screen", on_exit=stop_on_failure))
    if flag("rviz"):
        parameters["publish_tf"] = True  # the view is fixed to perception_sensor, whatever the sensor's frame is called
        folder = Path(get_package_share_directory("pointsight"), "config")
        view = next(path for path in (folder / f"{text('preset')}.rviz", folder / "perception.rviz") if path.exists())
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", str(view)],
                parameters=[clock],
            )
        )
    if detects and bag and flag("step"):
        parameters["sync_timeout"] = DETECTOR_PATIENCE
    nodes = {"perception_node": "pointsight"} | ({"detector_node": "detector"} if detects else {})
    common = {"namespace": namespace, "parameters": [parameters], "output": "screen", "on_exit": stop_on_failure}
    return [
        *(Node(package="pointsight", executable=file, name=name, **common) for file, name in nodes.items()),
        *actions,
    ]


def stop_on_failure(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    if event.returncode and not context.is_shutdown:
        return Shutdown(reason=f"{event.process_name} failed")
    return None


def generate_launch_description() -> LaunchDescription:
    arguments = ARGUMENTS | dict.fromkeys(SETTINGS, ("", "Overrides the setting of this name"))
    arguments |= dict.fromkeys([*TOPICS, *TOPICS.values()], ("", "The topic of this input"))
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
