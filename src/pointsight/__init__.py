"""Lidar in; 3D boxes, point labels, scene flow and tracks out."""
