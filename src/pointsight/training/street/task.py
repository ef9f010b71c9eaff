"""The `street` task: draws augmented wedges of sweeps from a recipe's sources, and validates whole sweeps."""

from pathlib import Path

import numpy as np
from torch import Tensor

from pointsight.errors import PointsightError
from pointsight.models.voting import VotingNetwork
from pointsight.models.weights import load_weights
from pointsight.perception.settings import PipelineSettings
from pointsight.training.sources import draw_source
from pointsight.training.street import augment
from pointsight.training.street.cast import cast_objects
from pointsight.training.street.losses import Example, losses
from pointsight.training.street.paste import ObjectBank
from pointsight.training.street.recipe import Source, StreetRecipe
from pointsight.training.street.sample import Sample
from pointsight.training.street.sources import Samples
from pointsight.training.street.targets import Targets
from pointsight.training.street.teacher import Teacher
from pointsight.training.voting.inherit import start_network
from pointsight.training.voting.task import VotingTask

WEDGES = np.radians([50, 140])  # the narrowest and the widest
DISCS = 0.3  # the share of pieces that are discs, where there are point labels
MAX_PIECES = 16  # in a batch, however sparse they are
SURVEYED = 300  # sweeps of each data set that are searched for classes, and for objects to paste


class StreetTask(VotingTask):
    RECIPE = StreetRecipe
    HEADLINES = ("kitti/*/3d/moderate/r40", "kitti/car/bev/moderate/r40", "ap/*/bev/all", "iou/*")
    PIPELINE = PipelineSettings(stages="street")
    recipe: StreetRecipe
    network: VotingNetwork

    def __init__(self, recipe: StreetRecipe, cache: Path) -> None:
        self.recipe, self.network = recipe, start_network(VotingNetwork, recipe.model, recipe.weights)
        self.model, root = self.network.settings, recipe.data_root
        self.sources = [Samples(source, self.model, root, cache) for source in recipe.data]
        self.validation = {
            name: Samples(source, self.model, root, cache, validation=True)
            for name, source in recipe.validation.items()
        }
        self.calibration = [Samples(each, self.model, root, cache, validation=True) for each in recipe.calibration]
        teacher = Teacher(load_weights(recipe.teacher, VotingNetwork)) if recipe.teacher else None
        if teacher is not None and teacher.network.settings.labels != self.model.labels:
            raise PointsightError(f"the teacher {recipe.teacher} has other labels than the model")
        self.bank, self.simulated = ObjectBank(), Targets(self.model, Source(simulate=1))
        for samples in self.sources:
            samples.teacher = teacher
            if samples.dataset is not None:
                self._survey(samples)

    def batch(self, rng: np.random.Generator) -> tuple[list[Example], np.random.Generator]:
        examples: list[Example] = []
        while (
            len(examples) < MAX_PIECES and sum(len(example.voxels) for example in examples) < self.recipe.batch_voxels
        ):
            samples = self.sources[draw_source([source.share for source in self.recipe.data], rng)]
            near = samples.has_labels and rng.random() < DISCS
            sample = self._piece(samples, near, rng)
            if samples.dataset is not None and rng.random() < 0.4:
                sample = augment.mix(sample, self._piece(samples, near, rng), rng)
            sample = augment.relight(augment.thin(sample, rng), rng)
            examples.append(Example.of(augment.disturb(sample, rng), self.model.voxel))
        return examples, rng

    def losses(self, batch: tuple[list[Example], np.random.Generator]) -> dict[str, Tensor]:
        return losses(self.network, *batch)

    def _piece(self, samples: Samples, near: bool, rng: np.random.Generator) -> Sample:
        sample = samples[int(rng.integers(len(samples)))]
        sample = augment.disc(sample, rng) if near else augment.sector(sample, rng.uniform(*WEDGES), rng)
        if samples.has_labels and np.isnan(sample.rows).all():
            sample = augment.stretch(sample, rng)
        if rng.random() < self.recipe.insert:
            sample = cast_objects(sample, self.simulated, rng)
        if samples.source.paste:
            sample = self.bank.paste(sample, int(rng.integers(13)), rng)
        return sample if samples.dataset is None else augment.jitter_objects(sample, rng)

    def _survey(self, samples: Samples) -> None:
        """Fill the object bank, and note the classes that will be ignored."""
        names: set[str] = set()
        for index in np.unique(np.linspace(0, len(samples) - 1, SURVEYED).astype(int)).tolist():
            scan, sample = samples.scan(index), samples[index]
            names |= {*(scan.labels.names if scan.labels else ()), *(scan.boxes.name.tolist() if scan.boxes else ())}
            if samples.source.paste:
                ids = scan.boxes.instance.tolist() if scan.boxes else [0] * len(sample.rows)
                drive = (samples.source.path, scan.name.rpartition("/")[0])
                self.bank.add(sample, [(drive, track or (index, n)) for n, track in enumerate(ids)])
        ignored = sorted(name for name in names if not samples.targets.meanings(name))
        if len(ignored) == len(names):
            raise PointsightError(
                f"{samples.source.path} has none of the model's classes; list its own ({', '.join(ignored)}) under "
                "`model.boxes` or `model.labels`, or map them with `names`"
            )
        if ignored := [name for name in ignored if name not in samples.source.names]:
            self.notes += (f"{samples.source.path}: ignoring {', '.join(ignored)}, which the model has no class for",)
