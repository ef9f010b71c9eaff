"""Which of a bag's topics hold results. They are told by type and fields, so that any stack's will do."""

from collections.abc import Collection

from pointsight.errors import PointsightError
from pointsight.io.messages.types import DETECTIONS, LABEL_INFO, ODOMETRY, POINT_CLOUD
from pointsight.io.recording import Recording, Topic
from pointsight.io.topics import TRUTH, namespace_of

KINDS = {DETECTIONS: "boxes", ODOMETRY: "pose", LABEL_INFO: "names"}
SCORED = ("boxes", "labels", "flow", "pose")
SHOWN = ("points", "grasps")  # only drawn, so any one of several will do


def result_topics(recording: Recording, chosen: Collection[str] = ()) -> dict[str, str]:
    """The topic of each kind that there is: boxes, labels, flow, pose, names, and plain points and grasps to show.

    Topics under /truth are taken only if the bag has no other boxes, labels or flow, or if they are chosen.
    """
    wanted = {"/" + name.lstrip("/") for name in chosen}
    kinds = {name: kind for name, topic in recording.topics.items() if (kind := _kind(recording, topic))}
    if unknown := sorted(wanted - set(kinds)):
        raise PointsightError(f"{recording.path} has no results on {unknown[0]}; it has {', '.join(kinds) or 'none'}")
    if any(kind in ("boxes", "labels", "flow") and not name.startswith(TRUTH) for name, kind in kinds.items()):
        kinds = {name: kind for name, kind in kinds.items() if name in wanted or not name.startswith(TRUTH)}
    topics: dict[str, str] = {}
    for kind in (*SCORED, "names", *SHOWN):
        fits = [name for name in kinds if kinds[name] == kind]
        namespaces = {namespace_of(name) for name in (*wanted, *topics.values())}
        fits = [name for name in fits if name in wanted] or [n for n in fits if namespace_of(n) in namespaces] or fits
        if len(fits) > 1 and kind not in SHOWN:
            raise PointsightError(f"{recording.path} has {kind} on {', '.join(fits)}; choose one with --topic")
        if fits:
            topics[kind] = fits[0]
    if not topics.keys() & SCORED:
        raise PointsightError(
            f"{recording.path} has no detections, labels, flow or odometry, only {', '.join(recording.topics)}. "
            "Make results from it with `pointsight run`"
        )
    return topics


def _kind(recording: Recording, topic: Topic) -> str | None:
    if topic.count == 0:
        return None
    if topic.name.endswith("/grasps"):
        return "grasps" if topic.type == DETECTIONS else None
    if topic.type != POINT_CLOUD:
        return KINDS.get(topic.type)
    if (cloud := recording.first(topic.name)) is None:
        return None
    fields = {field.name for field in cloud.fields}
    if "length" in fields:  # one point for each track
        return None
    return "flow" if {"vx", "vy", "vz"} <= fields else "labels" if "label" in fields else "points"
