"""Slides, the areas drawn on them or on a cube, and registering the one to the other."""
