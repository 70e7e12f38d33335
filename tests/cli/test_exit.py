import subprocess
import sys


def test_a_command_that_has_trained_a_network_exits_without_complaint():
    script = (
        "import torch; torch.optim.Adam(torch.nn.Linear(1, 1).parameters()).step()\n"
        "from hsiscope.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
