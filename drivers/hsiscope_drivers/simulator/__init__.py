"""A simulated filter, camera and shutter on one optical bench, and the phantoms they image."""
