"""Frames wait here for what goes with them. Times are in nanoseconds: a bag's log times, or a live node's clock."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pointsight.errors import PointsightError
from pointsight.geometry.pose import Pose
from pointsight.geometry.transforms import JUMP, TransformBuffer, TransformError
from pointsight.io.messages.poses import decode_tf
from pointsight.io.messages.types import Msg, frame_of, stamp_of
from pointsight.runtime.history import History
from pointsight.runtime.inputs import SENSORS, is_rectified
from pointsight.runtime.placement import Placement, is_late, place, place_camera
from pointsight.runtime.settings import Settings

MOST_WAITING = 100  # frames, however long the timeouts are
LAST_STAMP = 2**31 * 10**9  # which too many nanoseconds can pass
KEPT = {"depth_info": 32, "camera_info": 256, "detections_2d": 256, "image": 32}  # messages


@dataclass(frozen=True)
class Calibration:
    topic: str
    message: Msg
    rectified: bool


@dataclass(frozen=True)
class View:
    """The 2D detections or the image nearest in time to a cloud."""

    topic: str
    message: Msg
    calibration: Calibration
    optical_from_sensor: Pose
    delay: float  # as in `Sightings`


@dataclass
class Job:
    """A cloud or depth image with all that goes with it, or the reason why it cannot be answered."""

    arrival: int
    role: str = "points"
    topic: str = ""
    message: Msg = None
    stamp: int = 0
    frame_id: str = ""
    placement: Placement | None = None
    calibration: Calibration | None = None  # of a depth image
    view: View | None = None
    problem: str = ""
    skipped: bool = False  # the problem is only that a slower camera or detector has nothing for this frame


class Inbox:
    def __init__(self, settings: Settings, topics: Mapping[str, str] | None = None) -> None:
        self.settings, self.topics = settings, topics or {}  # by role
        self.tf = TransformBuffer()
        self._histories = {role: History(length) for role, length in KEPT.items()}
        self._waiting: deque[Job] = deque()
        self._received = 0
        self._last_stamp = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def add_tf(self, decode: Callable[[], Msg], *, static: bool) -> list[str]:
        """Keeps the sound transforms of a TF message, and says what is wrong with the rest."""
        try:
            transforms = decode_tf(decode())
        except PointsightError as error:
            return [str(error)]
        problems = []
        for stamp, parent, child, pose in transforms:
            try:
                self.tf.add(parent, child, stamp, pose, static=static)
            except TransformError as error:
                problems.append(str(error))
        return problems

    def add(self, role: str, decode: Callable[[], Msg], now: int) -> None:
        try:
            message = decode()
            if stamp_of(message) >= LAST_STAMP:
                raise PointsightError(f"{self._name(role)}: the stamp is past the last that ROS can hold")
        except PointsightError as error:
            if role in SENSORS:
                self._waiting.append(Job(now, problem=str(error)))
            else:
                self._histories[role].fault = str(error)
            return
        if role not in SENSORS:
            self._histories[role].add(message)
            return
        job = Job(now, role, self.topics.get(role, role), message, stamp_of(message), frame_of(message))
        if 0 < job.stamp < self._last_stamp - JUMP:
            self.tf.rewind(job.stamp)
            self._histories[self._seen].rewind(job.stamp)
        self._last_stamp = job.stamp
        self._received += 1
        self._waiting.append(job)

    def drop_ready(self, now: int) -> int:
        """Makes way for a newer frame, and says how many went.

        Those that wait for TF stay, or late TF drops all. So does the last with detections, which the next may lack.
        """
        before, spared = len(self._waiting), list[Job]()
        while self._is_ready(now):
            job = self._waiting.popleft()
            spared = [job] if self._is_seen(job) and len(self._waiting) < MOST_WAITING else spared
        self._waiting.extendleft(spared)
        return before - len(self._waiting)

    def clear(self) -> None:
        self._waiting.clear()

    def take(self, now: float) -> Job | None:
        """The oldest frame, once what it needs has come or it has waited long enough."""
        if not self._is_ready(now):
            return None
        job = self._waiting.popleft()
        if not job.problem:
            try:
                job.calibration = self._calibration("depth_info", job) if self._needs_info(job) else None
                job.view = self._view(job) if self.settings.stages == "frustum" else None
                job.placement = place(self.tf, self.settings, job.frame_id, job.stamp)
            except PointsightError as error:
                job.problem = str(error)
        return job

    def awaited(self, now: float) -> str:
        """The role that the oldest frame is waiting for, or "TF", or nothing."""
        if not self._waiting:
            return ""
        job, settings = self._waiting[0], self.settings
        waited, optical = (now - job.arrival) / 1e9, ""
        if job.problem or len(self._waiting) > MOST_WAITING:
            return ""
        if settings.stages == "frustum":
            history = self._histories[self._seen]
            if waited <= settings.sync_timeout and not history.is_settled(job.stamp, settings.sync_tolerance * 1e9):
                return self._seen
            optical = self._optical_frame(job) if self._is_seen(job) else ""
        if waited > settings.tf_timeout:
            return ""
        for role, needed in (("depth_info", self._needs_info(job)), ("camera_info", self._is_seen(job))):
            if needed and self._histories[role].nearest(job.stamp) is None:
                return role
        late = is_late(self.tf, settings, job.frame_id, job.stamp, starting=self._received == 1, optical=optical)
        return "TF" if late else ""

    @property
    def _seen(self) -> str:
        return "image" if "image" in self.topics and "detections_2d" not in self.topics else "detections_2d"

    def _name(self, role: str) -> str:
        return self.topics.get(role, role)

    def _is_ready(self, now: float) -> bool:
        return bool(self._waiting) and not self.awaited(now)

    def _needs_info(self, job: Job) -> bool:
        return job.role == "depth" and not any(self.settings.depth_intrinsics)

    def _is_seen(self, job: Job) -> bool:
        seen = self._histories[self._seen].nearest(job.stamp)
        return seen is not None and abs(stamp_of(seen) - job.stamp) <= self.settings.sync_tolerance * 1e9

    def _nearest(self, role: str, stamp: int, what: str) -> Msg:
        history = self._histories[role]
        if (message := history.nearest(stamp)) is None:
            raise PointsightError(history.fault or f"{what}: nothing has come on {self._name(role)}")
        return message

    def _calibration(self, role: str, job: Job) -> Calibration:
        message = self._nearest(role, job.stamp, f"there is no CameraInfo for the frames on {job.topic}")
        return Calibration(self._name(role), message, is_rectified(self.settings, self.topics, role))

    def _optical_frame(self, job: Job) -> str:
        """Some detectors leave their frame empty, so the CameraInfo's comes first."""
        messages = (self._histories[role].nearest(job.stamp) for role in ("camera_info", self._seen))
        return next((frame_of(each) for each in messages if each is not None and frame_of(each)), job.frame_id)

    def _view(self, job: Job) -> View:
        history, topic = self._histories[self._seen], self._name(self._seen)
        message = self._nearest(self._seen, job.stamp, "there are no 2D detections")
        if not self._is_seen(job):
            off = (stamp_of(message) - job.stamp) / 1e9
            alive = history.is_settled(job.stamp, 0) or -off <= self.settings.sync_timeout
            job.skipped = alive and not history.fault
            raise PointsightError(
                history.fault or f"the nearest stamp on {topic} is {off:+.3f} s from the frame's, past `sync_tolerance`"
            )
        calibration, optical = self._calibration("camera_info", job), self._optical_frame(job)
        pose, delay = place_camera(self.tf, self.settings, job.frame_id, job.stamp, optical, stamp_of(message))
        return View(topic, message, calibration, pose, delay)
