"""Every speed benchmark, one after another, on an otherwise idle machine.

python -m tests.benchmarks [NAME ...]
"""

import subprocess
import sys

SPEED = [
    "front_ends",
    "window",
    "sweep",
    "model_speed",
    "margin_speed",
    "review_speed",
    "files",
    "large_study",
]

failures = 0
for name in sys.argv[1:] or SPEED:
    print(f"\n## {name}", flush=True)
    failures += bool(subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}"]))
sys.exit(failures)
