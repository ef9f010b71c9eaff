"""What happens to a depth frame under the `tabletop` preset."""

from collections.abc import Iterator

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.enclose import enclose
from pointsight.geometry.pose import invert, transform
from pointsight.models.instances import BACKGROUND, SUPPORT, TABLE_LABELS, InstanceNetwork
from pointsight.ops.relief import ON, RAISED, Relief, survey
from pointsight.perception.frame import Frame, Result
from pointsight.perception.points import solid_points
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch
from pointsight.perception.tabletop.planner import GraspPlanner
from pointsight.perception.tabletop.scene import TableScene
from pointsight.perception.tabletop.separate import Objects, separate
from pointsight.perception.tabletop.support import find_support
from pointsight.perception.tabletop.warm_up import made_up_table

STANDING = 0.02  # m: an object that shows this low reaches down to the support
SLAB = 0.02  # m: the thickness of the support's box, which a camera cannot see


class TabletopStages(Stages):
    NETWORK, HAS_MOTION = InstanceNetwork, False
    label_names = TABLE_LABELS

    def __init__(self, settings: PipelineSettings, network: InstanceNetwork, device: str) -> None:
        self.network, self._plan = network, GraspPlanner(settings, device)

    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result:
        clock.share(settings)
        usable = solid_points(frame.cloud, frame.body, settings.min_range, settings.max_range)
        table_from_sensor = find_support(usable.cloud.xyz, frame.up)
        xyz = transform(table_from_sensor, usable.cloud.xyz)
        relief = survey(xyz)
        clock.lap("support")

        raised = np.flatnonzero(relief.kind == RAISED)
        standing = xyz.take(raised, 0)
        objects = separate(
            self.network, standing, table_from_sensor[:3, 3], settings.min_score, settings.engine, settings.precision
        )
        label, confidence, instance = _for_every_point(objects, relief, raised)
        boxes = _boxes(standing, objects, relief.outline)
        labels = usable.labels_as_given(TABLE_LABELS, label, confidence, instance, boxes.instance)
        clock.lap("objects")

        grasps = self._plan(TableScene(table_from_sensor, xyz, instance), settings, frame.target_from_sensor)
        clock.lap("grasps")
        back = invert(table_from_sensor)
        return Result(frame.cloud, boxes.transformed(back), labels, timings=clock.laps, grasps=grasps.transformed(back))

    def made_up_frames(self) -> Iterator[Frame]:
        yield Frame(made_up_table())


def _for_every_point(objects: Objects, relief: Relief, raised: Ints) -> tuple[Ints, Floats, Ints]:
    label = np.where(relief.kind == ON, np.uint16(SUPPORT), np.uint16(BACKGROUND))
    confidence, instance = np.ones(len(label), np.float32), np.zeros(len(label), np.uint32)
    label[raised], confidence[raised], instance[raised] = objects[:3]
    return label, confidence, instance


def _boxes(xyz: Floats, objects: Objects, outline: Floats) -> Boxes:
    """One round what shows of each object, and last the support's."""
    count = len(objects.score)
    rows = np.array([enclose(xyz.compress(objects.instance == n + 1, 0)) for n in range(count)]).reshape(-1, 7)
    tops, standing = rows[:, 2] + rows[:, 5] / 2, rows[:, 2] - rows[:, 5] / 2 < STANDING
    rows[standing, 2], rows[standing, 5] = tops[standing] / 2, np.abs(tops[standing])
    support = enclose(np.pad(outline, ((0, 0), (0, 1))))
    support[[2, 5]] = -SLAB / 2, SLAB
    names, scores = ["object"] * count + ["support"], np.append(objects.score, 1)
    return Boxes.upright([*rows, support], names, scores, np.append(np.arange(count) + 1, 0))
