"""The `frustum` task."""
