"""Lidar or depth in; 3D boxes, point labels, scene flow, tracks and grasps out."""

import os

# Between kernels, OpenMP's idle threads spin for milliseconds, on cores that our other threads and the robot's other
# nodes need. This much only bridges one layer and the next. OpenMP reads it once, as torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
