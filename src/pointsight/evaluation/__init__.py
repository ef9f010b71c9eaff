"""Scores, comparisons and reports. Each metric writes statistics to a `Tally`, and reads its scores from a `Sample`."""
