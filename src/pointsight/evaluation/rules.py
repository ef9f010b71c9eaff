"""What is scored, and under which names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import inf

from pointsight.errors import PointsightError
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS
from pointsight.io.datasets.names import street_labels

IGNORE = "ignore"  # truth of this class is neither wanted nor wrong
IGNORED = ("tram", "misc", "person_sitting", "unlabelled", "unlabeled")
VEHICLES = ("car", "van", "truck", "bus", "vehicle")


@dataclass(frozen=True)
class Rules:
    names: Mapping[str, str] = field(default_factory=dict)  # lower case; renames classes of both results and truth
    max_range: float = inf  # metres; farther boxes are not scored by plain AP or as tracks
    min_points: int = 0  # nor are true boxes that hold fewer points

    def rename(self, name: str) -> str:
        name = name.lower()
        return self.names.get(name) or _usual_name(name)


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    names = {}
    for pair in pairs:
        old, _, new = (part.strip().lower() for part in pair.rpartition("="))
        if not old or not new:
            raise PointsightError(f"--map {pair!r} should read like person=pedestrian, or bollard={IGNORE}")
        names[old] = new
    return names


def least_iou(name: str) -> float:
    """The IoU from which a box has found its object."""
    return 0.5 if name in VEHICLES else 0.25


@cache
def _usual_name(name: str) -> str:
    label = street_labels([name])[0]
    return IGNORE if name in IGNORED else STREET_LABELS[label] if label != NO_LABEL else name
