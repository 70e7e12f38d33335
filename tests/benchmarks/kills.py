"""Kill a program at 200 random moments, and check its study each time.

python -m tests.benchmarks.kills
"""

import tempfile
from collections import Counter
from pathlib import Path

from tests.study.kills import kill_repeatedly

if __name__ == "__main__":
    steps = Counter()
    for seed in range(10):
        with tempfile.TemporaryDirectory() as folder:
            steps += kill_repeatedly(Path(folder), 20, seed)
    print(f"{steps.total()} kills, and nothing reported as saved was lost.")
    print("Last step reported before the kill:", dict(steps))
