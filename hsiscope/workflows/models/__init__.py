"""Training, validating and applying models."""
