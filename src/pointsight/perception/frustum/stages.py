"""What happens to a cloud and its 2D detections under the `frustum` preset."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import BODY_FROM_OPTICAL, pinhole
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.pose import invert, make_pose, transform
from pointsight.geometry.sightings import Sightings
from pointsight.geometry.twist import travel
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.ops.overlap import points_in_boxes
from pointsight.perception.frame import Frame, Result
from pointsight.perception.frustum.lift import lift
from pointsight.perception.frustum.names import OTHER, Names
from pointsight.perception.frustum.sensors import DepthCamera, Lidar
from pointsight.perception.frustum.settings import renamings
from pointsight.perception.motion.stage import FAINT
from pointsight.perception.points import UsablePoints
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch
from pointsight.perception.warm_up import made_up_drive


class FrustumStages(Stages):
    NETWORK = FrustumNetwork

    def __init__(self, settings: PipelineSettings, network: FrustumNetwork, device: str) -> None:
        self.network, self._names = network, Names(network.settings.classes, renamings(settings.classes))
        self.label_names = self._names.labels
        self._lidar, self._depth_camera = Lidar(), DepthCamera()

    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result:
        if frame.sightings is None:
            raise PointsightError("the frustum stages need 2D detections with their camera, and this frame has none")
        sightings = self._names.worth_lifting(frame.sightings, min(FAINT, settings.min_score))
        sensor = self._depth_camera if DepthCamera.beside(sightings.camera) else self._lidar
        if sensor.motion.since_last(frame) is None:
            self.reset()

        cloud = sensor.motion.deskew(frame)
        usable = sensor.usable(cloud, frame.body, settings)
        level_from_sensor = sensor.level(usable.cloud.xyz, frame.up, sightings.camera)
        seen = replace(usable.cloud, xyz=transform(level_from_sensor, usable.cloud.xyz))
        height = sensor.heights(seen.xyz)
        clock.lap("level")

        camera = sightings.camera.moved(level_from_sensor @ travel(sensor.motion.twist(frame), sightings.delay))
        boxes, tracks = lift(self.network, replace(sightings, camera=camera), seen, height), None
        clock.lap("network")

        if settings.tracks and frame.stamp is not None:
            boxes, tracks = sensor.follow(frame, level_from_sensor, seen, height, boxes, settings.min_score)
        else:
            boxes = sensor.motion.number(frame, boxes, settings.min_score)
        clock.lap("motion")

        labels, sensor_from_level = self._labels(usable, seen.xyz, boxes), invert(level_from_sensor)
        boxes, tracks = boxes.transformed(sensor_from_level), tracks and tracks.transformed(sensor_from_level)
        clock.lap("labels")
        return Result(cloud, boxes, labels, tracks=tracks, timings=clock.laps)

    def made_up_frames(self) -> Iterator[Frame]:
        """A drive as a lidar sees it, and then a model of it as a depth camera does."""
        camera, optical_from_lidar = pinhole(640, 480, 300), make_pose(BODY_FROM_OPTICAL.T)
        found = np.array([(390.0, 245, 560, 335), (50, 235, 110, 345)]), np.array(["car", OTHER]), np.ones(2)
        for frame in made_up_drive():
            yield replace(frame, sightings=Sightings(camera.moved(invert(optical_from_lidar)), *found))
        for frame in made_up_drive():
            ahead = transform(optical_from_lidar, frame.cloud.xyz[frame.cloud.xyz[:, 0] > 5][:2000] / 3)
            yield Frame(Cloud(ahead, rows=40), frame.stamp, sightings=Sightings(camera, *found))

    def reset(self) -> None:
        self._lidar.reset()
        self._depth_camera.reset()

    def _labels(self, usable: UsablePoints, xyz: Floats, boxes: Boxes) -> Labels:
        """An object has the points in its box, grown a little, and lifted clear of what it stands on."""
        rows, margin = boxes.rows, np.minimum(0.06 * boxes.size.max(1), 0.12)
        rows[:, 2:5] += margin[:, None] * (0.7, 2, 2)
        rows[:, 5] += 0.5 * margin
        smallest_first = np.argsort(boxes.size.prod(1))  # a cup keeps its points from the table's box
        boxes, owner = boxes[smallest_first], usable.spread(points_in_boxes(xyz, rows[smallest_first]), -1)
        names = self.label_names
        label = np.array([*(names.index(name if name in names else OTHER) for name in boxes.name), NO_LABEL], np.uint16)
        confidence, instance = np.append(boxes.score, 0).astype(np.float32), np.append(boxes.instance, np.uint32(0))
        return Labels(names, label.take(owner), confidence.take(owner), instance.take(owner))
