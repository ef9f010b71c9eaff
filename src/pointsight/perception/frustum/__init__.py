"""The `frustum` preset: 2D detections lifted to 3D boxes."""
