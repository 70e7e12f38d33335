"""The Margins workspace, and the surgeon's full screen."""
