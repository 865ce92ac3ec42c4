"""The time and memory of a command, as a user runs it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import click

CROSSPGS = (sys.executable, "-m", "crosspgs")
# Settings that pin OpenBLAS to an old kernel would slow both sides, unequally.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
ENVIRONMENT["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # Set-up puts plink2 there.


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    cpu_seconds: float
    peak_gb: float

    def row(self) -> dict[str, str]:
        """Return it as a row of a table."""
        return {
            "Seconds": f"{self.seconds:.0f}",
            "CPU seconds": f"{self.cpu_seconds:.0f}",
            "Peak GB": f"{self.peak_gb:.1f}",
        }


def run_timed(*command: object, folder: Path | None = None, quiet: bool = False) -> Cost:
    """Run a command in a process of its own."""
    Path("/proc/self/clear_refs").write_text("5")  # Or it would start with this one's peak memory.
    start, sink = time.perf_counter(), subprocess.DEVNULL if quiet else None
    child = subprocess.Popen(
        [*map(str, command)], cwd=folder, env=ENVIRONMENT, stdout=sink, stderr=sink
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise click.ClickException(f"this failed: {' '.join(map(str, command))}")
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9)
