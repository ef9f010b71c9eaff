"""Random layouts: each kind of place fills a Plan with ground and things."""
