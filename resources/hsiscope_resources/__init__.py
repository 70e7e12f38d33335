"""Data files that ship with hsiscope."""

from pathlib import Path

FOLDER = Path(__file__).parent
DEMO_MODEL = FOLDER / "demo.safetensors"
ICON = FOLDER / "icon.svg"
TISSUE_ABSORPTION = FOLDER / "tissue_absorption.csv"
EXAMPLE_RIGS = FOLDER / "rigs"
