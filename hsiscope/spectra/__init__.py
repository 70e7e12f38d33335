"""Arithmetic on spectra: calibration, colour and binning."""
