"""What a library or Python is about to remove must fail the tests while it still works."""

import subprocess
import sys
import warnings

import pytest


@pytest.mark.parametrize("kind", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
def test_a_deprecation_is_fatal_here_and_in_child_processes(kind):
    with pytest.raises(kind):
        warnings.warn("going", kind, stacklevel=1)
    script = f"import warnings; warnings.warn('going', {kind.__name__})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 1
