"""A rater's sitting: which images come, and in which order."""
