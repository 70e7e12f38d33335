"""Rewrite pins.txt from the environment that this runs in, once the tests pass there."""

from importlib.metadata import distributions
from pathlib import Path

UNPINNED = {"hsiscope", "pip"}

if __name__ == "__main__":
    # A local label such as "+cpu" names one build of a version, and others should do as well.
    pins = {each.name.lower(): each.version.partition("+")[0] for each in distributions()}
    lines = [f"{name}=={pins[name]}" for name in sorted(pins.keys() - UNPINNED)]
    heading = "# Versions that the tests pass with. Written by update_pins.py."
    Path(__file__).with_name("pins.txt").write_text("\n".join([heading, *lines, ""]))
