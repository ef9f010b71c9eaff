"""Depth images in millimetres, with intrinsics.json and perhaps labels. The frames are unrelated.

Either depth/<name>.png beside label*/<name>.png and classes.csv, as NYU Depth v2; or a folder for each scene, with
depth.png and segments.png, as the Object Segmentation Database.
"""

import csv
import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Ints
from pointsight.geometry.camera import Camera
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import pinhole, unproject
from pointsight.geometry.extent import MAX_POINTS, check_pixels
from pointsight.geometry.labels import NO_LABEL, Labels
from pointsight.geometry.pose import Pose, make_pose
from pointsight.io.datasets.dataset import (
    FRAME_GAP,
    Dataset,
    DatasetScan,
    Entry,
    choose,
    file_stamps,
    folders_in,
    images_in,
)
from pointsight.io.datasets.splits import listed
from pointsight.io.kitti_calibration import rigid
from pointsight.io.kitti_labels import OPTICAL_FROM_UPRIGHT
from pointsight.io.text import list_files, read_lines, read_words, reading, to_numbers

FRAME = "camera_optical"
SEGMENT_NAMES = ("support", "object", "background")


class Classes(NamedTuple):
    names: tuple[str, ...]
    label_of_id: Ints  # for each pixel value

    def labels(self, ids: Ints) -> Labels:
        label = self.label_of_id[ids.ravel()]
        return Labels(self.names, label, np.ones(len(label), np.float32), np.zeros(len(label), np.uint32))


def find_images(path: Path, split: str | None) -> Dataset | None:
    root = path.parent if path.name == "depth" else path
    if not (images := list_files(root / "depth", ".png")):
        return None
    camera, stamps, poses = _read_camera(root), file_stamps(images, FRAME_GAP), _read_rotations(root / "rotations.txt")
    label_folders = [folder for name, folder in folders_in(root).items() if name.startswith("label")]
    classes = _read_classes(root / "classes.csv") if label_folders else []
    read = partial(_read_image, camera, label_folders[0] if label_folders else root, classes)
    entries = [
        Entry(image.stem, stamps[image], partial(read, image, poses.get(image.stem)))
        for image in listed(images, root, split)
    ]
    return Dataset("depth images", root, entries, classes[-1].names if classes else (), FRAME)


def find_scenes(path: Path, split: str | None) -> Dataset | None:
    """A split names scenes, or is train (the even-numbered ones) or val (the odd)."""
    folders = {path.name: path} | folders_in(path)
    if not (scenes := {name: folder for name, folder in folders.items() if (folder / "depth.png").exists()}):
        return None
    if split in ("train", "val"):
        split = ",".join(name for name in scenes if bool(re.search(r"[13579]$", name)) == (split == "val")) or split
    stamps = file_stamps(list(scenes.values()), FRAME_GAP)
    entries = [
        Entry(scene.name, stamps[scene], partial(_read_scene, scene), images_in(scene).get("color"))
        for scene in choose(scenes, split, path)
    ]
    names = SEGMENT_NAMES if any((scene / "segments.png").exists() for scene in scenes.values()) else ()
    return Dataset("depth scenes", path, entries, names, FRAME)


def _read_image(
    camera: Camera, labels_in: Path, classes: list[Classes], path: Path, pose: Pose | None, name: str, stamp: int
) -> DatasetScan:
    cloud, depth = _read_depth(path, camera)
    scan = DatasetScan(name, stamp, cloud, world_from_sensor=pose, camera=camera, depth=depth)
    if not classes:
        return scan
    ids = _read_pixels(labels_in / path.name, camera)
    return replace(scan, labels=classes[-1].labels(ids), fine_labels=classes[0].labels(ids) if classes[1:] else None)


def _read_scene(folder: Path, name: str, stamp: int) -> DatasetScan:
    camera, labels = _read_camera(folder), None
    cloud, depth = _read_depth(folder / "depth.png", camera)
    if (folder / "segments.png").exists():  # 0 is none, 1–9 the table, and then each ten is an object
        segment = _read_pixels(folder / "segments.png", camera).ravel()
        label = np.where(segment == 0, NO_LABEL, segment >= 10).astype(np.uint16)
        labels = Labels(SEGMENT_NAMES, label, np.ones(len(label), np.float32), (segment // 10).astype(np.uint32))
    return DatasetScan(name, stamp, cloud, labels=labels, camera=camera, depth=depth)


def _read_depth(path: Path, camera: Camera) -> tuple[Cloud, Ints]:
    depth = _read_pixels(path, camera)
    if depth.dtype == np.uint8:
        raise PointsightError(f"{path} has 8 bits a pixel, but depth is 16-bit millimetres")
    return unproject(np.where(depth > 0, depth / 1000, np.nan), camera), depth


def _read_pixels(path: Path, camera: Camera) -> Ints:
    with reading(path), Image.open(path) as image:
        if image.size != (camera.width, camera.height) or len(image.getbands()) != 1:
            raise ValueError(f"it should be one channel of {camera.width} × {camera.height}, as intrinsics.json says")
        return np.asarray(image)


def _read_camera(folder: Path) -> Camera:
    with reading(path := folder / "intrinsics.json"):
        values = json.loads(path.read_bytes())
        keys = ("width", "height", "fx", "fy", "cx", "cy")
        width, height, fx, fy, cx, cy = (float(values.get(key, 0)) for key in keys)
        if not all(0 < number < np.inf for number in (width, height, fx, fy, cx, cy)):
            raise ValueError(f"it needs positive numbers for {', '.join(keys)}")
    check_pixels(int(width), int(height), MAX_POINTS)
    return pinhole(int(width), int(height), fx, fy, cx, cy)


def _read_classes(path: Path) -> list[Classes]:
    """The first column named id… has pixel values, and each named name… has their classes, finest first."""
    with reading(path):
        head, *rows = [row for row in csv.reader(read_lines(path)) if any(row)] or [[]]
        ids, titles = (
            [i for i, title in enumerate(head) if title.strip().lower().startswith(start)] for start in ("id", "name")
        )
        if not (ids and titles and rows):
            raise ValueError("it needs the header id,name and then a row for each pixel value, with commas between")
        return [_sorted_classes({int(row[ids[0]]): row[title].strip() for row in rows}) for title in titles]


def _sorted_classes(name_of: dict[int, str]) -> Classes:
    names = tuple(sorted(set(name_of.values())))
    label_of_id = np.full(2**16, NO_LABEL, np.uint16)
    label_of_id[list(name_of)] = [names.index(name) for name in name_of.values()]
    return Classes(names, label_of_id)


def _read_rotations(path: Path) -> dict[str, Pose]:
    """Each line's matrix turns the optical frame so that y is straight down. The world has z up, at the camera."""
    rows = read_words(path, [10], "a frame's name and 9 numbers") if path.exists() else []
    rotations = OPTICAL_FROM_UPRIGHT.T @ to_numbers([row[1:] for row in rows], 9, path).reshape(-1, 3, 3)
    return {row[0]: rigid(make_pose(rotation)[:3]) for row, rotation in zip(rows, rotations, strict=True)}
