"""Plain data shared by every layer: cubes, wavelengths, labels, predictions and errors."""
