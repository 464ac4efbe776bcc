"""Commands as whole processes."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child's peak starts at its parent's size, so it is started from a small parent.
GAUGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
RESIDENT_UNIT = 1 if sys.platform == "darwin" else 1024


class Python(NamedTuple):
    folder: Path
    """Where the processes run, and leave their files."""

    def __call__(self, *arguments):
        """Gives what the process printed."""
        # An installed package has its bytecode, so it does not compile its source in each round.
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.folder, env=variables, stdin=subprocess.DEVNULL,
            capture_output=True, text=True,
        )  # fmt: skip
        assert done.returncode == 0, done.stderr
        return done.stdout

    def with_peak(self, *arguments):
        """Gives what the process printed, and the most bytes of memory that it held."""
        printed, _, peak = self("-c", GAUGE, sys.executable, *arguments).rstrip().rpartition("\n")
        return printed, int(peak) * RESIDENT_UNIT
