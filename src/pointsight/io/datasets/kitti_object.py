"""KITTI's 3D object set: unrelated frames in training/ or testing/, with splits in ImageSets/."""

from functools import partial
from pathlib import Path

from pointsight.geometry.camera import Camera
from pointsight.io.clouds.files import read_cloud
from pointsight.io.datasets.dataset import Dataset, DatasetScan, Entry, frame_stamp, images_in, number_of
from pointsight.io.datasets.splits import listed
from pointsight.io.kitti_calibration import read_camera
from pointsight.io.kitti_labels import KittiObjects, read_objects
from pointsight.io.text import list_files


def find(path: Path, split: str | None) -> Dataset | None:
    parts = [path / "testing"] if split == "test" else [path / "training", path / "testing"]
    for part in [*parts, path, *([path.parent] if path.name == "velodyne" else [])]:
        if (part / "calib").is_dir() and (sweeps := list_files(part / "velodyne", ".bin")):
            lists = part / "ImageSets" if (part / "ImageSets").is_dir() else part.parent / "ImageSets"
            whole = split == "test" and not (lists / "test.txt").exists()
            images = images_in(part / "image_2")
            entries = []
            for sweep in listed(sweeps, lists, None if whole else split):
                image = images.get(sweep.stem)
                entries.append(Entry(sweep.stem, frame_stamp(number_of(sweep)), partial(_read, sweep, image), image))
            return Dataset("KITTI object", part, entries, frame_id="velodyne")
    return None


def read_scan(name: str, stamp: int, sweep: Path, camera: Camera, objects: KittiObjects | None) -> DatasetScan:
    boxes, regions = (None, None) if objects is None else (objects.boxes(camera), objects.unlabelled_regions)
    cloud = read_cloud(sweep)
    return DatasetScan(name, stamp, cloud, boxes, camera=camera, unlabelled_regions=regions, kitti=objects)


def _read(sweep: Path, image: Path | None, name: str, stamp: int) -> DatasetScan:
    part = sweep.parents[1]
    objects = read_objects(part / "label_2" / f"{name}.txt") if (part / "label_2").is_dir() else None
    return read_scan(name, stamp, sweep, read_camera(part / "calib" / f"{name}.txt", image), objects)
