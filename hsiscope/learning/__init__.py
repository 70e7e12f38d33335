"""Models: their files, training and inference. The only package that imports torch."""
