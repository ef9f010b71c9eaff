"""Validating and calibrating a voting network, by running whole scans through the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Protocol

from pointsight.evaluation.scorer import Scorer
from pointsight.evaluation.tally import Tally
from pointsight.geometry.scan import Scan
from pointsight.models.voting import VotingNetwork
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.training.recipe import Recipe
from pointsight.training.task import Task, headlines
from pointsight.training.voting.calibrate import fit_calibration


class Scans(Protocol):
    def scans(self) -> Iterator[Scan]: ...


class VotingTask(Task):
    HEADLINES: ClassVar[tuple[str, ...]]  # patterns of the scores that a validation gives
    PIPELINE: ClassVar[PipelineSettings]  # the settings that suit its scans
    recipe: Recipe
    validation: Mapping[str, Scans]
    calibration: Sequence[Scans]

    def validate(self, network: VotingNetwork) -> dict[str, float]:
        return {
            f"{name}/{key}": score
            for name, source in self.validation.items()
            for key, score in headlines(self._score(network, source).scores(), self.HEADLINES).items()
        }

    def finish(self, network: VotingNetwork) -> None:
        tally = Tally.merged(self._score(network, source).tally() for source in self.calibration)
        calibration = fit_calibration(tally, network.settings.boxes)
        network.settings = network.settings.model_copy(update={"calibration": calibration})

    def _score(self, network: VotingNetwork, source: Scans) -> Scorer:
        machine = {"device": self.recipe.device, "threads": self.recipe.threads}
        settings = self.PIPELINE.model_copy(update={"min_score": 0.0, "obstacles": False, **machine})
        pipeline, scorer = Pipeline(settings, network), Scorer()
        for scan in source.scans():
            result = pipeline(Frame(scan.cloud))
            scorer.add(scan, result.boxes, result.labels)
        return scorer
