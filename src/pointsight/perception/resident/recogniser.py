"""The host's side: it picks a bucket, replays the GPU's steps, and does the frame again if it did not fit."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import torch

from pointsight.cuda_ops.replay import Replayed, Staging, own_stream
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import Pose, transform
from pointsight.models.features import LIFT, median_intensity
from pointsight.models.voting import VotingNetwork
from pointsight.ops.ground import SIZE, ground_map
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Scene
from pointsight.perception.resident.bucket import SMALLEST, Bucket
from pointsight.perception.resident.steps import Arranged, Levelled, Recognised, Steps

MAX_PLANS = 3  # buckets whose graphs and buffers are kept
MAX_SLACK = 3  # a kept bucket serves clouds down to this many times smaller


class Plan:
    """One bucket's buffers and graphs, and the answer to the last cloud that went through them."""

    def __init__(self, network: VotingNetwork, bucket: Bucket, precision: str) -> None:
        self.bucket, self.precision, self._settings = bucket, precision, network.settings
        self._steps = Steps(network, bucket, torch.float16 if precision == "float16" else torch.float32)
        device = self._steps.xyz.device
        self._staging = Staging(device)
        self._level: Replayed[Levelled] = Replayed(device)
        self._arrange: Replayed[Arranged] = Replayed(device)
        self._recognise: Replayed[Recognised] = Replayed(device)

    def upload(self, cloud: Cloud) -> None:
        steps, staging, self._cloud = self._steps, self._staging, cloud
        staging.upload("xyz", steps.xyz, cloud.xyz)
        staging.upload("live", steps.live, np.array([len(cloud)]))
        if cloud.intensity is not None:
            staging.upload("intensity", steps.intensity, cloud.intensity)
        staging.upload("median", steps.median, np.array([median_intensity(cloud.intensity)]))

    def run(self, level_from_sensor: Pose) -> Bucket:
        """Gives the sizes that the uploaded cloud needed. Only if the bucket holds them is the answer right."""
        steps, staging = self._steps, self._staging
        staging.upload("pose", steps.pose, level_from_sensor[:3])
        levelled = self._level(steps.level)
        survey = staging.download("survey", levelled.survey)
        staging.mark()
        arranged = self._arrange(lambda: steps.arrange(levelled.xyz))
        staging.wait()
        staging.upload("ground", steps.ground, ground_map(survey).reshape(SIZE, SIZE))

        answer = self._recognise(lambda: steps.recognise(levelled, arranged))
        counts, boxes = staging.download("counts", answer.counts), staging.download("boxes", answer.boxes)
        self._of_points = [staging.download(name, getattr(answer, name)) for name in ("label", "confidence", "owner")]
        staging.mark()
        staging.wait()
        found, self.placed, voters, proposals, unsettled, *voxels = counts.tolist()
        self.level_from_sensor, self._boxes, self._voxels = level_from_sensor, boxes[:found], voxels[0]
        self._kept = [levelled.xyz, answer.height, arranged.voxels.of_point]
        self._kept += [arranged.voxels.centroids, answer.voxel_height, answer.chances]
        return Bucket(len(self._cloud), tuple(voxels), voters, self.bucket.rounds + unsettled, proposals)

    def boxes(self) -> Boxes:
        """In the level frame, best first."""
        rows, kind, score = np.split(self._boxes.copy(), (7, 8), 1)
        return Boxes.upright(rows, np.array(self._settings.boxes)[kind[:, 0].astype(int)], score[:, 0])

    def of_points(self) -> tuple[Ints, Floats, Ints]:
        """Each point's label and confidence, and one more than its box, or 0. Padded, and good until the next frame."""
        label, confidence, owner = self._of_points
        return label, confidence, owner

    def scene(self) -> Scene:
        """Everything, on the host, for the stages that run there."""
        arrays = [self._staging.download(f"scene {number}", values) for number, values in enumerate(self._kept)]
        self._staging.mark()
        self._staging.wait()
        xyz, height, voxel = (values[: len(self._cloud)].copy() for values in arrays[:3])
        centroids, above, chances = (values[: self._voxels].copy() for values in arrays[3:])
        names, time = self._settings.labels, self._cloud.time
        return Scene(self.level_from_sensor, xyz, height, voxel, centroids, above, chances, names, self.boxes(), time)


class Recogniser:
    """Keeps the plans that were used last."""

    def __init__(self, network: VotingNetwork) -> None:
        # Graphs hold the addresses of folded weights, which any other user of the network could free.
        self._network, self._stream = deepcopy(network).eval(), own_stream(network.labels.weight.device)
        self.plans: list[Plan] = []  # the latest last
        self._uploader = ThreadPoolExecutor(1, "upload")

    def __call__(self, cloud: Cloud, level: Callable[[], Pose], precision: str) -> Plan:
        """The plan that holds the answer to a cloud of finite points. One that fails is dropped, with its memory.

        `level` gives `level_from_sensor`, and is called while the cloud is uploaded.
        """
        settings = self._network.settings
        with torch.no_grad(), torch.cuda.stream(self._stream):
            plan = self._take_plan(len(cloud), precision)
            uploaded = self._uploader.submit(self._upload, plan, cloud)
            level_from_sensor = level()
            uploaded.result()
            while (bucket := plan.bucket.holding(plan.run(level_from_sensor))) != plan.bucket:
                del plan  # so that the next may have its memory
                plan = Plan(self._network, bucket, precision)
                plan.upload(cloud)
        self.plans.append(plan)
        if plan.placed < len(cloud):  # some lie off the grid, and the CPU's error says how far it reaches
            voxelise(transform(level_from_sensor, cloud.xyz), settings.voxel, LIFT)
        return plan

    def _upload(self, plan: Plan, cloud: Cloud) -> None:
        with torch.cuda.stream(self._stream):
            plan.upload(cloud)

    def _take_plan(self, points: int, precision: str) -> Plan:
        for plan in reversed(self.plans):
            if plan.precision == precision and points <= plan.bucket.points <= max(MAX_SLACK * points, SMALLEST):
                self.plans.remove(plan)
                return plan
        del self.plans[: 1 - MAX_PLANS]
        return Plan(self._network, Bucket.usual(points, len(self._network.settings.widths)), precision)
