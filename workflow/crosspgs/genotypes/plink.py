"""Running plink2."""

import logging
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from crosspgs.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plink:
    """A plink2 program, and the resources that it may use."""

    program: str = "plink2"
    threads: int = 1
    memory_mb: int = 2000

    def __post_init__(self) -> None:
        if shutil.which(self.program) is None:
            raise InputError(
                f'plink2 was not found as "{self.program}". Install it (Debian and Ubuntu: apt '
                "install plink2; conda: bioconda's; others: www.cog-genomics.org/plink/2.0), "
                "and put it on PATH or set `plink2:` in the config."
            )

    def run(self, bed: Path, *arguments: object) -> Path:
        """Run on a .bed of ours, and return the prefix of the outputs, which is the .bed's."""
        prefix = bed.with_suffix("")
        limits = ["--threads", self.threads, "--memory", max(self.memory_mb, 640)]
        command = [self.program, "--bfile", prefix, *arguments, *limits, "--out", prefix]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        log.info("%s", done.stdout)
        if done.returncode:
            raise RuntimeError(f"plink2 {arguments[0]} failed: {done.stderr.strip()}")
        return prefix
