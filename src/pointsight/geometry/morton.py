"""The size of the voxel grid, which the CPU's and the GPU's kernels share."""

AXIS_BITS = 13
HALF_EXTENT = 1 << (AXIS_BITS - 1)  # voxels on each side of the origin
