"""The `indoor` task."""
