"""Scores one recording, frame by frame."""

from dataclasses import dataclass, replace

from pointsight.evaluation.detection import Mistakes, box_scores, tally_boxes
from pointsight.evaluation.drift import Drift, drift_scores
from pointsight.evaluation.flow import flow_scores, scored_points, tally_flow
from pointsight.evaluation.kitti import as_kitti, kitti_ap, tally_kitti
from pointsight.evaluation.latency import latency_scores
from pointsight.evaluation.objects import pair_boxes
from pointsight.evaluation.rules import IGNORE, Rules
from pointsight.evaluation.segmentation import label_scores, tally_labels
from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.evaluation.tracking import Tracking, track_scores
from pointsight.evaluation.upright import standing
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import Pose
from pointsight.geometry.scan import Scan
from pointsight.io.datasets import DatasetScan
from pointsight.io.datasets.dataset import SECOND
from pointsight.io.kitti_labels import KittiObjects

LONGEST_GAP = 5 * SECOND  # within a drive, whose truth may be only its key frames
# Each is scored if the results hold that kind of output on any frame. Frames without it then count as missed.
METRICS = (
    ("boxes", kitti_ap),
    ("boxes", box_scores),
    ("labels", label_scores),
    ("flow", flow_scores),
    ("ids", track_scores),
    ("pose", drift_scores),
)


@dataclass(frozen=True)
class Verdict:
    """What is wrong in one frame. None where the truth does not say."""

    boxes: Mistakes | None = None
    labels: float | None = None  # the share of points
    flow: float | None = None  # metres, on moving points


class Scorer:
    def __init__(self, rules: Rules | None = None) -> None:
        self._rules, self._tally = rules or Rules(), Tally()
        self._period_start = self._stamp = -(2**63)
        self._tracking: dict[str, Tracking] = {}
        self._drift = Drift()

    def add(
        self,
        truth: Scan,
        boxes: Boxes | None = None,
        labels: Labels | None = None,
        flow: Flow | None = None,
        pose: Pose | None = None,
        kitti: KittiObjects | None = None,
    ) -> Verdict:
        """Results are in the truth's frame and for its points. `kitti` is the result file behind `boxes`, if any."""
        step, self._stamp = truth.stamp - self._stamp, truth.stamp
        follows = 0 < step <= LONGEST_GAP
        if not follows:
            self._end_drive(self._tally)
            self._tracking, self._drift = {}, Drift()
        if not follows or truth.stamp - self._period_start >= SECOND:
            self._tally.periods, self._period_start = self._tally.periods + 1, truth.stamp
        given = {"boxes": boxes, "labels": labels, "flow": flow, "pose": pose}
        for kind in (kind for kind, output in given.items() if output is not None):
            self._tally.add(("given", kind), 1)
        self._tally.add(("frames",), [1, all(output is None for output in given.values())])

        mistakes = wrong_labels = flow_error = None
        if truth.boxes is not None:
            mistakes = self._add_boxes(truth, Boxes.upright() if boxes is None else boxes, kitti, follows)
        if truth.labels is not None:
            wrong_labels = tally_labels(self._tally, self._renamed(truth.labels), labels and self._renamed(labels))
        if truth.flow is not None and follows:  # nothing can know the flow of a drive's first frame
            scored = scored_points(truth.cloud, truth.flow, truth.labels)
            flow_error = tally_flow(self._tally, truth.flow, flow, scored)
        if truth.world_from_sensor is not None:
            self._drift.add(self._tally, truth.world_from_sensor, pose)
        return Verdict(mistakes, wrong_labels, flow_error)

    def tally(self) -> Tally:
        tally = Tally.merged([self._tally])
        self._end_drive(tally)
        return tally

    def scores(self) -> Scores:
        return all_scores(Sample(self.tally()))

    def _add_boxes(self, truth: Scan, boxes: Boxes, result: KittiObjects | None, follows: bool) -> Mistakes:
        truth, boxes = standing(truth, boxes)
        table = truth.kitti if isinstance(truth, DatasetScan) else None
        if result is None and truth.camera is not None:
            result = as_kitti(boxes, truth.camera, self._rules)
        if table is not None:
            tally_kitti(self._tally, table, table[:0] if result is None else result)
        pairs = pair_boxes(truth, boxes, None if result is None else result.rect, self._rules, table is not None)
        if pairs.truth.instance.any() or (follows and not len(pairs.truth.instance)):
            for name in sorted({*pairs.truth.name.tolist(), *pairs.result.name.tolist()} - {IGNORE}):
                self._tracking.setdefault(name, Tracking(name)).add(self._tally, pairs)
            if follows and boxes.instance.any() and len(pairs.truth.instance):
                self._tally.add(("given", "ids"), 1)
        return tally_boxes(self._tally, pairs)

    def _renamed(self, labels: Labels) -> Labels:
        return replace(labels, names=tuple(map(self._rules.rename, labels.names)))

    def _end_drive(self, tally: Tally) -> None:
        for tracking in self._tracking.values():
            tracking.finish(tally)


def all_scores(sample: Sample) -> Scores:
    frames, missing = sample.total(("frames",), 2)
    scores = {"frames/scored": float(frames), "frames/missing": float(missing)} if frames else {}
    scores |= {f"frames/with_{kind}": float(sample.total(("given", kind))[0]) for (kind,) in sample.under("given")}
    for kind, metric in METRICS:
        if ("given", kind) in sample:
            scores |= metric(sample)
    return scores | latency_scores(sample)
