"""A shared perceptron and the max-pool after it, as one operator."""

from pointsight.ops.perceptron.pooled import PooledPerceptron, moments, pooled_products

__all__ = ["PooledPerceptron", "moments", "pooled_products"]
