"""The Scan workspace."""
