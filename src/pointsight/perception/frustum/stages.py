"""What happens to a cloud and its 2D detections under the `frustum` preset."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.pose import Pose, invert, make_pose, rotate, transform
from pointsight.geometry.sightings import Sightings
from pointsight.geometry.twist import travel
from pointsight.models.features import relative_intensity
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.ops.ground import heights
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Frame, Result, Scene
from pointsight.perception.frustum.lift import lift
from pointsight.perception.frustum.names import OTHER, Names
from pointsight.perception.frustum.settings import renamings
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.motion.stage import FAINT
from pointsight.perception.points import UsablePoints
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.stages import Stages, Stopwatch
from pointsight.perception.warm_up import made_up_drive

VOXEL = 0.2  # metres, for the odometry that tracks need
FORWARD_FROM_OPTICAL = optical_pose((0, 0, 0), 0)


class FrustumStages(Stages):
    NETWORK = FrustumNetwork

    def __init__(self, settings: PipelineSettings, network: FrustumNetwork, device: str) -> None:
        self.network, self._names = network, Names(network.settings.classes, renamings(settings.classes))
        self.label_names = self._names.labels
        self._leveller, self._motion = Leveller(), Motion(device)

    def __call__(self, frame: Frame, settings: PipelineSettings, clock: Stopwatch) -> Result:
        if frame.sightings is None:
            raise PointsightError("the frustum stages need 2D detections with their camera, and this frame has none")
        if self._motion.since_last(frame) is None:
            self.reset()
        sightings = self._names.worth_lifting(frame.sightings, min(FAINT, settings.min_score))

        cloud = self._motion.deskew(frame)
        usable = UsablePoints(cloud, frame.body, settings.min_range, settings.max_range)
        level_from_sensor = self._level(usable.cloud.xyz, frame.up, sightings.camera)
        xyz = transform(level_from_sensor, usable.cloud.xyz)
        height = heights(xyz)
        clock.lap("level")

        camera = sightings.camera.moved(level_from_sensor @ travel(self._motion._twist(frame), sightings.delay))
        strength = relative_intensity(usable.cloud.intensity, len(xyz))
        boxes = lift(self.network, replace(sightings, camera=camera), xyz, height, strength)
        clock.lap("network")

        tracks, sensor_from_level = None, invert(level_from_sensor)
        if settings.tracks and frame.stamp is not None:
            scene = _scene(level_from_sensor, xyz, height, boxes, usable.cloud.time)
            boxes, tracks = self._motion.follow(frame, scene, settings.min_score)
            tracks = tracks.transformed(sensor_from_level)
            clock.lap("motion")
        else:
            boxes = self._motion.number(frame, boxes, settings.min_score)

        labels = self._labels(usable, xyz, boxes)
        clock.lap("labels")
        return Result(cloud, boxes.transformed(sensor_from_level), labels, tracks=tracks, timings=clock.laps)

    def made_up_frames(self) -> Iterator[Frame]:
        camera = replace(pinhole(640, 480, 300), optical_from_sensor=invert(FORWARD_FROM_OPTICAL))
        rectangles = np.array([(390, 245, 560, 335), (50, 235, 110, 345)], np.float64)
        sightings = Sightings(camera, rectangles, np.array(["car", OTHER]), np.ones(2))
        return (replace(frame, sightings=sightings) for frame in made_up_drive())

    def reset(self) -> None:
        self._leveller.reset()
        self._motion.reset()

    def _level(self, xyz: Floats, up: Floats | None, camera: Camera) -> Pose:
        """Without TF, the top of the image is roughly up, whatever the cloud's own axes are."""
        if up is not None:
            return self._leveller(xyz, up)
        forward_from_sensor = make_pose((FORWARD_FROM_OPTICAL @ camera.optical_from_sensor)[:3, :3])
        return self._leveller(rotate(forward_from_sensor, xyz)) @ forward_from_sensor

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


def _scene(level_from_sensor: Pose, xyz: Floats, height: Floats, boxes: Boxes, time: Floats | None) -> Scene:
    """For odometry, which trusts what is in a box as little as it does a car."""
    voxels = voxelise(xyz, VOXEL)
    boxed = (points_in_boxes(voxels.centroids, boxes.rows, VOXEL) >= 0).astype(np.float32)[:, None]
    return Scene(
        level_from_sensor,
        xyz,
        height,
        voxels.of_point,
        voxels.centroids,
        voxels.mean(height),
        boxed,
        ("car",),
        boxes,
        time,
    )
