"""Frustum PointNets (Qi et al., 2018), followed by the box network's look from the box's own frame."""
