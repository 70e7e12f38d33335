"""Wording that must be the same wherever it is shown."""

RESEARCH_USE = "For Research Use Only. Not for use in diagnostic procedures."
