"""The commands that start, check and run a study."""

import os
import sys
from itertools import pairwise
from pathlib import Path

import click
from platformdirs import user_cache_path

from crosspgs.core.caches import cache_folder
from crosspgs.core.environments import WORKFLOW_ROOT

_MEMORY_SHARE = 0.8  # The rest is for Snakemake, the system and its cache of files.


@click.command()
@click.argument("folder", type=Path)
def init(folder: Path) -> None:
    """Write a commented study config, and the SLURM profile, in FOLDER."""
    from crosspgs.pipeline.starting import start_study

    start_study(folder)
    click.echo(f"Edit {folder / 'study.yaml'}. Then, in that folder: crosspgs check study.yaml")


@click.command()
@click.argument("config", type=Path)
def check(config: Path) -> None:
    """List every problem in a study's inputs; or else its counts, jobs, time, memory and disk."""
    from crosspgs.pipeline.forecast import forecast

    click.echo(forecast(config))


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in this folder: your study with --configfile, else the demo.

    All arguments go to Snakemake, which by default uses every core and most of the memory.
    Add -n to see what would run, or --verbose for Snakemake's own messages.
    """
    from crosspgs.pipeline.config import load_config

    words = [part for word in snakemake_args for part in word.split("=", 1)]
    for flag, path in pairwise(words):
        if flag in ("--configfile", "--configfiles"):
            load_config(path)  # Snakemake would show a mistake in it as a traceback.
    if (cache := cache_folder()) != user_cache_path("crosspgs"):  # The home may be read-only.
        os.environ |= {"CROSSPGS_CACHE": str(cache), "XDG_CACHE_HOME": str(cache)}
    # The workflow has a lock of its own, which cannot outlive a killed run as Snakemake's does.
    command = [sys.executable, "-m", "snakemake", "--nolock", "--rerun-incomplete"]
    elsewhere = any(word.startswith(("--profile", "--executor")) for word in snakemake_args)
    if not elsewhere and "SNAKEMAKE_PROFILE" not in os.environ:
        command += _local_flags()
    snakefile = WORKFLOW_ROOT / "workflow" / "Snakefile"
    os.execv(sys.executable, [*command, f"--snakefile={snakefile}", *snakemake_args])


def _local_flags() -> list[str]:
    """Return the flags for one machine. The user's own come later, and so override them."""
    from crosspgs.core.threads import available_memory_mb
    from crosspgs.pipeline.config import load_config

    profile = load_config(WORKFLOW_ROOT / "config" / "profiles" / "local" / "config.yaml")
    flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in profile.items()]
    memory = f"mem_mb={_MEMORY_SHARE * available_memory_mb():.0f}"
    return [*flags, "--resources", memory]
