"""Instruments: device protocols, rigs, the sweep runner and references."""
