"""Per-point classes."""

from dataclasses import dataclass

from pointsight.geometry.arrays import Floats, Ints

NO_LABEL = 65535

STREET_LABELS = (
    *("road", "sidewalk", "terrain", "building", "fence", "vegetation", "pole"),
    *("car", "truck", "pedestrian", "cyclist", "other"),
)
STREET_BOXES = ("car", "truck", "pedestrian", "cyclist")
OFTEN_UNBOXED = ("cyclist",)  # a parked bicycle has this label, and no box

INDOOR_LABELS = (
    *("bed", "books", "ceiling", "chair", "floor", "furniture", "objects"),
    *("picture", "sofa", "table", "tv", "wall", "window"),
)
INDOOR_BOXES = ("bed", "table", "sofa", "chair", "toilet", "desk", "dresser", "night_stand", "bookshelf", "bathtub")
LABEL_OF_BOX = {"desk": "table", "toilet": "objects", "bathtub": "objects"}  # where the two names differ
LABEL_OF_BOX |= dict.fromkeys(("dresser", "night_stand", "bookshelf"), "furniture")


@dataclass(frozen=True)
class Labels:
    """One entry for each point of a cloud."""

    names: tuple[str, ...]
    label: Ints  # (N,) uint16, an index into `names` or NO_LABEL
    confidence: Floats  # (N,) float32, 0–1
    instance: Ints  # (N,) uint32, the point's box, or 0 for none
