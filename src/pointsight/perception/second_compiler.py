"""Shortens a machine's first start. Numba compiles on one core, so a second process takes the motion stage's kernels.

It leaves them in the cache, where the first finds them. Whatever it has not got to, the first compiles as usual.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba.core.event import Event, Listener, install_listener

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.pose import make_pose, transform
from pointsight.ops.memory import loading
from pointsight.perception.frame import Scene
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.warm_up import BLOCKS, made_up_drive

# It imports from where this process does, and so neither another install nor the working folder.
COMMAND = [
    sys.executable,
    "-c",
    f"import sys; sys.path[:] = {[*filter(None, sys.path)]!r}; import {__name__} as m; m.rehearse()",
]


class _OnFirstCompile(Listener):
    process: "subprocess.Popen[bytes] | None" = None

    def on_start(self, event: Event) -> None:
        # In a session of its own, so that Ctrl-C is reported once.
        self.process = self.process or subprocess.Popen(COMMAND, start_new_session=True)

    def on_end(self, event: Event) -> None:
        pass


@contextmanager
def second_compiler() -> Iterator[None]:
    """Starts the process if anything has to be compiled within this, and ends it."""
    listener = _OnFirstCompile()
    try:
        with install_listener("numba:compile", listener):
            yield
    finally:
        if listener.process:
            listener.process.kill()
            listener.process.wait()


@loading()
def rehearse() -> None:
    """The made-up drive without the network: each point is a voxel, and each object has a box."""
    from pointsight.perception.motion import Motion
    from pointsight.perception.obstacles import obstacles

    motion, settings, level = Motion(), PipelineSettings(), make_pose(None, -BLOCKS[0, :3])
    boxes = Boxes.upright(np.pad(BLOCKS[3:, :6], ((0, 0), (0, 1))), "car").transformed(level)
    for frame in made_up_drive():
        xyz = transform(level, frame.cloud.xyz)
        height, own, chances = xyz[:, 2].copy(), np.arange(len(xyz), dtype=np.int32), np.ones((len(xyz), 1), np.float32)
        motion.update(frame, Scene(level, xyz, height, own, xyz, height, chances, ("car",), boxes), settings)
        obstacles(xyz, height, settings.robot_height)
