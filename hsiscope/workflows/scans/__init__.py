"""Taking scans: references, sweeps, the simulator and checks of the rig."""
