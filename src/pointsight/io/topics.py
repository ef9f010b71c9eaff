"""Which topic to read."""

from collections.abc import Mapping, Sequence

from pointsight.errors import PointsightError
from pointsight.io.messages.types import COMPRESSED_IMAGE, IMAGE, LABEL_INFO, POINT_CLOUD

OUTPUT_CLOUDS = ("labels", "obstacles", "flow", "tracks")
TRUTH = "/truth/"
LISTED = 12  # topics in one message


def namespace_of(topic: str) -> str:
    return topic.rpartition("/")[0]


def is_ours(namespace: str, topics: Mapping[str, str]) -> bool:
    """Whether a pointsight node answered there, which its `label_info` tells."""
    named = namespace == "/perception" or topics.get(f"{namespace}/label_info") == LABEL_INFO
    return named and f"{namespace}/" != TRUTH


def is_output(name: str, topics: Mapping[str, str]) -> bool:
    """Whether a cloud is truth, or a pointsight node's answer."""
    namespace, _, last = name.rpartition("/")
    return name.startswith(TRUTH) or (last in OUTPUT_CLOUDS and is_ours(namespace, topics))


def input_clouds(topics: Mapping[str, str]) -> list[str]:
    return sorted(name for name, kind in topics.items() if kind == POINT_CLOUD and not is_output(name, topics))


def choose_points(topics: Mapping[str, str], wanted: str = "") -> str:
    """The input cloud among topics' types by name: the one that is wanted, or the only one."""
    clouds = input_clouds(topics)
    if wanted:
        name = "/" + wanted.lstrip("/")
        if topics.get(name) == POINT_CLOUD:
            return name
        fault = f"is a {topics[name]}, not a PointCloud2" if name in topics else "is not among the topics"
        advice = f"Set `points` to {' or '.join(clouds)}" if clouds else why_no_cloud(topics)
        raise PointsightError(f"the setting `points` names {name}, which {fault}. {advice}")
    if len(clouds) > 1:
        raise PointsightError(
            f"several topics hold point clouds: {', '.join(clouds)}. "
            f"Choose with the setting `points`, as in --set points={clouds[0]}"
        )
    if not clouds:
        raise PointsightError(f"there is no input cloud (sensor_msgs/PointCloud2). {why_no_cloud(topics)}")
    return clouds[0]


def why_no_cloud(topics: Mapping[str, str]) -> str:
    held = [f"{name} ({kind.replace('/msg/', '/')})" for name, kind in sorted(topics.items())]
    listing = f"The topics are {first_few(held)}" if held else "There are no topics"
    advice = (_advise(name, kind, topics) for name, kind in sorted(topics.items()))
    return ". ".join([*[text for text in advice if text][:1], listing])


def first_few(topics: Sequence[str]) -> str:
    return ", ".join(topics[:LISTED]) + f" and {len(topics) - LISTED} more" * (len(topics) > LISTED)


def _advise(name: str, kind: str, topics: Mapping[str, str]) -> str:
    if "livox" in kind and kind.endswith("/CustomMsg"):
        return f"{name} is in Livox's own format: set the driver's xfer_format to 0, so that it publishes PointCloud2"
    if "packet" in f"{name} {kind}".lower() or kind.endswith(("/VelodyneScan", "/PandarScan", "/UdpFrame")):
        return f"{name} holds raw lidar packets: play them through the lidar's driver, and record its PointCloud2"
    if kind in (IMAGE, COMPRESSED_IMAGE) and "depth" in name.lower():
        return f"There are only depth images, such as {name}: use the `indoor` or `tabletop` preset"
    if kind.endswith("/LaserScan"):
        return f"{name} is a 2D laser scan, and a 3D lidar is needed"
    if kind.endswith("/CompressedPointCloud2"):
        return f"{name} is compressed: republish it as PointCloud2 with point_cloud_transport"
    if kind == POINT_CLOUD and is_output(name, topics) and not name.startswith(TRUTH):
        return "These are pointsight's results: give the recording that they were made from"
    return ""
