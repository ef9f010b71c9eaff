"""What a recording's clouds are like, and what is wrong with them."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import is_return
from pointsight.geometry.extent import check_extent
from pointsight.geometry.transforms import JUMP, TransformBuffer
from pointsight.runtime.decoder import Decoder
from pointsight.runtime.feed import jobs
from pointsight.runtime.inbox import Inbox, Job
from pointsight.runtime.inputs import Inputs

CLOCK_GAP = 60 * 10**9  # between a stamp and the bag's time
MOST_FAULTS = 10


@dataclass
class Survey:
    topic: str
    tf: TransformBuffer = field(default_factory=TransformBuffer)
    frames: int = 0  # read
    decoded: int = 0
    usable: int = 0
    frame_id: str = ""
    fields: tuple[str, ...] = ()
    rows: int = 1
    intensity: bool = False
    sweep_seconds: float | None = None  # between the first and last point's time
    points: int = 0  # valid ones, in all usable frames
    steps: Counter[int] = field(default_factory=Counter)  # frames that came each whole millisecond after the last
    faults: Counter[str] = field(default_factory=Counter)  # why frames are not usable
    oddities: Counter[str] = field(default_factory=Counter)  # which a run copes with
    _stamp: int | None = None

    def read(self, inputs: Inputs, most: int) -> None:
        """The first `most` frames, as a run would take them."""
        inbox, decoder = Inbox(inputs.settings, inputs.topics), Decoder(inputs.settings)
        self.tf = inbox.tf
        for job in islice(jobs(inputs, inbox, lambda _, problems: _note(self.oddities, *problems)), most):
            self.frames += 1
            try:
                self._add(job, decoder)
            except PointsightError as error:
                _note(self.faults, str(error))

    def _add(self, job: Job, decoder: Decoder) -> None:
        if job.message is not None:
            self._add_header(job.stamp, job.frame_id, job.arrival)
        if job.problem:
            self.decoded += job.message is not None
            raise PointsightError(job.problem)
        cloud = decoder.cloud(job)
        self.decoded += 1
        if job.view:
            decoder.camera(job.view)
        self.fields, self.rows = tuple(each.name for each in getattr(job.message, "fields", ())), cloud.rows
        self.intensity = cloud.intensity is not None
        self.sweep_seconds = None if cloud.time is None else float(np.ptp(cloud.time))
        if not (valid := int(is_return(cloud.xyz).sum())):
            raise PointsightError("the cloud has no valid point, as from a covered sensor")
        check_extent(cloud.xyz)
        self.usable += 1
        self.points += valid

    def _add_header(self, stamp: int, frame_id: str, time: int) -> None:
        step = None if self._stamp is None else stamp - self._stamp
        if stamp == 0:
            self.oddities["the stamp is zero, so there is no flow or velocity"] += 1
        elif step is None and abs(stamp - time) > CLOCK_GAP:
            self.oddities["the stamps are on another clock than the bag's, so TF may not match them"] += 1
        elif step is not None and step <= 0:
            self.oddities["the stamp repeats or goes back, so flow and tracks start again"] += 1
        elif step is not None and step <= JUMP:
            self.steps[round(step / 1e6)] += 1
        if not frame_id:
            self.oddities["the frame id is empty, so TF is not used"] += 1
        elif step is not None and frame_id != self.frame_id:
            self.oddities["the frame id changes, so flow and tracks start again"] += 1
        self._stamp, self.frame_id = stamp, frame_id


def _note(counts: Counter[str], *texts: str) -> None:
    for text in texts:
        counts[text if text in counts or len(counts) < MOST_FAULTS else "other faults"] += 1
