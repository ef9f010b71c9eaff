"""Clouds, boxes, poses and cameras: plain typed data, with one convention each."""
