"""The class names of common data sets (KITTI, Lyft, Argoverse, SUSTechPOINTS, nuScenes) as the street preset's."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pointsight.geometry.labels import NO_LABEL, STREET_LABELS

SYNONYMS = {
    "car": "van regular_vehicle vehicle_car suv police_car",
    "truck": "bus box_truck truck_cab large_vehicle school_bus articulated_bus vehicular_trailer trailer "
    "construction_vehicle vehicle_truck vehicle_trailer vehicle_construction vehicle_bus_rigid vehicle_bus_bendy",
    "pedestrian": "person person_sitting child official_signaler human_pedestrian_adult human_pedestrian_child "
    "human_pedestrian_construction_worker human_pedestrian_police_officer",
    "cyclist": "bicycle bicyclist motorcycle motorcyclist motor rider bicycle_rider bicyclerider motorcyclerider "
    "scooterrider wheeled_rider two_wheeler vehicle_bicycle vehicle_motorcycle",
    "road": "driveable_surface",
}
STREET_NAME = {name: name for name in STREET_LABELS} | {
    synonym: name for name, synonyms in SYNONYMS.items() for synonym in synonyms.split()
}


def street_labels(names: Iterable[str]) -> NDArray[np.uint16]:
    """Each name as an index into STREET_LABELS, or NO_LABEL."""
    return np.array([STREET_LABELS.index(name) if name else NO_LABEL for name in map(_street_name, names)], np.uint16)


def _street_name(name: str) -> str:
    return STREET_NAME.get(re.sub(r"[ .-]", "_", name.lower()), "")
