"""The image, its controls and the spectrum plot, which the workspaces share."""
