"""Hyperspectral imaging of surgical specimens."""
