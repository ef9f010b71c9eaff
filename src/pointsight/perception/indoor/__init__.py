"""The `indoor` preset: a depth camera in a room."""
