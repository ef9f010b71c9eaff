"""Numerical kernels, and the one place that picks an engine for them."""
