"""A whole street frame on a GPU: whether it gives the CPU's answers, how long it takes, and what a lack of memory does.

python benchmarks/gpu_frame.py DATA    # DATA holds kitti_raw
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.perception.frame import Frame, Result
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings

BARE = {"obstacles": False, "odometry": False, "flow": "none", "tracks": False}
MOST_MS = 6.0
LEAST_LABELS = {"float32": 0.9999, "float16": 0.995}
SAME = 0.001  # metres between the corners of two boxes


def sweeps(data: Path) -> list[Frame]:
    scans = [np.fromfile(path, np.float32).reshape(-1, 4) for path in sorted((data / "kitti_raw").rglob("*.bin"))]
    if not scans:
        sys.exit(f"{data} holds no kitti_raw sweeps")
    return [Frame(Cloud(scan[:, :3].copy(), scan[:, 3].copy()), (1 + n) * 10**8) for n, scan in enumerate(scans)]


def crowded(frame: Frame) -> Frame:
    """As many points as a sweep has, but the nearest objects over and over, so that no usual bucket holds them."""
    near = frame.cloud[np.flatnonzero(np.linalg.norm(frame.cloud.xyz, axis=1) < 15)[::12]]
    shifts = np.float32([(x, y, 0) for x in range(-60, 61, 30) for y in range(-45, 46, 30)])
    xyz = (near.xyz + shifts[:, None]).reshape(-1, 3)
    return Frame(Cloud(xyz, np.tile(near.intensity, len(shifts)))[: len(frame.cloud)])


def on_cpu(frames: list[Frame], settings: dict) -> list[Result]:
    return list(map(Pipeline(PipelineSettings(device="cpu", precision="float32", **settings)), frames))


def compare(name: str, results: list[Result], expected: list[Result]) -> tuple[float, bool]:
    """The share of labels that agree, and whether each frame has the same classes of box."""
    pairs = list(zip(results, expected, strict=True))
    labels = np.concatenate([a.labels.label == b.labels.label for a, b in pairs])
    gaps = np.concatenate(
        [np.abs(a.boxes.corners - b.boxes.corners[:, None]).max((2, 3)).min(1, initial=np.inf) for a, b in pairs]
    )
    alike = sum(sorted(a.boxes.name) == sorted(b.boxes.name) for a, b in pairs)
    print(
        f"{name}: {labels.mean():.4%} of labels as on the CPU ({(~labels).sum()} not), and {(gaps < SAME).sum()} of "
        f"its {len(gaps)} boxes to {SAME * 1e3:g} mm (median {np.median(gaps) * 1e3:.3f} mm, worst "
        f"{gaps.max() * 1e3:.1f} mm); {alike} of {len(pairs)} frames list the same classes"
    )
    return labels.mean(), alike == len(pairs)


def median_ms(name: str, pipeline: Pipeline, frames: list[Frame]) -> float:
    times, laps = [], []
    for frame in frames:
        began = time.perf_counter()
        laps.append(pipeline(frame).timings)
        times.append((time.perf_counter() - began) * 1e3)
    stages = ", ".join(f"{stage} {np.median([lap[stage] for lap in laps]):.2f}" for stage in laps[0])
    least, median, slow = np.percentile(times, (0, 50, 95))
    print(f"{name}: {median:.2f} ms a frame (least {least:.2f}, 95th percentile {slow:.2f}; {stages})")
    return median


def survives_a_lack_of_memory(frame: Frame) -> bool:
    """This process is allowed no more than it holds, so that the card's other users notice nothing."""
    pipeline = Pipeline(PipelineSettings(device="cuda", **BARE))
    before, larger, lost = pipeline(frame), Frame(Cloud(np.tile(frame.cloud.xyz, (8, 1)))), False
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(torch.cuda.memory_reserved() / torch.cuda.mem_get_info()[1])
    try:
        pipeline(larger)
    except PointsightError as error:
        lost = True
        print(f"short of memory: {error}")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    pipeline(larger)
    recovered = np.array_equal(pipeline(frame).labels.label, before.labels.label)
    print(f"short of memory: frame lost {lost}, later frames answered as before {recovered}")
    return lost and recovered


def main(data: Path) -> bool:
    frames, passed = sweeps(data), True
    crowd = [crowded(frames[0])]
    pipelines = {name: Pipeline(PipelineSettings(device="cuda", precision=name, **BARE)) for name in LEAST_LABELS}
    whole = Pipeline(PipelineSettings(device="cuda"))
    print(f"{whole.device_name}: {len(frames)} sweeps of {np.mean([len(f.cloud) for f in frames]):,.0f} points")
    with ProcessPoolExecutor(1, get_context("spawn")) as cpu:  # Numba compiles there while Triton does here
        expected = cpu.map(on_cpu, (frames, crowd, frames), (BARE, BARE, {}))
        results = {name: list(map(pipeline, frames)) for name, pipeline in pipelines.items()}
        in_crowd = list(map(Pipeline(PipelineSettings(device="cuda", **BARE)), crowd))
        with_motion = list(map(whole, frames))
        bare, crowd_on_cpu, motion_on_cpu = expected

    for name, pipeline in pipelines.items():
        labels, alike = compare(name, results[name], bare)
        passed &= labels >= LEAST_LABELS[name] and (alike or name == "float16")
        passed &= median_ms(name, pipeline, frames * 5) <= MOST_MS
    passed &= compare("outgrowing its bucket", in_crowd, crowd_on_cpu)[0] >= LEAST_LABELS["float32"]
    passed &= compare("every output on", with_motion, motion_on_cpu)[0] >= LEAST_LABELS["float32"]
    median_ms("every output on", whole, frames)
    return survives_a_lack_of_memory(frames[0]) and passed


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else "a whole frame misses a floor")
