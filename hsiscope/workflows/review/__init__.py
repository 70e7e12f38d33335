"""A researcher's work on a cube: spectra, labels and histology."""
