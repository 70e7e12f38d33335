"""Wording that must be the same wherever it is shown."""

RESEARCH_USE = "For Research Use Only. Not for use in diagnostic procedures."
NORMAL_SET_ASIDE = "The normal reference looks like this specimen's tumor, and was not used."
