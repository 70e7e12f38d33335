"""Byte-level stand-ins for the serial instruments, quirks included."""
