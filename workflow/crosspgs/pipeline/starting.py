"""Starting a study: a config to edit."""

import shutil
from pathlib import Path

from crosspgs.core.environments import WORKFLOW_ROOT
from crosspgs.core.errors import InputError
from crosspgs.core.files import atomic

_STARTERS = ("study.yaml", "profiles/slurm/config.yaml")


def start_study(folder: Path) -> None:
    """Write a commented config and the SLURM profile, over nothing."""
    for name in _STARTERS:
        if (folder / name).exists():
            raise InputError(f"{folder / name}: already exists. Choose another folder, or move it.")
    for name in _STARTERS:
        with atomic(folder / name) as staged:
            shutil.copyfile(WORKFLOW_ROOT / "config" / name, staged)
