"""Device drivers, the simulator and byte-level emulators, all found by entry point."""
