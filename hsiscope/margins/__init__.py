"""Geometry of label images: clean-up, boundaries, distances and scores."""
