"""Sparse 3D convolution: rule books, kernels and engines."""
