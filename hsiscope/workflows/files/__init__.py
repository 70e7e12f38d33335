"""Cubes in and out: opening, showing, importing and exporting."""
