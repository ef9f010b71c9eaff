"""The few scores that sum up a run, for the terminal and the top of the report."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from pointsight.evaluation.tally import Scores

HEADLINES = {  # by group: patterns of keys, each with a title, in which {} is the class, and a unit
    "KITTI AP, moderate": [("kitti/*/3d/moderate/r40", "{} 3D", "%"), ("kitti/car/bev/moderate/r40", "{} BEV", "%")],
    "mAP": [("ap/mean/3d/all", "3D", "%")],
    "AP from above": [("ap/*/bev/all", "{}", "%")],
    "Labels": [("iou/mean", "mean IoU", "%")],
    "HOTA": [("tracks/*/hota", "{}", "%")],
    "Car tracks": [("tracks/car/mota", "MOTA", "%"), ("tracks/car/id_switches", "id switches", "")],
    "Flow": [
        ("flow/moving/share", "error / motion", ""),
        ("flow/static/error", "static error", "m"),
        ("flow/dynamic/iou", "moving IoU", "%"),
    ],
    "Odometry": [("drift/translation", "drift", "%")],
    "Latency": [("latency/p50", "median", "ms"), ("latency/p99", "p99", "ms")],
    "Frames": [("frames/scored", "in all", ""), ("frames/missing", "no result", "")],
}
MOST_CLASSES = 11


class Headline(NamedTuple):
    key: str
    group: str
    title: str
    unit: str


def headlines(scores: Scores) -> list[Headline]:
    return [
        Headline(key, group, title.format(key.split("/")[1]), unit)
        for group, patterns in HEADLINES.items()
        for pattern, title, unit in patterns
        for key in [key for key in scores if fnmatchcase(key, pattern)][:MOST_CLASSES]
    ]


def figure(value: float) -> str:
    return f"{value:.0f}" if value == round(value) else f"{value:.2f}" if abs(value) >= 1 else f"{value:.3f}"
