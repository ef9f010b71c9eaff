"""A recipe's source as a sequence of samples."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.geometry.scan import Scan
from pointsight.io.datasets import open_dataset
from pointsight.models.voting import VotingSettings
from pointsight.perception.level import Leveller
from pointsight.perception.points import UsablePoints
from pointsight.simulation.cache import cached_arrays, fingerprint
from pointsight.training.sources import TRAINING_SEEDS, VALIDATION_SEEDS, locate
from pointsight.training.street.recipe import Source
from pointsight.training.street.sample import Sample
from pointsight.training.street.targets import Targets
from pointsight.training.street.teacher import Teacher

MAX_RANGE = 100.0  # metres
KEPT = 250  # samples of each data set that stay in memory


class Samples:
    def __init__(self, source: Source, model: VotingSettings, root: Path, cache: Path, *, validation: bool = False):
        self.source, self.targets = source, Targets(model, source)
        self.dataset = None if source.path is None else open_dataset(locate(root, source.path), source.split)
        self.has_labels = self.dataset is None or bool(self.dataset.label_names)
        self.teacher: Teacher | None = None
        self._first_seed = VALIDATION_SEEDS if validation else TRAINING_SEEDS
        self._kept: dict[int, Sample] = {}
        classes = (model.labels, model.boxes, source.names, source.unboxed, source.sensor, source.height)
        self._folder = cache / fingerprint(*classes)

    def __len__(self) -> int:
        return self.source.simulate or len(self.dataset or ())

    def __getitem__(self, index: int) -> Sample:
        if self.dataset is None:
            return self._simulated(index)
        sample = self._kept.get(index) or self._prepare(index)
        if len(self._kept) < KEPT:
            self._kept[index] = sample
        return sample

    def scan(self, index: int) -> Scan:
        if self.dataset is not None:
            return self.dataset[index]
        from pointsight.simulation.street import street_scan

        return street_scan(self._first_seed + index, self.source.sensor, height=self.source.height)

    def scans(self) -> Iterator[Scan]:
        return map(self.scan, range(len(self)))

    def _prepare(self, index: int) -> Sample:
        scan = self.scan(index)
        if scan.boxes is None and scan.labels is None:
            raise PointsightError(f"{self.source.path}: {scan.name} has neither boxes nor labels to learn from")
        try:
            usable = UsablePoints(scan.cloud, None, 0.0, MAX_RANGE)
        except PointsightError as error:
            raise PointsightError(f"{self.source.path}: {scan.name}: {error}") from error
        labels = scan.labels and replace(
            scan.labels, label=scan.labels.label[usable.index], instance=scan.labels.instance[usable.index]
        )
        level_from_sensor = Leveller()(usable.cloud.xyz)
        sample = self.targets.sample(replace(scan, cloud=usable.cloud, labels=labels), level_from_sensor)
        return self.teacher.label(sample) if self.teacher is not None and scan.labels is None else sample

    def _simulated(self, index: int) -> Sample:
        """Casting a sweep takes far longer than reading it back, so each is kept on disk."""
        path = self._folder / f"{self._first_seed + index}.npz"
        with cached_arrays(path, lambda: asdict(self._prepare(index))) as arrays:
            return Sample(**{name: arrays[name] for name in arrays if name != "eye"}, eye=float(arrays["eye"]))
