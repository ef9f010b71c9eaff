"""A recipe's source as frames, and as samples. Those are kept on disk: making one takes far longer than reading it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.depth import unproject
from pointsight.io.datasets import DatasetScan, open_dataset
from pointsight.models.indoor import IndoorNetworkSettings
from pointsight.simulation.cache import cached_arrays, fingerprint
from pointsight.simulation.depth_noise import DepthNoise, add_noise
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views
from pointsight.training.indoor.recipe import RoomSource
from pointsight.training.indoor.sample import RoomSample
from pointsight.training.indoor.targets import make_sample
from pointsight.training.sources import TRAINING_SEEDS, VALIDATION_SEEDS, locate

VIEWS = 6  # of each simulated room
AS_RECORDED = 0.5  # the share of a data set's samples that get no other camera's faults
LEAST_POINTS = 500  # a camera that leaves fewer shows nothing to learn from


class RoomFrames:
    """Places are rooms, or a data set's frames. Each has several views: from other spots, or by other cameras."""

    def __init__(self, source: RoomSource, root: Path, *, validation: bool = False) -> None:
        self.source, self._first_seed = source, VALIDATION_SEEDS if validation else TRAINING_SEEDS
        self._made_again = partial(RoomFrames, source, root, validation=validation)
        path = source.path and locate(root, source.path)
        self._dataset = None if path is None or source.simulate else open_dataset(path, source.split)
        self._library = Library(path if source.simulate else None, source.split or "train")
        self.places = source.simulate or len(self._dataset or ())

    def __reduce__(self) -> tuple[Callable[[], object], tuple[()]]:
        """A worker lists the files again: workers that are sent much start one after another."""
        return self._made_again, ()

    def scans(self) -> Iterator[DatasetScan]:
        return (scan for place in range(self.places) for scan in self.views(place))

    def views(self, place: int) -> Iterator[DatasetScan]:
        if self._dataset is None:
            yield from room_views(self._first_seed + place, self._library, VIEWS)
            return
        yield (scan := self._dataset[place])
        rng = np.random.default_rng(place)
        for _ in range(self.source.cameras):
            if scan.depth is None or scan.camera is None:
                raise PointsightError(f"{self.source.path} has no depth images, so set its `cameras` to 0")
            depth = add_noise(scan.depth / 1000, scan.camera, DepthNoise.random(rng), rng)
            yield replace(scan, cloud=unproject(depth, scan.camera))


class RoomSamples:
    def __init__(self, source: RoomSource, model: IndoorNetworkSettings, root: Path, cache: Path) -> None:
        self.source, self._model, self._frames = source, model, RoomFrames(source, root)
        self._folder = cache / fingerprint(source, model.labels, model.boxes, model.voxel)

    def draw(self, rng: np.random.Generator) -> RoomSample:
        for _ in range(100):
            place = int(rng.integers(self._frames.places))
            with cached_arrays(self._folder / f"{place}.npz", partial(self._prepare, place)) as arrays:
                if views := int(arrays["views"]):
                    recorded = not self.source.simulate and (views == 1 or rng.random() < AS_RECORDED)
                    return _unpacked(arrays, 0 if recorded else int(rng.integers(views)))
        raise PointsightError(f"{self.source.path} has hardly a frame with {LEAST_POINTS} points or more")

    def _prepare(self, place: int) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        views = 0
        for scan in self._frames.views(place):
            if np.isfinite(scan.cloud.xyz[:, 2]).sum() < LEAST_POINTS:
                continue
            try:
                sample = make_sample(scan, self._model, self.source.unsure)
            except PointsightError as error:
                raise PointsightError(f"{self.source.path}: {scan.name}: {error}") from error
            arrays |= _packed(replace(sample, pixels=sample.pixels * np.float32(self.source.trust)), views)
            views += 1
        return {"views": np.array(views), **arrays}


def _packed(sample: RoomSample, view: int) -> dict[str, np.ndarray]:
    """Few arrays, and small ones: points are in millimetres, and pixels in sixteenths."""
    pixels = np.minimum(16 * sample.pixels, 2**15 - 1)
    points = np.vstack(
        [np.rint(1000 * sample.xyz.T), pixels, sample.owner, sample.label + 1 + 64 * (sample.kind + 1.0)]
    )
    boxes = np.column_stack([sample.rows, sample.kinds])
    return {f"points{view}": points.astype(np.int16), f"rest{view}": np.append([sample.eye, sample.floor_seen], boxes)}


def _unpacked(arrays: np.lib.npyio.NpzFile, view: int) -> RoomSample:
    points, rest = arrays[f"points{view}"], arrays[f"rest{view}"]
    xyz = np.stack(list(points[:3] * np.float32(1e-3)), 1)
    label, kind = ((part - 1).astype(np.int8) for part in (points[5] & 63, points[5] >> 6))
    boxes, pixels = rest[2:].reshape(-1, 8), points[3] * np.float32(1 / 16)
    return RoomSample(xyz, pixels, label, kind, points[4], boxes[:, :7], boxes[:, 7].astype(int), rest[0], rest[1] > 0)
