"""The ways in which a system asks a program to end."""

import signal

#: Being terminated, and losing the terminal on POSIX or on Windows.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
