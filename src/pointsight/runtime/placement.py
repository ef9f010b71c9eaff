"""What TF says about a sensor at the time of one cloud."""

from contextlib import suppress
from dataclasses import dataclass

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import Pose
from pointsight.geometry.transforms import JUMP, TransformBuffer, TransformError
from pointsight.runtime.settings import Settings


@dataclass(frozen=True)
class Placement:
    up: Floats | None
    odom_from_sensor: Pose | None
    body: Boxes | None  # in the sensor's frame
    frame_id: str  # of the outputs
    target_from_sensor: Pose | None
    warnings: list[str]


def place(tf: TransformBuffer, settings: Settings, sensor: str, stamp: int) -> Placement:
    """The pipeline can do without the base and odom frames, but the target frame and the body's must be known."""
    time = stamp or None  # to TF, zero means the latest
    warnings = []

    def from_sensor(frame: str, instead: str) -> Pose | None:
        try:
            return tf.lookup(frame, sensor, time) if frame and tf.connects(frame, sensor) else None
        except TransformError as error:
            warnings.append(f"{error}; {instead}")
            return None

    base = from_sensor(settings.base_frame, "up is found without it")
    # A static odom frame is a placeholder, and would pass the robot's own motion off as the world's.
    moving = time is not None and tf.newest(settings.odom_frame, sensor) is not None
    odom = from_sensor(settings.odom_frame, "motion comes from the scans") if moving else None
    upright = odom if base is None else base
    body = [
        Boxes.upright([*box.centre, *box.size, 0], name).transformed(tf.lookup(sensor, box.frame or sensor, time))
        for name, box in settings.body.items()
    ]
    return Placement(
        up=None if upright is None else upright[2, :3],
        odom_from_sensor=odom,
        body=Boxes.join(body) if body else None,
        frame_id=settings.target_frame.lstrip("/") or sensor,
        target_from_sensor=tf.lookup(settings.target_frame, sensor, time) if settings.target_frame else None,
        warnings=warnings,
    )


def place_camera(
    tf: TransformBuffer, settings: Settings, sensor: str, stamp: int, optical: str, taken: int
) -> tuple[Pose, float]:
    """`optical_from_sensor` for an image and a cloud of two times, and the seconds that TF could not allow for."""
    odom = settings.odom_frame
    if stamp and taken and stamp != taken and tf.newest(odom, sensor) is not None:
        with suppress(TransformError):
            return tf.lookup(optical, odom, taken) @ tf.lookup(odom, sensor, stamp), 0.0
    return tf.lookup(optical, sensor, stamp or None), (taken - stamp) / 1e9


def is_late(
    tf: TransformBuffer, settings: Settings, sensor: str, stamp: int, *, starting: bool, optical: str = ""
) -> bool:
    """Whether waiting may bring a transform that `place` would use. When `starting`, any may still be on its way."""
    needed = {settings.target_frame, optical, *(box.frame for box in settings.body.values())}
    for frame in {*needed, settings.base_frame, settings.odom_frame} - {""}:
        if not tf.connects(frame, sensor) and (starting or frame in needed):
            return True
        newest = tf.newest(frame, sensor)
        if newest is not None and 0 < stamp - newest <= JUMP:  # further behind, it has stopped
            return True
    return False
