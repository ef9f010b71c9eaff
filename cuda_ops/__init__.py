"""Triton kernels for NVIDIA GPUs, which `ops` chooses for CUDA tensors. `src/pointsight/cuda_ops` links here.

Row counts are arguments that Triton does not specialise on, so a new size never compiles a new kernel. Where a tensor
has spare rows, `live` is a (1,) int32 on the device that says how many are needed. It may exceed the rows that there
are: the kernels then stay within bounds, and the caller learns of the overflow by reading it afterwards.
"""
